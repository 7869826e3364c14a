#include "host/kernel/uverbs/xrc.h"

#include <fcntl.h>
#include <infiniband/verbs.h>
#include <sys/stat.h>

#include <algorithm>
#include <string>

#include "host/kernel/uverbs/commands.h"

namespace hcasim::host {
namespace {

XrcDomain::Name xrc_name_of(const Caller& caller, int descriptor) {
    const std::string link =
        "/proc/" + std::to_string(caller.memory->pid()) + "/fd/" + std::to_string(descriptor);
    UniqueFd file(open(link.c_str(), O_PATH | O_CLOEXEC));
    struct stat status = {};
    require(file.get() >= 0 && fstat(file.get(), &status) == 0, EBADF,
            "fd is {}, which is neither an open descriptor nor -1", descriptor);
    return {std::move(file), {status.st_dev, status.st_ino}};
}

// The flags mean what they do to open().
std::shared_ptr<XrcDomain> named_xrc_domain(KernelAdapter& adapter, XrcDomain::Name name,
                                            std::uint32_t flags) {
    const auto inode = name.inode;
    if (const auto found = adapter.xrc_domains.find(inode); found != adapter.xrc_domains.end()) {
        require((flags & O_EXCL) == 0, EINVAL, "oflags has O_EXCL, but the file has a domain already");
        return found->second.lock();
    }
    require((flags & O_CREAT) != 0, EAGAIN, "oflags lacks O_CREAT, and the file has no domain yet");
    auto domain = std::make_shared<XrcDomain>(adapter, std::move(name));
    adapter.xrc_domains[inode] = domain;
    return domain;
}

}  // namespace

XrcDomain::~XrcDomain() {
    if (name) {
        pd->adapter.xrc_domains.erase(name->inode);
    }
}

XrcTargetOpening::XrcTargetOpening(const Context& context, std::shared_ptr<XrcOpening> domain,
                                   std::shared_ptr<KernelQp> qp, std::uint64_t user_handle)
    : VerbsObject(context.adapter),
      domain(std::move(domain)),
      qp(std::move(qp)),
      async_events(context.async_file, user_handle) {
    this->qp->openings.push_back(this);
}

XrcTargetOpening::~XrcTargetOpening() {
    qp->openings.erase(std::find(qp->openings.begin(), qp->openings.end(), this));
}

std::shared_ptr<XrcTargetOpening> create_xrc_target(const Context& context, std::uint32_t domain_handle,
                                                    std::uint64_t user_handle) {
    auto opening = context.objects.use<XrcOpening>(domain_handle, "xrcd");
    QpShape shape;
    shape.service = model::Service::xrc_target;
    auto qp = std::make_shared<KernelQp>(opening->domain->pd, shape, std::weak_ptr<EventFile>(), 0);

    model::QpContext hardware;
    hardware.service = shape.service;
    hardware.pd = hardware.xrc_domain = opening->domain->number();
    context.adapter.firmware.create_qp(qp->qpn.get(), hardware);
    qp->in_adapter = true;
    return std::make_shared<XrcTargetOpening>(context, std::move(opening), std::move(qp), user_handle);
}

void commands::open_xrcd(Context& context, UverbsCommand& command) {
    const auto request = command.request<ib_uverbs_open_xrcd>();
    const auto descriptor = static_cast<int>(request.fd);
    auto domain =
        descriptor == -1
            ? std::make_shared<XrcDomain>(context.adapter, std::nullopt)
            : named_xrc_domain(context.adapter, xrc_name_of(command.caller(), descriptor), request.oflags);
    ib_uverbs_open_xrcd_resp core{};
    core.xrcd_handle = context.objects.next_handle();
    command.respond(core);
    context.objects.add(std::make_shared<XrcOpening>(std::move(domain)));
}

void commands::close_xrcd(Context& context, UverbsCommand& command) {
    context.objects.destroy<XrcOpening>(command.request<ib_uverbs_close_xrcd>().xrcd_handle, "xrcd");
}

void commands::open_qp(Context& context, UverbsCommand& command) {
    const auto request = command.request<ib_uverbs_open_qp>();
    auto domain = context.objects.use<XrcOpening>(request.pd_handle, "xrcd");
    const KernelQp* target = context.adapter.xrc_targets.find(request.qpn);
    require(request.qp_type == IBV_QPT_XRC_RECV, EINVAL,
            "qp_type is {}, but only IBV_QPT_XRC_RECV can be opened", request.qp_type);
    require(target != nullptr && target->pd == domain->domain->pd, EINVAL,
            "qp_num is {:#x}, which is no XRC target in xrcd", request.qpn);

    ib_uverbs_create_qp_resp core{};
    core.qp_handle = context.objects.next_handle();
    core.qpn = request.qpn;
    command.respond(core);
    context.objects.add(std::make_shared<XrcTargetOpening>(
        context, std::move(domain), target->openings.front()->qp, request.user_handle));
}

}  // namespace hcasim::host
