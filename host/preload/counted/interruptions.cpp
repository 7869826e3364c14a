#include "host/preload/counted/interruptions.h"

#include <algorithm>
#include <utility>

#include "host/preload/counted/counted_thread.h"
#include "host/preload/counted/seclusion.h"
#include "host/preload/counting.h"
#include "host/preload/signals.h"
#include "host/preload/thread.h"
#include "host/preload/x86_64/direct_stores.h"
#include "host/preload/x86_64/image.h"
#include "host/preload/x86_64/instructions.h"
#include "host/preload/x86_64/spin_alert.h"
#include "host/preload/x86_64/traps.h"

namespace hcasim::preload {
namespace {

using machine::trap_flag;

thread_local greg_t stepping_over = 0;

greg_t* registers_in(void* context) {
    return static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
}

bool is_ours(greg_t address) {
    return machine::is_own_code(address) || code_cache.space().holds(address);
}

// Not while a call that came out of the cache is still under way, as it is using the thread's own stack.
bool may_enter(void* context) {
    const auto stack = static_cast<std::uint64_t>(registers_in(context)[REG_RSP]);
    const stack_t& signal_stack = static_cast<ucontext_t*>(context)->uc_stack;
    const bool is_nested =
        (counted_thread != nullptr && stack - address_of(counted_thread) < sizeof *counted_thread) ||
        (thread.runs_native_handler && stack - address_of(signal_stack.ss_sp) < signal_stack.ss_size);
    return process.counts && !thread.is_counted && thread.depth == 0 && thread.slot != nullptr &&
           !thread.lent_to_child && !is_nested;
}

bool become_counted() {
    if (!equip_thread()) {
        stop_counting(protocol::Doubt::no_room_for_copies);
        return false;
    }
    machine::delete_probe_timer();
    machine::forget_probe();
    thread.is_counted = true;
    thread.runs_native_handler = false;
    thread.measuring_gap = false;
    thread.slot->activity = protocol::ThreadActivity::counted;
    return true;
}

void aim_entry(CodePlace place, bool is_paid = false) {
    thread_words.target = place.address;
    counted_thread->entry_tariff = place.tariff;
    counted_thread->is_entry_paid = is_paid;
}

void return_into_cache(void* context, Tariff tariff = Tariff::counted, bool is_paid = false) {
    greg_t& place = registers_in(context)[REG_RIP];
    aim_entry({static_cast<std::uint64_t>(place), tariff}, is_paid);
    place = to_word(code_cache.space().entrance());
}

std::optional<Tariff> undo_copying(void* context) {
    greg_t* registers = registers_in(context);
    const std::optional<Whereabouts> found = code_cache.locate(registers[REG_RIP]);
    if (!found) {
        return std::nullopt;
    }
    registers[REG_RIP] = static_cast<greg_t>(found->place.address);
    if (found->borrowed != Register::none) {
        registers[machine::register_index(static_cast<unsigned>(found->borrowed))] =
            static_cast<greg_t>(thread_words.borrowed);
    }
    return found->place.tariff;
}

void follow_step(void* context) {
    greg_t* registers = registers_in(context);
    const bool has_yet_to_run = registers[REG_RIP] == stepping_over;
    stepping_over = has_yet_to_run ? 0 : stepping_over;
    if (thread.is_counted || thread.depth > 0 || (!has_yet_to_run && !is_ours(registers[REG_RIP]))) {
        registers[REG_EFL] &= ~trap_flag;
        counting::enter_on_return(context);
    }
}

// The access is made again once the thread has caught up. If the fault was the program's own, it comes again.
void break_seclusion(void* context) {
    if (const std::optional<Tariff> tariff = undo_copying(context)) {
        return_into_cache(context, *tariff, true);
    } else {
        unlock_regions();
    }
}

}  // namespace

void counting::seek_cache() {
    hcasim_set_trap_flag();
}

void counting::enter_on_return(void* context) {
    if (!may_enter(context)) {
        return;
    }
    greg_t* registers = registers_in(context);
    if (is_ours(registers[REG_RIP])) {
        registers[REG_EFL] |= trap_flag;
    } else if (become_counted()) {
        registers[REG_EFL] &= ~trap_flag;
        return_into_cache(context);
    }
}

void step_natively(ProgramFrame& frame) {
    stepping_over = frame.registers[REG_RIP];
    frame.registers[REG_EFL] |= trap_flag;
}

void counting::redo_from_runtime(void* context) {
    if (const std::optional<Tariff> tariff = undo_copying(context)) {
        return_into_cache(context, *tariff, true);
    }
}

bool counting::absorb_signal(int signal, const siginfo_t& info, void* context) {
    if (direct_stores::absorb_signal(signal, info, context)) {
        return true;
    }
    if (!process.counts && !thread.is_counted) {
        return false;
    }
    if (signal == SIGTRAP && info.si_code == TRAP_TRACE) {
        follow_step(context);
    } else if (signal == SIGTRAP && machine::is_probe(info)) {
        enter_on_return(context);
    } else if (signal == SIGSEGV && info.si_code == SEGV_ACCERR && has_locked_regions()) {
        break_seclusion(context);
    } else {
        return false;
    }
    return true;
}

bool counting::show_program(bool is_fault, siginfo_t& info, void* context) {
    greg_t* registers = registers_in(context);
    if (!thread.is_counted) {
        if (!may_enter(context) || is_ours(registers[REG_RIP])) {
            return false;
        }
        registers[REG_EFL] &= ~trap_flag;
        return become_counted();
    }
    if (thread.lent_to_child) {
        return false;
    }
    if (registers[REG_RIP] == to_word(&hcasim_after_bare_syscall)) {
        std::copy(counted_thread->frame.registers.begin(), counted_thread->frame.registers.end(), registers);
        mask_in(context) = std::exchange(thread.mask_after_handler, {}).value_or(mask_in(context));
        return true;
    }
    const bool names_instruction = to_word(info.si_addr) == registers[REG_RIP];
    if (!is_fault || !undo_copying(context)) {
        return false;
    }
    if (names_instruction) {
        info.si_addr = reinterpret_cast<void*>(registers[REG_RIP]);
    }
    return true;
}

void counting::run_handler(std::uintptr_t handler, int signal, siginfo_t* info, void* context) {
    aim_entry({handler});
    hcasim_begin_handler(signal, info, context, code_cache.space().entrance());
}

void deliver_signals(const ProgramFrame& frame) {
    const std::uint64_t signals = take_deferred_signals();
    hcasim_unblock_in_program(frame, signals);
    if (const std::optional<std::uint64_t> mask = std::exchange(thread.mask_after_handler, {})) {
        block_for_program(*mask);
    }
}

void return_from_handler(const ProgramFrame& frame) {
    void* context = reinterpret_cast<void*>(frame.registers[REG_RSP]);
    // They stay pending, and come again if the mask that is restored lets them.
    take_deferred_signals();
    return_into_cache(context);
    hcasim_end_handler(context);
}

}  // namespace hcasim::preload
