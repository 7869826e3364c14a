#include "host/kernel/rdma_netlink.h"

#include <infiniband/verbs.h>
#include <rdma/rdma_netlink.h>
#include <rdma/rdma_user_cm.h>
#include <sys/sysmacros.h>

#include <cerrno>

#include "hcasim/card/limits.h"
#include "host/kernel/driver/adapter.h"
#include "host/kernel/kernel.h"

namespace hcasim::host {
namespace {

using protocol::NetlinkMessage;
using protocol::NetlinkRequest;

NetlinkMessage message_about(const KernelAdapter& adapter, const NetlinkRequest& request) {
    return NetlinkMessage(request, request.header.nlmsg_type)
        .add<std::uint32_t>(RDMA_NLDEV_ATTR_DEV_INDEX, adapter.index)
        .add_text(RDMA_NLDEV_ATTR_DEV_NAME, adapter.name());
}

NetlinkMessage device_message(const KernelAdapter& adapter, const NetlinkRequest& request) {
    const std::uint64_t guid = adapter.firmware.query_port().node_guid;
    return message_about(adapter, request)
        .add<std::uint32_t>(RDMA_NLDEV_ATTR_PORT_INDEX, only_port)
        .add<std::uint64_t>(RDMA_NLDEV_ATTR_CAP_FLAGS, device_capabilities)
        .add_text(RDMA_NLDEV_ATTR_FW_VERSION, firmware_text(adapter))
        .add(RDMA_NLDEV_ATTR_NODE_GUID, guid)
        .add(RDMA_NLDEV_ATTR_SYS_IMAGE_GUID, guid)
        .add<std::uint8_t>(RDMA_NLDEV_ATTR_DEV_NODE_TYPE, IBV_NODE_CA)
        .add_text(RDMA_NLDEV_ATTR_DEV_PROTOCOL, adapter.is_ethernet() ? "roce" : "ib");
}

NetlinkMessage port_message(const KernelAdapter& adapter, const NetlinkRequest& request) {
    constexpr std::uint8_t polling = 2;
    constexpr std::uint8_t link_up = 5;
    const model::PortInfo port = adapter.port();
    NetlinkMessage message = message_about(adapter, request);
    message.add<std::uint32_t>(RDMA_NLDEV_ATTR_PORT_INDEX, only_port)
        .add<std::uint8_t>(RDMA_NLDEV_ATTR_PORT_STATE, port.active ? IBV_PORT_ACTIVE : IBV_PORT_DOWN)
        .add(RDMA_NLDEV_ATTR_PORT_PHYS_STATE, port.active ? link_up : polling);
    if (!adapter.is_ethernet()) {
        message.add<std::uint64_t>(RDMA_NLDEV_ATTR_CAP_FLAGS, port_capabilities)
            .add<std::uint64_t>(RDMA_NLDEV_ATTR_SUBNET_PREFIX, ib::subnet_prefix(adapter.gids.front()))
            .add<std::uint32_t>(RDMA_NLDEV_ATTR_LID, port.lid)
            .add<std::uint32_t>(RDMA_NLDEV_ATTR_SM_LID, port.sm_lid)
            .add<std::uint8_t>(RDMA_NLDEV_ATTR_LMC, 0);
    } else if (adapter.address != 0) {
        message.add<std::uint32_t>(RDMA_NLDEV_ATTR_NDEV_INDEX, protocol::Interface::index)
            .add_text(RDMA_NLDEV_ATTR_NDEV_NAME, interface_of(adapter).name.data());
    }
    return message;
}

NetlinkMessage resources_message(const KernelAdapter& adapter, const NetlinkRequest& request) {
    NetlinkMessage message = message_about(adapter, request);
    const auto add_count = [&](const char* name, std::uint64_t count) {
        message.nest(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY, [&] {
            message.add_text(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME, name)
                .add(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR, count);
        });
    };
    return message.nest(RDMA_NLDEV_ATTR_RES_SUMMARY, [&] {
        add_count("pd", adapter.pds.owners().size());
        add_count("cq", adapter.cqs.owners().size());
        add_count("qp", adapter.qps.owners().size() + adapter.xrc_targets.owners().size());
        add_count("mr", adapter.mpts.owners().size());
        add_count("srq", adapter.srqs.owners().size());
    });
}

// It names no driver, or libibverbs would always choose libmlx4. So the PCI function's identity decides.
NetlinkAnswer character_device(const NetlinkRequest& request, const std::string& name, std::uint64_t abi) {
    return {{NetlinkMessage(request, request.header.nlmsg_type)
                 .add<std::uint64_t>(RDMA_NLDEV_ATTR_CHARDEV, makedev(device_major, device_minor))
                 .add(RDMA_NLDEV_ATTR_CHARDEV_ABI, abi)
                 .add_text(RDMA_NLDEV_ATTR_CHARDEV_NAME, name)}};
}

NetlinkAnswer find_character_device(const KernelAdapter* named, const NetlinkRequest& request) {
    const std::string_view type = request.text(RDMA_NLDEV_ATTR_CHARDEV_TYPE);
    if (type == "uverbs" && named != nullptr) {
        return character_device(request, named->device_file_name(), named->driver.traits.abi_version);
    }
    if (type == "rdma_cm" && named == nullptr) {
        return character_device(request, "rdma_cm", RDMA_USER_CM_ABI_VERSION);
    }
    return {{}, type.empty() ? -EINVAL : -ENOENT};
}

NetlinkAnswer describe_adapters(const Kernel& kernel, const KernelAdapter* named,
                                const NetlinkRequest& request, decltype(device_message) describe) {
    if (!request.is_dump()) {
        return named != nullptr ? NetlinkAnswer{{describe(*named, request)}} : NetlinkAnswer{{}, -EINVAL};
    }
    NetlinkAnswer answer;
    for (int index = 0; index < kernel.adapter_count(); ++index) {
        answer.messages.push_back(describe(kernel.adapter(index), request));
    }
    return answer;
}

}  // namespace

NetlinkAnswer answer_rdma_netlink(const Kernel& kernel, const NetlinkRequest& request) {
    const std::optional<std::uint32_t> index = request.number(RDMA_NLDEV_ATTR_DEV_INDEX);
    if (RDMA_NL_GET_CLIENT(request.header.nlmsg_type) != RDMA_NL_NLDEV ||
        (index && *index >= static_cast<std::uint32_t>(kernel.adapter_count()))) {
        return {{}, -EINVAL};
    }
    const KernelAdapter* named = index ? &kernel.adapter(static_cast<int>(*index)) : nullptr;
    switch (RDMA_NL_GET_OP(request.header.nlmsg_type)) {
        case RDMA_NLDEV_CMD_GET:
            return describe_adapters(kernel, named, request, device_message);
        case RDMA_NLDEV_CMD_RES_GET:
            return describe_adapters(kernel, named, request, resources_message);
        case RDMA_NLDEV_CMD_PORT_GET:
            if (named == nullptr ||
                (!request.is_dump() && request.number(RDMA_NLDEV_ATTR_PORT_INDEX) != only_port)) {
                return {{}, -EINVAL};
            }
            return {{port_message(*named, request)}};
        case RDMA_NLDEV_CMD_GET_CHARDEV:
            return find_character_device(named, request);
        case RDMA_NLDEV_CMD_SYS_GET:
            return {{NetlinkMessage(request, request.header.nlmsg_type)
                         .add<std::uint8_t>(RDMA_NLDEV_SYS_ATTR_NETNS_MODE, 1)
                         .add<std::uint8_t>(RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, 1)}};
        default:
            return {{}, -EOPNOTSUPP};
    }
}

}  // namespace hcasim::host
