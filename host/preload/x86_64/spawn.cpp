// clone, fork and vfork, made from inside a signal handler.
#include <sched.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include "host/preload/counting.h"
#include "host/preload/machine.h"
#include "host/preload/spin.h"
#include "host/preload/thread.h"
#include "host/preload/x86_64/traps.h"

namespace hcasim::preload::machine {
namespace {

using protocol::Call;

// A child on a new stack cannot return through our handler. It resumes from a copy of the signal frame.
struct ChildFrame {
    static constexpr std::size_t context_size = offsetof(ucontext_t, uc_sigmask) + sizeof(std::uint64_t);

    alignas(16) std::array<char, context_size> context;
    protocol::Slot* slot;
    long exit_word;
};

std::size_t size_of_vector_state(const ucontext_t& context) {
    constexpr std::size_t legacy_size = 512;
    const auto& note = *reinterpret_cast<const _fpx_sw_bytes*>(
        reinterpret_cast<const char*>(context.uc_mcontext.fpregs) + legacy_size - sizeof(_fpx_sw_bytes));
    return note.magic1 == FP_XSTATE_MAGIC1 ? note.extended_size : legacy_size;
}

constexpr std::uintptr_t red_zone = 128;

ChildFrame* make_child_frame(const Syscall& call, std::uintptr_t top, greg_t stack, protocol::Slot* slot) {
    const auto& parent = *static_cast<const ucontext_t*>(call.context);
    const std::size_t vector_size = size_of_vector_state(parent);
    const std::uintptr_t vectors = (top - red_zone - vector_size) & ~std::uintptr_t{63};
    auto* frame = reinterpret_cast<ChildFrame*>(vectors) - 1;
    std::memcpy(reinterpret_cast<void*>(vectors), parent.uc_mcontext.fpregs, vector_size);
    std::memcpy(frame->context.data(), &parent, ChildFrame::context_size);
    frame->slot = slot;
    frame->exit_word = (call.words[0] & CLONE_CHILD_CLEARTID) != 0 ? call.words[3] : 0;

    auto* child = reinterpret_cast<ucontext_t*>(frame);
    child->uc_mcontext.fpregs = reinterpret_cast<fpregset_t>(vectors);
    child->uc_mcontext.gregs[REG_RSP] = stack;
    child->uc_mcontext.gregs[REG_RAX] = 0;
    child->uc_stack = {nullptr, SS_DISABLE, 0};
    return frame;
}

long clone_on_new_stack(const Syscall& call, void (*start)(void*), protocol::Slot* slot) {
    ChildFrame* frame = make_child_frame(call, call.get<std::uintptr_t>(1), call.words[1], slot);
    return hcasim_raw_clone(call.words[0], frame, call.words[2], call.words[3], call.words[4], start);
}

// The child runs on the program's stack, where it overwrites the frames of a trap. They are kept elsewhere
// meanwhile.
long clone_on_same_stack(const Syscall& call, void (*start)(void*)) {
    constexpr std::uintptr_t half = 64 << 10;
    constexpr std::uintptr_t own_frame = 1024;
    const long room =
        raw(SYS_mmap, nullptr, 2 * half, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (failed(room)) {
        return room;
    }
    const greg_t stack = static_cast<const ucontext_t*>(call.context)->uc_mcontext.gregs[REG_RSP];
    const auto distance = static_cast<std::uintptr_t>(stack - to_word(__builtin_frame_address(0)));
    const bool shares_stack = distance + own_frame < half;
    const long pid = hcasim_raw_vfork(call.words[0], make_child_frame(call, room + 2 * half, stack, nullptr),
                                      reinterpret_cast<void*>(room), shares_stack ? stack : 0, start);
    raw(SYS_munmap, room, 2 * half);
    return pid;
}

void start_thread(void* frame) {
    thread.exit_word = static_cast<ChildFrame*>(frame)->exit_word;
    thread.is_in_trap = true;
    preload::begin_thread(*static_cast<ChildFrame*>(frame)->slot);
    leave_trap();
    counting::enter_on_return(frame);
}

long spawn_thread(const Syscall& call) {
    protocol::Slot* slot = claim_slot();
    if (slot == nullptr) {
        return -EAGAIN;
    }
    const long tid = clone_on_new_stack(call, start_thread, slot);
    if (failed(tid)) {
        slot->turn.store(protocol::Turn::unused);
    } else {
        ask(Call::thread_spawned, {slot_index(*slot), tid});
    }
    return tid;
}

// The parent stands still until the child calls exec, and the child's calls until then take no time.
long spawn_borrower(const Syscall& call) {
    thread.lent_to_child = true;
    const auto start = [](void*) { trap_system_calls(); };
    const long pid =
        call.words[1] == 0 ? clone_on_same_stack(call, start) : clone_on_new_stack(call, start, nullptr);
    // A child that gave up before exec has cleared the mark.
    const bool has_exec = thread.lent_to_child;
    thread.lent_to_child = false;
    if (!failed(pid)) {
        ask(Call::process_spawned, {pid, has_exec ? 1 : 0});
    }
    return pid;
}

void start_copy(void* frame) {
    thread.depth = 0;
    thread.is_in_trap = false;
    thread.guarded_frame = nullptr;
    thread.is_counted = false;
    join_after_fork();
    counting::enter_on_return(frame);
}

long spawn_copy(const Syscall& call) {
    const long pid = call.words[1] == 0 ? call.run() : clone_on_new_stack(call, start_copy, nullptr);
    if (pid == 0) {
        join_after_fork();
    } else if (!failed(pid)) {
        ask(Call::process_spawned, {pid, 0});
    }
    return pid;
}

}  // namespace

long spawn(const Syscall& call) {
    constexpr long shares_memory = CLONE_VM | CLONE_VFORK;
    const long plain_flags = call.number == SYS_vfork ? shares_memory | SIGCHLD : SIGCHLD;
    const Syscall clone = call.number == SYS_clone ? call : Syscall{SYS_clone, {plain_flags}, call.context};
    if (clone.words[1] == 0 && (clone.words[0] & CLONE_VM) != 0 &&
        (clone.words[0] & ~CSIGNAL) != shares_memory) {
        return -EINVAL;
    }
    const long flags = clone.words[0];
    const bool is_thread = (flags & CLONE_THREAD) != 0 && (flags & CLONE_SETTLS) != 0;
    if ((flags & shares_memory) == CLONE_VM && !is_thread) {
        thread.has_unseen_child = true;
        const auto drop_counter_traps = [](void*) { trap_counter_reads(false); };
        return clone_on_new_stack(clone, drop_counter_traps, nullptr);
    }

    const Hook hook;
    made_progress();
    now() += settings().costs.system_call;
    if (is_thread) {
        return spawn_thread(clone);
    }
    ++process.block->spawns_in_flight;
    const long pid = (flags & CLONE_VM) != 0 ? spawn_borrower(clone) : spawn_copy(clone);
    if (pid != 0) {
        --process.block->spawns_in_flight;
    }
    return pid;
}

}  // namespace hcasim::preload::machine
