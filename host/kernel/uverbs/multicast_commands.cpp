// Attaching only makes the adapter hand a group's packets to a QP. The switch floods them to every port.
#include <algorithm>

#include "hcasim/ib/gid.h"
#include "hcasim/ib/headers.h"
#include "host/kernel/uverbs/commands.h"
#include "host/kernel/uverbs/path_checks.h"

namespace hcasim::host::commands {
namespace {

template <typename Request>
KernelQp::Membership membership_of(const Request& request) {
    KernelQp::Membership membership{{}, request.mlid};
    std::copy(std::begin(request.gid), std::end(request.gid), membership.group.begin());
    return membership;
}

}  // namespace

void attach_mcast(Context& context, UverbsCommand& command) {
    const auto request = command.request<ib_uverbs_attach_mcast>();
    auto& qp = context.objects.get<KernelQp>(request.qp_handle, "qp");
    const KernelQp::Membership membership = membership_of(request);
    require(qp.shape.service == model::Service::ud, EINVAL, "the qp_type of {} is not IBV_QPT_UD", qp.name());
    require(ib::is_multicast(membership.group), EINVAL, "gid is {}, but a multicast GID starts with ff",
            text_of_gid(membership.group));
    require(ib::is_multicast(request.mlid) || context.adapter.is_ethernet(), EINVAL,
            "lid is {:#x}, outside the multicast LIDs 0xc000 to 0xfffe", request.mlid);
    qp.join(membership);
    command.charge_firmware_command();
}

void detach_mcast(Context& context, UverbsCommand& command) {
    const auto request = command.request<ib_uverbs_detach_mcast>();
    auto& qp = context.objects.get<KernelQp>(request.qp_handle, "qp");
    const KernelQp::Membership membership = membership_of(request);
    require(qp.leave(membership), EINVAL, "{} is not attached to gid {} with lid {:#x}", qp.name(),
            text_of_gid(membership.group), request.mlid);
    command.charge_firmware_command();
}

}  // namespace hcasim::host::commands
