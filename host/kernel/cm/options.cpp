#include "host/kernel/cm/options.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "host/kernel/cm/manager.h"
#include "host/kernel/cm/queries.h"
#include "host/kernel/refusal.h"

namespace hcasim::host::cm {
namespace {

using OptionBytes = std::vector<std::uint8_t>;

template <typename Value>
Value value_of(const char* name, const OptionBytes& bytes) {
    Value value{};
    require(bytes.size() == sizeof value, EINVAL, "optlen is {}, and must be {} for {}", bytes.size(),
            sizeof value, name);
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
}

void set_path(Manager& manager, Identifier& identifier, const OptionBytes& bytes) {
    constexpr std::uint8_t without_selector = 0x3f;
    constexpr std::uint16_t service_level_bits = 0xf;
    ibv_path_data offered{};
    require(bytes.size() % sizeof offered == 0, EINVAL,
            "optlen is {}, which is no multiple of ibv_path_data's {}", bytes.size(), sizeof offered);
    for (std::size_t place = 0; place < bytes.size() && offered.flags != primary_path_flags;
         place += sizeof offered) {
        std::memcpy(&offered, &bytes[place], sizeof offered);
    }
    require(offered.flags == primary_path_flags, EINVAL,
            "no path in optval has the flags {:#x}: GMP, PRIMARY and BIDIRECTIONAL", primary_path_flags);
    const ibv_path_record& record = offered.path;
    const PathTerms path{static_cast<std::uint8_t>(record.mtu & without_selector),
                         std::min<std::uint8_t>(record.packetlifetime & without_selector, longest_wait_code),
                         record.tclass,
                         static_cast<std::uint8_t>(ntohs(record.qosclass_sl) & service_level_bits)};
    manager.set_route(identifier, path, ntohs(record.dlid));
}

void set_ack_timeout(const Manager& manager, Identifier& identifier, std::uint8_t code) {
    require(identifier.qp_type == IBV_QPT_RC || identifier.qp_type == IBV_QPT_XRC_SEND, EINVAL,
            "the id's qp_type is {}, and only RC and XRC_SEND have RDMA_OPTION_ID_ACK_TIMEOUT",
            qp_type_name(identifier.qp_type));
    if (code > longest_wait_code) {
        manager.report_setback(
            "overflow",
            fmt::format("rdma_set_option took {} for RDMA_OPTION_ID_ACK_TIMEOUT, over the limit of {}", code,
                        longest_wait_code));
    }
    identifier.ack_timeout = code;
}

}  // namespace

void apply_option(Manager& manager, Identifier& identifier, const rdma_ucm_set_option& option,
                  AddressSpace& memory) {
    constexpr std::uint32_t longest_value = 4 << 20;
    require(option.optlen <= longest_value, EINVAL, "optlen is {}, over the limit of {}", option.optlen,
            longest_value);
    OptionBytes bytes(option.optlen);
    require(bytes.empty() || memory.read(option.optval, bytes.data(), bytes.size()), EFAULT,
            "optval is {:#x}, which cannot be read", option.optval);

    if (option.level == RDMA_OPTION_IB) {
        require(option.optname == RDMA_OPTION_IB_PATH, ENOSYS,
                "optname is {}, and RDMA_OPTION_IB has only RDMA_OPTION_IB_PATH", option.optname);
        set_path(manager, identifier, bytes);
        return;
    }
    require(option.level == RDMA_OPTION_ID, ENOSYS,
            "level is {}, and must be RDMA_OPTION_ID or RDMA_OPTION_IB", option.level);
    const IdState state = identifier.state;
    if (option.optname == RDMA_OPTION_ID_TOS) {
        identifier.type_of_service = value_of<std::uint8_t>("RDMA_OPTION_ID_TOS", bytes);
    } else if (option.optname == RDMA_OPTION_ID_REUSEADDR) {
        const bool reuses = value_of<int>("RDMA_OPTION_ID_REUSEADDR", bytes) != 0;
        identifier.require_state(state == IdState::idle || (reuses && state != IdState::listening),
                                 "one without an address for this RDMA_OPTION_ID_REUSEADDR");
        identifier.reuses_address = reuses;
    } else if (option.optname == RDMA_OPTION_ID_AFONLY) {
        const bool keeps_to_one = value_of<int>("RDMA_OPTION_ID_AFONLY", bytes) != 0;
        identifier.require_state(state == IdState::idle || state == IdState::bound,
                                 "one that is at most bound for RDMA_OPTION_ID_AFONLY");
        identifier.one_family = keeps_to_one;
    } else {
        require(option.optname == RDMA_OPTION_ID_ACK_TIMEOUT, ENOSYS, "optname is {}, over the limit of {}",
                option.optname, int{RDMA_OPTION_ID_ACK_TIMEOUT});
        set_ack_timeout(manager, identifier, value_of<std::uint8_t>("RDMA_OPTION_ID_ACK_TIMEOUT", bytes));
    }
}

}  // namespace hcasim::host::cm
