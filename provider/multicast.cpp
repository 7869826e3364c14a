#include <algorithm>

#include "provider/errors.h"
#include "provider/kernel_command.h"
#include "provider/verbs.h"

namespace hcasim::provider {
namespace {

template <typename Request>
int change_membership(const char* verb, std::uint32_t command, const ibv_qp& qp, const ibv_gid& group,
                      std::uint16_t lid) {
    return error_number_of({verb, qp.context}, [&] {
        Request request{};
        std::copy(std::begin(group.raw), std::end(group.raw), std::begin(request.gid));
        request.qp_handle = qp.handle;
        request.mlid = lid;
        execute(qp.context, command, {&request});
    });
}

}  // namespace

int verbs::attach_mcast(ibv_qp* qp, const ibv_gid* group, std::uint16_t lid) noexcept {
    return change_membership<ib_uverbs_attach_mcast>("ibv_attach_mcast", IB_USER_VERBS_CMD_ATTACH_MCAST, *qp,
                                                     *group, lid);
}

int verbs::detach_mcast(ibv_qp* qp, const ibv_gid* group, std::uint16_t lid) noexcept {
    return change_membership<ib_uverbs_detach_mcast>("ibv_detach_mcast", IB_USER_VERBS_CMD_DETACH_MCAST, *qp,
                                                     *group, lid);
}

}  // namespace hcasim::provider
