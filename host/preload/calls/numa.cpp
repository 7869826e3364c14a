// Memory policies, which act on the node's simulated NUMA nodes and never on the host's.
#include <linux/mempolicy.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

#include "host/preload/calls/calls.h"
#include "host/preload/thread.h"

namespace hcasim::preload {
namespace {

constexpr long numa_page_size = 4096;
constexpr unsigned long bits_in_word = 64;

// The kernel has always read one bit fewer than it is told. A node has too few NUMA nodes for a second word.
long nodes_in(const unsigned long* mask, unsigned long bits) {
    if (mask == nullptr || bits <= 1) {
        return 0;
    }
    return static_cast<long>(bits > bits_in_word ? *mask : *mask & ((1UL << (bits - 1)) - 1));
}

bool are_pages_mapped(long address, long size) {
    return raw(SYS_msync, address & -numa_page_size, size, MS_ASYNC) != -ENOMEM;
}

long ask_about_memory(protocol::Call call, std::initializer_list<std::int64_t> arguments) {
    const Hook hook;
    process.chooses_places = true;
    return ask(call, arguments).value;
}

long node_of_page(long address) {
    return are_pages_mapped(address, 1) ? ask_about_memory(protocol::Call::memory_node, {address}) : -EFAULT;
}

}  // namespace

long call_set_mempolicy(const Syscall& call) {
    return ask_about_memory(protocol::Call::memory_policy_set,
                            {call.get<int>(0), nodes_in(call.get<const unsigned long*>(1), call.words[2])});
}

long call_mbind(const Syscall& call) {
    if (!are_pages_mapped(call.words[0], call.words[1])) {
        return -EFAULT;
    }
    const bool move = (call.get<unsigned>(5) & (MPOL_MF_MOVE | MPOL_MF_MOVE_ALL)) != 0;
    return ask_about_memory(move ? protocol::Call::memory_move : protocol::Call::memory_bind,
                            {call.get<int>(2), nodes_in(call.get<const unsigned long*>(3), call.words[4]),
                             call.words[0], call.words[1]});
}

long call_get_mempolicy(const Syscall& call) {
    auto* mask = call.get<unsigned long*>(1);
    const auto bits = call.get<unsigned long>(2);
    const auto flags = call.get<unsigned>(4);
    constexpr unsigned long most_bits = 8 * numa_page_size;
    const bool has_valid_flags = flags == MPOL_F_MEMS_ALLOWED || (flags & ~(MPOL_F_NODE | MPOL_F_ADDR)) == 0;
    if (!has_valid_flags ||
        (mask != nullptr && (bits < static_cast<unsigned long>(settings().numa.nodes) || bits > most_bits))) {
        return -EINVAL;
    }
    long answer = MPOL_DEFAULT;
    unsigned long nodes = 0;
    if ((flags & MPOL_F_MEMS_ALLOWED) != 0) {
        nodes = settings().numa.all_nodes();
    } else if ((flags & MPOL_F_NODE) != 0) {
        answer = (flags & MPOL_F_ADDR) != 0 ? node_of_page(call.words[3]) : -EINVAL;
    } else if ((flags & MPOL_F_ADDR) == 0) {
        const Hook hook;
        const protocol::Reply& reply = ask(protocol::Call::memory_policy_get);
        answer = reply.value;
        nodes = reply.extra[0];
    }
    if (failed(answer)) {
        return answer;
    }
    if (auto* mode = call.get<int*>(0)) {
        *mode = static_cast<int>(answer);
    }
    if (mask != nullptr) {
        std::fill_n(mask, (bits + bits_in_word - 2) / bits_in_word, 0);
        *mask = nodes;
    }
    return 0;
}

long call_move_pages(const Syscall& call) {
    if (call.get<int>(0) != 0 && call.get<int>(0) != raw(SYS_getpid)) {
        return -EPERM;
    }
    const auto* pages = call.get<const long*>(2);
    const auto* nodes = call.get<const int*>(3);
    auto* statuses = call.get<int*>(4);
    if (call.words[1] > 0 && (pages == nullptr || statuses == nullptr)) {
        return -EFAULT;
    }
    for (long index = 0; index < call.words[1]; ++index) {
        if (nodes != nullptr && (nodes[index] < 0 || nodes[index] >= settings().numa.nodes)) {
            return -ENODEV;
        }
        if (nodes != nullptr && are_pages_mapped(pages[index], 1)) {
            ask_about_memory(protocol::Call::memory_move,
                             {MPOL_BIND, 1L << nodes[index], pages[index] & -numa_page_size, numa_page_size});
        }
        statuses[index] = static_cast<int>(node_of_page(pages[index]));
    }
    return 0;
}

}  // namespace hcasim::preload
