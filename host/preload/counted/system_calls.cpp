#include "host/preload/counted/system_calls.h"

#include <sys/mman.h>

#include <algorithm>

#include "host/preload/cache/mappings.h"
#include "host/preload/counted/counted_thread.h"
#include "host/preload/counted/interruptions.h"
#include "host/preload/counting.h"
#include "host/preload/dispatch.h"
#include "host/preload/signals.h"
#include "host/preload/thread.h"
#include "host/preload/x86_64/traps.h"

namespace hcasim::preload {
namespace {

void note_changed_range(std::uint64_t begin, std::uint64_t size, bool is_rewritten = false) {
    constexpr std::uint64_t page_size = 4096;
    const std::uint64_t end = begin + (size + page_size - 1) / page_size * page_size;
    if (outdate_mappings(begin, end)) {
        code_cache.discard_within(begin, end, is_rewritten);
    }
}

// A child on a new stack starts from a signal's context.
long spawn_from(const ProgramFrame& frame, Syscall call) {
    constexpr greg_t user_segments = 0x002b'0000'0000'0033;
    alignas(16) _libc_fpstate vectors{};
    asm volatile("fxsave %0" : "+m"(vectors));
    std::copy(frame.xmm.begin(), frame.xmm.end(), vectors._xmm);
    ucontext_t context{};
    std::copy(frame.registers.begin(), frame.registers.end(), context.uc_mcontext.gregs);
    context.uc_mcontext.gregs[REG_CSGSFS] = user_segments;
    context.uc_mcontext.fpregs = &vectors;
    mask_in(&context) = blocked_by_program();
    call.context = &context;
    return dispatch_once(call);
}

}  // namespace

void counting::before_system_call(const Syscall& call) {
    before_verb();
    const auto address = call.get<std::uint64_t>(0);
    switch (call.number) {
        case SYS_mmap:
            note_changed_range(address, (call.words[3] & MAP_FIXED) != 0 ? call.words[1] : 0);
            break;
        case SYS_mremap:
            note_changed_range(call.words[4], (call.words[3] & MREMAP_FIXED) != 0 ? call.words[2] : 0);
            [[fallthrough]];
        case SYS_munmap:
            note_changed_range(address, call.words[1]);
            break;
        case SYS_mprotect:
        case SYS_pkey_mprotect:
            note_changed_range(address, call.words[1], true);
            break;
        case SYS_shmdt:
            note_changed_range(address, 1);
            break;
        case SYS_brk:
            if (const auto end = static_cast<std::uint64_t>(raw(SYS_brk, 0)); address != 0 && address < end) {
                note_changed_range(address, end - address);
            }
            break;
        default:
            break;
    }
}

void make_counted_call(ProgramFrame& frame) {
    auto& registers = frame.registers;
    if (registers[REG_RAX] == SYS_rt_sigreturn) {
        return_from_handler(frame);
    }
    const Syscall call{registers[REG_RAX],
                       {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX], registers[REG_R10],
                        registers[REG_R8], registers[REG_R9]}};
    // A handler that is due must run before the call can wait.
    long result = restart_call;
    if (thread.deferred_signals == 0) {
        const bool spawns = call.number == SYS_clone || call.number == SYS_clone3 ||
                            call.number == SYS_fork || call.number == SYS_vfork;
        note_system_call(call);
        result = spawns ? spawn_from(frame, call) : dispatch_once(call);
    }
    if (result == restart_call) {
        registers[REG_RIP] -= machine::system_call_length;
        return;
    }
    registers[REG_RAX] = result;
    registers[REG_RCX] = registers[REG_RIP];
    registers[REG_R11] = registers[REG_EFL];
}

}  // namespace hcasim::preload
