// Parks loops that spin on memory and make no call. A signal interrupts the thread. What the interpreter
// cannot follow is stepped with the trap flag: if its state comes round again unchanged, it is taken for a
// spin.
#include <algorithm>
#include <utility>

#include "host/preload/machine.h"
#include "host/preload/spin.h"
#include "host/preload/thread.h"
#include "host/preload/x86_64/arithmetic.h"
#include "host/preload/x86_64/image.h"
#include "host/preload/x86_64/instructions.h"
#include "host/preload/x86_64/plain_spin.h"
#include "host/preload/x86_64/spin_alert.h"
#include "host/preload/x86_64/state_hash.h"
#include "host/preload/x86_64/traps.h"

namespace hcasim::preload::machine {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longest_lap = 160;
// A counter in memory shows only in the flags, whose parity cannot stay the same for three laps.
constexpr int laps_as_proof = 3;
constexpr long shortest_real_rest_ns = 100'000;
constexpr long longest_rest_ns = 20'000'000;

enum class Phase { idle, first_lap, proving, woken };

struct SpinProbe {
    Phase phase = Phase::idle;
    std::array<std::uint64_t, longest_lap> lap{};  // the registers at each step
    std::size_t lap_length = 0;
    std::size_t step = 0;
    // A loop may take a lock to look, and must not be parked with it: it parks where it likeliest takes one.
    std::size_t parking_step = 0;
    int parking_merit = 0;
    int laps = 0;
    std::uint64_t stack = 0;
    Time patience{};
    bool ran_out_of_patience = false;
    bool distrusts_addresses = false;  // a store once reached its word unnoticed, as through a second mapping
    greg_t proven_low = 0;             // the code of the loop that was last proven to spin
    greg_t proven_high = 0;
    greg_t low = 0;
    greg_t high = 0;

    greg_t stepped_to = 0;
    // Stepping is slow, and must not pass for the program's own computing.
    std::int64_t stepping_since_ns = 0;
    std::int64_t spent_stepping_ns = 0;
    // Each failure within one silence buys the thread twice as long a rest from stepping.
    std::uint64_t silence = 0;
    std::int64_t rest_ns = 0;
    std::int64_t rest_ends_ns = 0;
};

thread_local SpinProbe probe;

std::uint64_t hash_of_registers(const ucontext_t& context) {
    const mcontext_t& state = context.uc_mcontext;
    std::uint64_t hash = mix(state.gregs[REG_EFL] & flag::arithmetic, state.gregs, REG_RIP + 1);
    hash = mix(hash, state.fpregs->_st, sizeof state.fpregs->_st / 8);
    return mix(hash, state.fpregs->_xmm, sizeof state.fpregs->_xmm / 8);
}

// Unoptimised loops keep their counters next to the stack pointer.
std::uint64_t hash_of_stack(const ucontext_t& context) {
    const greg_t pointer = context.uc_mcontext.gregs[REG_RSP] & ~greg_t{7};
    const greg_t end = std::min(pointer + 256, (pointer | 4095) + 1);
    return mix(0, reinterpret_cast<const void*>(pointer - 128), (end - pointer + 128) / 8);
}

bool is_in_our_code(const ucontext_t& context) {
    return thread.depth > 0 || is_own_code(context.uc_mcontext.gregs[REG_RIP]);
}

void begin_stepping(ucontext_t& context) {
    probe.stepping_since_ns = real_cpu_ns();
    if (const std::uint64_t hooks = thread.slot->hooks.load(); std::exchange(probe.silence, hooks) != hooks) {
        probe.rest_ns = 0;
    } else if (probe.rest_ns > shortest_real_rest_ns && probe.stepping_since_ns < probe.rest_ends_ns) {
        probe.phase = Phase::idle;
        return;
    }
    probe.phase = Phase::first_lap;
    probe.lap[0] = hash_of_registers(context);
    probe.step = probe.parking_step = 0;
    probe.parking_merit = likeness_to_locking(context);
    probe.stepped_to = probe.low = probe.high = context.uc_mcontext.gregs[REG_RIP];
    context.uc_mcontext.gregs[REG_EFL] |= trap_flag;
}

void note_stepping_time() {
    const std::int64_t began_ns = std::exchange(probe.stepping_since_ns, real_cpu_ns());
    probe.spent_stepping_ns += probe.stepping_since_ns - began_ns;
    thread.measuring_gap = false;
}

void park_spinner(bool is_new_spin, const PlainSpin::Words& words) {
    const Hook hook;
    if (is_new_spin) {
        note_spin_began();
        made_progress();
    }
    // The bound is for a store that we cannot see coming, as from a process outside the run.
    probe.patience = is_new_spin ? Time{1ms} : std::min<Time>(probe.patience * 2, 1s);
    protocol::Request request;
    request.call = protocol::Call::wait;
    request.wakers = protocol::wake_on_memory;
    request.until = now() + probe.patience;
    request.arguments = probe.distrusts_addresses ? request.arguments : words;
    note_parked(true);
    ask(request);
    note_parked(false);
    probe.ran_out_of_patience = now() >= request.until;
}

void leave_spin() {
    thread.progressed = true;
    probe.distrusts_addresses = probe.distrusts_addresses || probe.ran_out_of_patience;
    note_spin_ended();
}

// Returns whether there was one.
bool sit_out_plain_spin(ucontext_t& context) {
    PlainSpin spin(context);
    if (!spin.find()) {
        return false;
    }
    thread.measuring_gap = false;
    park_spinner(true, spin.words());
    while (on_simulated_time() && !process.counts && spin.goes_on()) {
        park_spinner(false, spin.words());
    }
    leave_spin();
    return true;
}

void park_stepped_spinner() {
    note_stepping_time();
    probe.proven_low = probe.low;
    probe.proven_high = probe.high;
    park_spinner(std::exchange(probe.phase, Phase::woken) != Phase::woken, {});
    probe.stepping_since_ns = real_cpu_ns();
}

bool extend_first_lap(const ucontext_t& context, std::uint64_t registers) {
    if (probe.step == longest_lap) {
        return false;
    }
    probe.lap[probe.step] = registers;
    probe.low = std::min(probe.low, context.uc_mcontext.gregs[REG_RIP]);
    probe.high = std::max(probe.high, context.uc_mcontext.gregs[REG_RIP]);
    if (const int merit = likeness_to_locking(context); merit > probe.parking_merit) {
        probe.parking_merit = merit;
        probe.parking_step = probe.step;
    }
    return true;
}

// Returns whether the loop still looks like a spin.
bool follow_step(const ucontext_t& context) {
    const std::uint64_t registers = hash_of_registers(context);
    ++probe.step;
    probe.stepped_to = context.uc_mcontext.gregs[REG_RIP];
    if (probe.phase == Phase::first_lap) {
        if (registers != probe.lap[0]) {
            return extend_first_lap(context, registers);
        }
        probe.phase = Phase::proving;
        probe.lap_length = probe.step;
        // Not sooner: in a loop with calls, the signal frames of the first lap have changed the dead stack.
        probe.stack = hash_of_stack(context);
        probe.laps = probe.low == probe.proven_low && probe.high == probe.proven_high ? laps_as_proof : 0;
    }
    probe.step %= probe.lap_length;
    if (registers != probe.lap[probe.step]) {
        return false;
    }
    if (probe.step == 0 && probe.phase == Phase::proving) {
        ++probe.laps;
        if (hash_of_stack(context) != probe.stack) {
            return false;
        }
    }
    if (probe.step == probe.parking_step && probe.laps >= laps_as_proof) {
        park_stepped_spinner();
    }
    return true;
}

void stand_still_while_held() {
    const std::uint32_t ticket = thread.slot != nullptr ? thread.slot->hold.load() : 0;
    if (ticket % 2 != 0) {
        thread.slot->held = ticket;
        while (thread.slot->hold == ticket) {
            raw(SYS_sched_yield);
        }
    }
}

void look_for_spin(const siginfo_t& info, ucontext_t& context) {
    if (thread.slot == nullptr || thread.lent_to_child || !on_simulated_time()) {
        return;
    }
    const bool is_ours = is_in_our_code(context);
    if (info.si_code != SI_TIMER && (probe.phase == Phase::idle || !is_ours)) {
        thread.slot->probed_place.store(context.uc_mcontext.gregs[REG_RIP]);
        thread.slot->probed_state.store(is_ours ? 0 : hash_of_registers(context) ^ hash_of_stack(context));
        thread.slot->probed_cpu_ns.store(real_cpu_ns() - probe.spent_stepping_ns);
    }
    if (!is_ours) {
        if (!sit_out_plain_spin(context)) {
            begin_stepping(context);
        }
    } else if (probe.phase == Phase::idle && thread.slot->turn.load() == protocol::Turn::thread) {
        probe_later();
    }
}

}  // namespace

void stop_stepping(ucontext_t& context) {
    if (probe.phase == Phase::idle) {
        return;
    }
    context.uc_mcontext.gregs[REG_EFL] &= ~trap_flag;
    const bool has_left_loop = probe.phase == Phase::woken;
    probe.phase = Phase::idle;
    note_stepping_time();
    probe.rest_ns = std::clamp(probe.rest_ns * 2, first_probe_delay_ns, longest_rest_ns);
    probe.rest_ends_ns = probe.stepping_since_ns + probe.rest_ns;
    if (has_left_loop) {
        leave_spin();
    } else {
        probe_later();
    }
}

void expect_spin() {
    if (probe.phase == Phase::idle && !thread.lent_to_child && on_simulated_time()) {
        hcasim_breakpoint();
    }
}

bool is_probe(const siginfo_t& info) {
    return info.si_code <= 0 && info.si_value.sival_int == protocol::probe_signal_value;
}

bool handle_probe(const siginfo_t& info, ucontext_t& context) {
    stand_still_while_held();
    if (info.si_code == SI_KERNEL &&
        context.uc_mcontext.gregs[REG_RIP] == to_word(&hcasim_after_breakpoint)) {
        if (!sit_out_plain_spin(context)) {
            note_spin_missing();
        }
        return true;
    }
    if (!is_probe(info) && info.si_code != TRAP_TRACE) {
        return false;
    }
    greg_t* registers = context.uc_mcontext.gregs;
    if (!is_probe(info) || (registers[REG_EFL] & trap_flag) != 0) {
        // A probe that is pending swallows the signal of a step, and then stands for it.
        const bool has_stepped = !is_probe(info) || registers[REG_RIP] != probe.stepped_to;
        if (has_stepped && (probe.phase == Phase::idle || thread.depth > 0 || !follow_step(context))) {
            stop_stepping(context);
            registers[REG_EFL] &= ~trap_flag;
        }
        return true;
    }
    look_for_spin(info, context);
    return true;
}

void forget_probe() {
    probe = {};
    forget_probe_timer();
}

}  // namespace hcasim::preload::machine
