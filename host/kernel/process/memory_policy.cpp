#include "host/kernel/process/memory_policy.h"

#include <linux/mempolicy.h>

#include "host/kernel/process/process.h"

namespace hcasim::host {
namespace {

// As in Linux, nodes that do not exist are ignored, but one must remain.
std::optional<MemoryPolicy> checked_policy(const NumaLayout& layout, std::int64_t mode, std::int64_t mask) {
    const MemoryPolicy policy{static_cast<int>(mode & ~MPOL_MODE_FLAGS),
                              static_cast<NumaMask>(mask & layout.all_nodes())};
    const bool takes_no_nodes = policy.mode == MPOL_DEFAULT || policy.mode == MPOL_LOCAL;
    const bool is_valid =
        mask == 0 ? takes_no_nodes || policy.mode == MPOL_PREFERRED : !takes_no_nodes && policy.nodes != 0;
    return is_valid && policy.mode >= 0 && policy.mode < MPOL_MAX ? std::optional(policy) : std::nullopt;
}

NumaMask nodes_for_new_pages(const NumaLayout& layout, const MemoryPolicy& policy, int core) {
    const NumaMask local = NumaMask{1} << layout.node_of(core);
    if (policy.mode == MPOL_INTERLEAVE) {
        return policy.nodes;
    }
    const NumaMask lowest = policy.nodes & -policy.nodes;
    return policy.nodes == 0 || (policy.nodes & local) != 0 ? local : lowest;
}

std::int64_t bind_pages(const NumaLayout& layout, Thread& thread, const MemoryPolicy& policy) {
    const auto& words = thread.request.arguments;
    const auto start = static_cast<UserAddress>(words[2]);
    const UserAddress end = (start + words[3] + page_bytes - 1) / page_bytes * page_bytes;
    AddressSpace& memory = *thread.process.memory;
    if (start % page_bytes != 0 || end < start) {
        return -EINVAL;
    }
    const bool move = thread.request.call == protocol::Call::memory_move;
    // Without nodes of its own, a range goes by first touch.
    if (end > start && (move || policy.nodes != 0)) {
        const MemoryPolicy& ruling = policy.mode == MPOL_DEFAULT ? thread.policy : policy;
        memory.placement.bind(start, end, nodes_for_new_pages(layout, ruling, thread.core), move);
    }
    return 0;
}

}  // namespace

void note_toucher(const NumaLayout& layout, Thread& thread) {
    const Process& process = thread.process;
    if (process.memory && (process.chooses_places || !process.memory->placement.has_toucher())) {
        process.memory->placement.set_toucher(nodes_for_new_pages(layout, thread.policy, thread.core));
    }
}

std::int64_t answer_on_memory(const NumaLayout& layout, Thread& thread) {
    using protocol::Call;
    const auto& words = thread.request.arguments;
    note_toucher(layout, thread);
    if (thread.request.call == Call::memory_node) {
        return thread.process.memory->placement.node_at(words[0]);
    }
    if (thread.request.call == Call::memory_policy_get) {
        thread.reply.extra[0] = thread.policy.nodes;
        return thread.policy.mode;
    }
    const std::optional<MemoryPolicy> policy = checked_policy(layout, words[0], words[1]);
    if (!policy) {
        return -EINVAL;
    }
    thread.process.chooses_places = true;
    if (thread.request.call == Call::memory_policy_set) {
        thread.policy = *policy;
        return 0;
    }
    return bind_pages(layout, thread, *policy);
}

}  // namespace hcasim::host
