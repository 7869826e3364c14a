// Attaching only makes the adapter hand a group's packets to a QP. The switch floods them to every port.
#include <algorithm>

#include "hcasim/ib/gid.h"
#include "hcasim/ib/headers.h"
#include "host/kernel/uverbs/commands.h"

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
    auto& qp = context.objects.get<KernelQp>(request.qp_handle);
    require(qp.shape.service == model::Service::ud);
    require(ib::is_multicast(membership_of(request).group));
    require(ib::is_multicast(request.mlid) || context.adapter.is_ethernet());
    qp.join(membership_of(request));
    command.charge_firmware_command();
}

void detach_mcast(Context& context, UverbsCommand& command) {
    const auto request = command.request<ib_uverbs_detach_mcast>();
    require(context.objects.get<KernelQp>(request.qp_handle).leave(membership_of(request)));
    command.charge_firmware_command();
}

}  // namespace hcasim::host::commands
