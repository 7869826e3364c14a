#include <fmt/core.h>

#include "host/diagnoses/wording.h"

namespace hcasim::host {
namespace {

struct RightWords {
    const char* flag;
    const char* verb;
    bool is_remote;
};

RightWords words_for_right(std::uint32_t right) {
    switch (right) {
        case 1:
            return {"IBV_ACCESS_LOCAL_WRITE", "writes", false};
        case 2:
            return {"IBV_ACCESS_REMOTE_WRITE", "writes", true};
        case 4:
            return {"IBV_ACCESS_REMOTE_READ", "reads", true};
        case 8:
            return {"IBV_ACCESS_REMOTE_ATOMIC", "updates", true};
        default:
            return {"", "reads", false};
    }
}

std::string address_range(std::uint64_t address, std::uint64_t length) {
    return fmt::format("{} at {:#x}", count_of(length, "byte"), address);
}

}  // namespace

Diagnosis Wording::explain(const incident::AccessRefused& access) const {
    using Reason = incident::AccessRefused::Reason;
    const RightWords right = words_for_right(access.right);
    const char* const key = right.is_remote ? "rkey" : "lkey";
    const std::string region = address_range(access.region_address, access.region_length);
    const auto tried = [&](const std::string& obstacle) {
        return fmt::format("{} {} {} on {} with {} {:#x}, but {}", request(access.request), right.verb,
                           address_range(access.address, access.length), place(access.qp.lid), key,
                           access.key, obstacle);
    };
    switch (access.reason) {
        case Reason::unknown_key:
            return {"unknown-key", tried("no region there has that key"),
                    right.is_remote
                        ? "keys differ between nodes: use the rkey that the peer's ibv_reg_mr returned"
                        : "register the buffer, and put its region's lkey in the SGE"};
        case Reason::stale_key:
            return {"stale-key", tried("that key has been deregistered or invalidated"),
                    "keep a region until every request that uses it has completed, the peer's too"};
        case Reason::other_pd:
            return {"wrong-pd",
                    tried(fmt::format("its region ({}) is in another PD than QP {:#x}", region,
                                      access.qp.number)),
                    "register the memory in the PD of the QP, or of its SRQ"};
        case Reason::other_qp:
            return {"wrong-window",
                    tried(fmt::format("that window is not bound to QP {:#x}", access.qp.number)),
                    "a type 2 window works only through the QP that bound it"};
        case Reason::window_as_lkey:
            return {"wrong-window", tried("that is a window's key"), "use the lkey of the window's region"};
        case Reason::outside_region:
            return {
                "outside-region", tried("its region is " + region),
                "check the address and the length; an address is a full one, not an offset in the region"};
        case Reason::region_lacks_right:
            return {"missing-right", tried(fmt::format("its region ({}) lacks {}", region, right.flag)),
                    fmt::format("pass {} to ibv_reg_mr", right.flag)};
        case Reason::qp_lacks_right:
            break;
    }
    return {"missing-qp-right", tried(fmt::format("QP {:#x} there lacks {}", access.qp.number, right.flag)),
            fmt::format("add {} to the responder's qp_access_flags", right.flag)};
}

Diagnosis Wording::explain(const incident::LockedMemoryExceeded& memory) const {
    return {
        "memlock",
        fmt::format(
            "ENOMEM on {}: pinning {} KiB more, on top of {} KiB, would lock {} KiB, and the limit is "
            "{} KiB",
            place(memory.lid), memory.wanted / 1024, memory.locked / 1024,
            (memory.wanted + memory.locked) / 1024, memory.limit / 1024),
        "register less, or raise `ulimit -l` (here: os.memlock); queues count too, and so does each overlap"};
}

Diagnosis Wording::explain(const incident::UnmappedBufferUsed& buffer) const {
    return {
        "unmapped-buffer",
        fmt::format("{} {} the region with key {:#x} on {} ({}), which the program has freed or unmapped; "
                    "the adapter still uses the old pages",
                    request(buffer.request), buffer.written ? "wrote to" : "read from", buffer.key,
                    place(buffer.lid), address_range(buffer.region_address, buffer.region_length)),
        "deregister memory before freeing it, and register new memory even if it has the old address"};
}

Diagnosis Wording::explain(const incident::MemoryUnreachable& memory) const {
    return {"unreachable-memory",
            fmt::format("hcasim could not {} {} on {}, {}; a card would still reach the pinned pages",
                        memory.written ? "write" : "read", address_range(memory.address, memory.length),
                        place(memory.lid),
                        memory.program_ended
                            ? "whose program has ended while a child keeps its device open"
                            : "where the file has been cut short or the mapping cannot be followed"),
            "deregister memory before truncating, protecting or unmapping it, and before its program ends"};
}

Diagnosis Wording::explain(const incident::BufferChanged& buffer) const {
    return {"buffer-reused",
            fmt::format("the buffer of {} ({}) changed while the adapter owned it", request(buffer.request),
                        address_range(buffer.address, buffer.length)),
            "leave a buffer alone until its request, or a later one of that QP, has completed; or send it "
            "inline"};
}

}  // namespace hcasim::host
