#include "host/preload/calls/interfaces.h"

#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "host/preload/calls/descriptors.h"
#include "host/preload/process.h"

namespace hcasim::preload {
namespace {

void store_ipv4(sockaddr& place, std::uint32_t host) {
    const sockaddr_in address{AF_INET, 0, {htonl(host)}, {}};
    std::memcpy(&place, &address, sizeof address);
}

long list_interfaces(ifconf& list) {
    int used = 0;
    for (const NodeInterface& interface : node_interfaces()) {
        if (list.ifc_req != nullptr) {
            if (used + static_cast<int>(sizeof(ifreq)) > list.ifc_len) {
                break;
            }
            ifreq& entry = list.ifc_req[used / sizeof(ifreq)];
            entry = {};
            std::memcpy(entry.ifr_name, interface.name.data(), IFNAMSIZ);
            store_ipv4(entry.ifr_addr, interface.address);
        }
        used += sizeof(ifreq);
    }
    list.ifc_len = used;
    return 0;
}

long describe_interface(unsigned question, const NodeInterface& interface, ifreq& answer) {
    switch (question) {
        case SIOCGIFNAME:
            std::memcpy(answer.ifr_name, interface.name.data(), IFNAMSIZ);
            return 0;
        case SIOCGIFINDEX:
            answer.ifr_ifindex = interface.number;
            return 0;
        case SIOCGIFFLAGS:
            answer.ifr_flags = static_cast<short>(interface.flags);
            return 0;
        case SIOCGIFMTU:
            answer.ifr_mtu = static_cast<int>(interface.mtu);
            return 0;
        case SIOCGIFMETRIC:
        case SIOCGIFTXQLEN:
            answer.ifr_qlen = 0;
            return 0;
        case SIOCGIFADDR:
        case SIOCGIFDSTADDR:
            store_ipv4(answer.ifr_addr, interface.address);
            return 0;
        case SIOCGIFNETMASK:
            store_ipv4(answer.ifr_addr, interface.netmask());
            return 0;
        case SIOCGIFBRDADDR:
            store_ipv4(answer.ifr_addr, interface.broadcast());
            return 0;
        case SIOCGIFHWADDR:
            answer.ifr_hwaddr.sa_family = static_cast<sa_family_t>(interface.type);
            std::memcpy(answer.ifr_hwaddr.sa_data, interface.hardware_address.data(),
                        sizeof(sockaddr::sa_data));
            return 0;
        default:
            return -EOPNOTSUPP;
    }
}

}  // namespace

std::array<NodeInterface, 2> node_interfaces() {
    constexpr std::uint32_t running = IFF_UP | IFF_RUNNING | 1U << 16;  // the last is IFF_LOWER_UP
    constexpr std::uint8_t block_prefix = 32 - __builtin_ctz(protocol::address_block_size);
    return {{{{{"lo"}, ARPHRD_LOOPBACK, 65536, {}, 6}, 1, running | IFF_LOOPBACK, INADDR_LOOPBACK, 8},
             {settings().interface, protocol::Interface::index, running | IFF_BROADCAST | IFF_MULTICAST,
              settings().address, block_prefix}}};
}

// A change meant for the node's interface must not reach the host's of the same name, so all are caught.
long call_ioctl(const Syscall& call) {
    const auto question = call.get<unsigned>(1);
    // As a kernel that knows none of the methods: libibverbs falls back on write(), and DEVX is not
    // supported.
    if (question == RDMA_VERBS_IOCTL && settings().limits.has_newer_verbs &&
        descriptor(call.get<int>(0)).served) {
        return -EPROTONOSUPPORT;
    }
    if (question < SIOCGIFNAME || question > SIOCETHTOOL) {
        return call.run();
    }
    if (call.words[2] == 0) {
        return -EFAULT;
    }
    if (question == SIOCGIFCONF) {
        return list_interfaces(*call.get<ifconf*>(2));
    }
    ifreq& request = *call.get<ifreq*>(2);
    const std::string_view field(request.ifr_name, IFNAMSIZ);
    const std::string_view name(field.data(), std::min(field.find('\0'), field.size()));
    for (const NodeInterface& interface : node_interfaces()) {
        if (question == SIOCGIFNAME ? request.ifr_ifindex == interface.number
                                    : name == interface.name.data()) {
            return describe_interface(question, interface, request);
        }
    }
    return -ENODEV;
}

}  // namespace hcasim::preload
