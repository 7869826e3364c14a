#include <fmt/core.h>

#include <utility>

#include "host/diagnoses/wording.h"

namespace hcasim::host {
namespace {

std::string kind_of_request(card::Opcode opcode) {
    if (card::is_atomic(opcode)) {
        return "an atomic";
    }
    if (card::is_write(opcode)) {
        return "a WRITE";
    }
    switch (opcode) {
        case card::Opcode::send:
        case card::Opcode::send_immediate:
            return "a SEND";
        case card::Opcode::send_invalidate:
            return "a SEND with invalidate";
        case card::Opcode::read:
            return "a READ";
        case card::Opcode::bind_window:
            return "a bind";
        case card::Opcode::local_invalidate:
            return "an invalidation";
        case card::Opcode::fast_register:
            return "a fast registration";
        default:
            return fmt::format("a WQE with opcode {:#04x}", static_cast<unsigned>(opcode));
    }
}

// What is wrong, and its fix.
std::pair<std::string, std::string> obstacle_of(const incident::KeyRefused& key) {
    using Reason = incident::KeyRefused::Reason;
    const std::string range = fmt::format("{} at {:#x}", count_of(key.length, "byte"), key.address);
    const std::string region = fmt::format("the region with lkey {:#x}", key.other_key);
    switch (key.reason) {
        case Reason::unknown_key:
            return {"nothing there has that key", "use the present rkey of a window that is still allocated"};
        case Reason::other_pd:
            return {"that key is in another PD than the QP", "allocate the window in the PD of the QP"};
        case Reason::other_kind:
            return {"that key is of the wrong kind for it",
                    "ibv_bind_mw binds windows of type 1, and a request those of type 2; only the latter, "
                    "and fast regions, can be invalidated"};
        case Reason::other_qp:
            return {"that window is bound to another QP",
                    "a type 2 window works only through the QP that bound it"};
        case Reason::other_tag:
            return {fmt::format("the valid key is {:#x}", key.other_key),
                    "invalidate the key that the last bind or registration gave"};
        case Reason::in_use:
            return {fmt::format("it is still valid as {:#x}", key.other_key), "invalidate the old key first"};
        case Reason::zero_based:
            return {"a window of type 1 cannot be zero-based",
                    "drop IBV_ACCESS_ZERO_BASED, or use a window of type 2"};
        case Reason::empty_range:
            return {"its length is 0",
                    "a window of type 2 is freed by an invalidation, not by an empty bind"};
        case Reason::unprivileged:
            return {"the QP is not on the kernel's path", "fast registration needs driver.path=kernel"};
        case Reason::bad_pages:
            return {fmt::format("the page list for {} is malformed or cannot be read", range),
                    "give 1 to 511 pages of 512 bytes to 2 GiB, in a list that is mapped for DMA"};
        case Reason::unknown_region:
            return {fmt::format("no region has lkey {:#x}", key.other_key),
                    "keep the region until the bind has completed"};
        case Reason::region_in_other_pd:
            return {region + " is in another PD than the QP", "register the memory in the PD of the QP"};
        case Reason::region_lacks_bind:
            return {region + " lacks IBV_ACCESS_MW_BIND", "pass IBV_ACCESS_MW_BIND to ibv_reg_mr"};
        case Reason::region_lacks_write:
            return {region + " lacks IBV_ACCESS_LOCAL_WRITE",
                    "a window that allows writes or atomics needs a region with IBV_ACCESS_LOCAL_WRITE"};
        case Reason::outside_region:
            break;
    }
    return {fmt::format("its range of {} leaves {}, which is {} at {:#x}", range, region,
                        count_of(key.region_length, "byte"), key.region_address),
            "a window must lie within its region"};
}

}  // namespace

Diagnosis Wording::explain(const incident::RequestFailed& failed) const {
    using Reason = incident::Flaw::Reason;
    const incident::Flaw& flaw = failed.flaw;
    const std::string peer = queue("QP", failed.peer);
    const auto is = [&](const std::string& how) {
        return fmt::format("{} is {}{}: {}", request(failed.request), kind_of_request(failed.opcode), how,
                           name_of_status(failed.syndrome));
    };
    const auto too_long = [&](const char* limit) {
        return is(fmt::format(" of {} bytes, over {} of {}", flaw.given, limit, flaw.expected));
    };
    switch (flaw.reason) {
        case Reason::foreign_opcode:
            return {"bad-opcode", is(", which its type of QP lacks"),
                    "UD only sends, UC also writes and binds, and READs, atomics and remote invalidation "
                    "need RC"};
        case Reason::truncated_wqe:
            return {
                "bad-opcode",
                is(fmt::format(" whose WQE of {} bytes does not fit its slot or its segments", flaw.given)),
                "look for a stray write to the send queue"};
        case Reason::inline_response:
            return {"bad-opcode", is(" with inline data"),
                    "drop IBV_SEND_INLINE: only SENDs and WRITEs can have it"};
        case Reason::empty_response_sge:
            return {"empty-sge",
                    is(fmt::format(" whose SGE {} has length 0, which the driver writes as inline data",
                                   flaw.given)),
                    "leave empty SGEs out; for a READ of nothing, set num_sge to 0"};
        case Reason::path_of_other_pd:
            return {"wrong-pd",
                    is(fmt::format(" whose address handle is in PD {}, but its QP is in PD {}", flaw.given,
                                   flaw.expected)),
                    "create the address handle in the PD of the QP"};
        case Reason::long_message:
            return {"bad-length", too_long("the max_msg_sz"), "split the message"};
        case Reason::long_datagram:
            return {"bad-length", too_long("the port's MTU"),
                    "a UD message must fit in one packet of the active_mtu that ibv_query_port gives"};
        case Reason::many_read_sges:
            return {"bad-length",
                    is(fmt::format(" with {} SGEs, over the max_sge_rd of {}", flaw.given, flaw.expected)),
                    "split the READ"};
        case Reason::atomic_length:
            return {"bad-length", is(" with a buffer of " + count_of(flaw.given, "byte")),
                    "an atomic's buffer has exactly 8 bytes"};
        case Reason::response_length:
            if (failed.peer_mtu != failed.mtu) {
                return {"wrong-mtu",
                        is(fmt::format(
                            " that expects {} in a packet at its MTU of {}, but got {}, as {} has {}",
                            count_of(flaw.expected, "byte"), failed.mtu, flaw.given, peer, failed.peer_mtu)),
                        "give both ends the same path_mtu"};
            }
            [[fallthrough]];
        case Reason::response_kind:
            return {"bad-response", is(", but got the answer to another request"),
                    "check that only one QP is connected to it, and that both ends were reset together"};
        case Reason::none:
            break;
    }
    return {"request-failed", is(failed.datagram ? "" : " to " + peer), "--trace shows its packets"};
}

Diagnosis Wording::explain(const incident::ReceiveFailed& failed) const {
    return {"request-failed",
            fmt::format("{} could not take the message of {}: {}", request(failed.receive),
                        request(failed.request), name_of_status(failed.syndrome)),
            "--trace shows its packets"};
}

Diagnosis Wording::explain(const incident::KeyRefused& key) const {
    using Action = incident::KeyRefused::Action;
    const auto [obstacle, fix] = obstacle_of(key);
    if (key.action == Action::invalidate_for_peer) {
        return {"bad-invalidate",
                fmt::format("{} asks {} to invalidate key {:#x}, but {}: {} at the receiver, and with no "
                            "answer {} at the sender",
                            request(key.request), queue("QP", key.qp), key.key, obstacle,
                            name_of_status(card::Syndrome::local_access),
                            name_of_status(card::Syndrome::retry_exceeded)),
                fix};
    }
    const char* const gives = key.action == Action::bind ? "binds" : "registers";
    return {"bad-bind",
            fmt::format("{} {} key {:#x}, but {}: {}", request(key.request),
                        key.action == Action::invalidate ? "invalidates" : gives, key.key, obstacle,
                        name_of_status(card::Syndrome::window_bind)),
            fix};
}

Diagnosis Wording::explain(const incident::DmaFailed& dma) const {
    return {"dma-failed",
            fmt::format(
                "{} fails, as the adapter could not read {}", queue("QP", dma.qp),
                dma.request == RequestId::none ? "its send queue" : "the data of " + request(dma.request)),
            "keep memory mapped, and its program running, until every request that uses it has completed"};
}

Diagnosis Wording::explain(const incident::Flushed& flushed) const {
    return {"flushed",
            fmt::format("{} and all after it get {}, as {} is in {} since {}", request(flushed.request),
                        name_of_status(card::Syndrome::flushed), queue("QP", flushed.qp),
                        name_of_qp_state(flushed.state),
                        flushed.by_command ? "ibv_modify_qp or rdma_cm put it there" : "an earlier error"),
            flushed.by_command
                ? "this is how a connection ends; if it ended too soon, look for a disconnect or a reject"
                : "look at the first completion or event that is no flush"};
}

Diagnosis Wording::explain(const incident::EarlyDoorbell& doorbell) const {
    return {
        "not-in-rts",
        fmt::format(
            "{} was given a request, but is in {}: the doorbell is lost, and reaching RTS does not start it",
            queue("QP", doorbell.qp), name_of_qp_state(doorbell.state)),
        "a QP sends only in RTS, and the driver does not check: look at what ibv_modify_qp returned"};
}

}  // namespace hcasim::host
