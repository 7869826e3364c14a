// Finds loops that spin on memory and make no call. A timer interrupts the thread, which then steps itself
// with the trap flag: if its state comes round again unchanged, only a store from elsewhere can end the loop.
#include <algorithm>
#include <ctime>
#include <utility>

#include "preload/machine.h"
#include "preload/spin.h"
#include "preload/thread.h"
#include "preload/x86_64/instructions.h"
#include "preload/x86_64/traps.h"

// The linker's names for the ends of this library's code.
extern "C" const char __ehdr_start[], __etext[];  // NOLINT
asm(".hidden __ehdr_start, __etext");

namespace hcasim::preload::machine {
namespace {

using namespace std::chrono_literals;

constexpr greg_t trap_flag = 0x100;
constexpr std::size_t longest_lap = 160;
// A counter in memory shows only in the flags, whose parity cannot stay the same for three laps.
constexpr int laps_as_proof = 3;
constexpr long first_delay_ns = 8'000;
constexpr long longest_delay_ns = 500'000;
constexpr long shortest_real_rest_ns = 100'000;
constexpr long longest_rest_ns = 20'000'000;
// A thread that has spun arms its own timer for so many turns. Otherwise the simulator's watchdog probes it.
constexpr int turns_on_alert = 100;

enum class Phase { idle, first_lap, proving, woken };

// The words that a loop reads. Knowing them spares waking it for each packet of a long message.
class WatchedWords {
public:
    void note_instruction(const ucontext_t& context) {
        if (pending_.kind == MemoryOperand::Kind::after_next_instruction) {
            add(pending_.address + context.uc_mcontext.gregs[REG_RIP]);
        }
        pending_ = memory_operand_of(context);
        is_complete_ = is_complete_ && pending_.kind != MemoryOperand::Kind::unknown;
        if (pending_.kind == MemoryOperand::Kind::absolute) {
            add(pending_.address);
        }
    }

    // All zero, which means any word, if they are not all known.
    std::array<std::int64_t, 4> addresses() const {
        return is_complete_ ? addresses_ : decltype(addresses_){};
    }

private:
    void add(std::uint64_t address) {
        auto* place = std::find_if(addresses_.begin(), addresses_.end(),
                                   [&](std::uint64_t known) { return known == 0 || known == address; });
        if (place == addresses_.end()) {
            is_complete_ = false;
        } else {
            *place = static_cast<std::int64_t>(address);
        }
    }

    std::array<std::int64_t, 4> addresses_{};
    MemoryOperand pending_;
    bool is_complete_ = true;
};

struct Probe {
    Phase phase = Phase::idle;
    std::array<std::uint64_t, longest_lap> lap{};  // the registers at each step
    std::size_t lap_length = 0;
    std::size_t step = 0;
    // A loop may take a lock to look, and must not be parked with it: it parks where it likeliest takes one.
    std::size_t parking_step = 0;
    int parking_merit = 0;
    WatchedWords watched;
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

    int timer = -1;
    int alert_turns = 0;
    long delay_ns = 0;
};

thread_local Probe probe;

std::uint64_t mix(std::uint64_t hash, const void* bytes, std::size_t words) {
    for (std::size_t i = 0; i < words; ++i) {
        std::uint64_t word = 0;
        __builtin_memcpy(&word, static_cast<const char*>(bytes) + i * sizeof word, sizeof word);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 29;
    }
    return hash;
}

std::uint64_t hash_of_registers(const ucontext_t& context) {
    constexpr greg_t arithmetic_flags = 0x8d5;
    const mcontext_t& state = context.uc_mcontext;
    std::uint64_t hash = mix(state.gregs[REG_EFL] & arithmetic_flags, state.gregs, REG_RIP + 1);
    hash = mix(hash, state.fpregs->_st, sizeof state.fpregs->_st / 8);
    return mix(hash, state.fpregs->_xmm, sizeof state.fpregs->_xmm / 8);
}

// Unoptimised loops keep their counters next to the stack pointer.
std::uint64_t hash_of_stack(const ucontext_t& context) {
    const greg_t pointer = context.uc_mcontext.gregs[REG_RSP] & ~greg_t{7};
    const greg_t end = std::min(pointer + 256, (pointer | 4095) + 1);
    return mix(0, reinterpret_cast<const void*>(pointer - 128), (end - pointer + 128) / 8);
}

void arm(long delay_ns) {
    if (probe.timer < 0) {
        sigevent event{};
        event.sigev_notify = SIGEV_THREAD_ID;
        event.sigev_signo = SIGTRAP;
        event.sigev_value.sival_int = protocol::probe_signal_value;
        event._sigev_un._tid = static_cast<pid_t>(raw(SYS_gettid));
        raw(SYS_timer_create, CLOCK_MONOTONIC, &event, &probe.timer);
    }
    probe.delay_ns = delay_ns;
    const itimerspec once{{}, {0, delay_ns}};
    raw(SYS_timer_settime, probe.timer, 0, &once, nullptr);
}

void back_off() {
    if (probe.alert_turns > 0 && probe.delay_ns < longest_delay_ns) {
        arm(std::max(probe.delay_ns * 2, first_delay_ns));
    }
}

bool is_in_our_code(const ucontext_t& context) {
    const auto* place = reinterpret_cast<const char*>(context.uc_mcontext.gregs[REG_RIP]);
    return thread.depth > 0 || (place >= __ehdr_start && place < __etext);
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
    probe.stack = hash_of_stack(context);
    probe.step = probe.parking_step = 0;
    probe.parking_merit = likeness_to_locking(context);
    probe.watched = {};
    probe.watched.note_instruction(context);
    probe.stepped_to = probe.low = probe.high = context.uc_mcontext.gregs[REG_RIP];
    context.uc_mcontext.gregs[REG_EFL] |= trap_flag;
}

void note_stepping_time() {
    const std::int64_t began_ns = std::exchange(probe.stepping_since_ns, real_cpu_ns());
    probe.spent_stepping_ns += probe.stepping_since_ns - began_ns;
    note_overhead(probe.stepping_since_ns - began_ns);
}

void park_spinner() {
    const bool is_new_spin = probe.phase != Phase::woken;
    note_stepping_time();
    const Hook hook;
    if (is_new_spin) {
        made_progress();
    }
    probe.phase = Phase::woken;
    probe.proven_low = probe.low;
    probe.proven_high = probe.high;
    probe.alert_turns = turns_on_alert;
    // The bound is for a store that we cannot see coming, as from a process outside the run.
    probe.patience = is_new_spin ? Time{1ms} : std::min<Time>(probe.patience * 2, 1s);
    protocol::Request request;
    request.call = protocol::Call::wait;
    request.wakers = protocol::wake_on_memory;
    request.until = now() + probe.patience;
    request.arguments = probe.distrusts_addresses ? request.arguments : probe.watched.addresses();
    ask(request);
    probe.ran_out_of_patience = now() >= request.until;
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
        probe.watched.note_instruction(context);
        if (registers != probe.lap[0]) {
            return extend_first_lap(context, registers);
        }
        probe.phase = Phase::proving;
        probe.lap_length = probe.step;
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
        park_spinner();
    }
    return true;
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
    probe.rest_ns = std::clamp(probe.rest_ns * 2, first_delay_ns, longest_rest_ns);
    probe.rest_ends_ns = probe.stepping_since_ns + probe.rest_ns;
    if (has_left_loop) {
        thread.progressed = true;
        probe.distrusts_addresses = probe.distrusts_addresses || probe.ran_out_of_patience;
        arm(first_delay_ns);
    } else {
        back_off();
    }
}

bool handle_probe(const siginfo_t& info, ucontext_t& context) {
    const bool is_probe = info.si_code <= 0 && info.si_value.sival_int == protocol::probe_signal_value;
    if (!is_probe && info.si_code != TRAP_TRACE) {
        return false;
    }
    greg_t* registers = context.uc_mcontext.gregs;
    if (!is_probe || (registers[REG_EFL] & trap_flag) != 0) {
        // A probe that is pending swallows the signal of a step, and then stands for it.
        const bool has_stepped = !is_probe || registers[REG_RIP] != probe.stepped_to;
        if (has_stepped && (probe.phase == Phase::idle || thread.depth > 0 || !follow_step(context))) {
            stop_stepping(context);
            registers[REG_EFL] &= ~trap_flag;
        }
        return true;
    }
    if (thread.slot == nullptr || thread.lent_to_child || !on_simulated_time()) {
        return true;
    }
    const bool is_ours = is_in_our_code(context);
    if (info.si_code != SI_TIMER && (probe.phase == Phase::idle || !is_ours)) {
        thread.slot->probed_place.store(registers[REG_RIP]);
        thread.slot->probed_state.store(is_ours ? 0 : hash_of_registers(context) ^ hash_of_stack(context));
        thread.slot->probed_cpu_ns.store(real_cpu_ns() - probe.spent_stepping_ns);
    }
    if (!is_ours) {
        begin_stepping(context);
    } else if (probe.phase == Phase::idle && thread.slot->turn.load() == protocol::Turn::thread) {
        back_off();
    }
    return true;
}

void resumed() {
    if (probe.alert_turns > 0 && probe.phase != Phase::woken) {
        --probe.alert_turns;
        arm(first_delay_ns);
    }
}

void forget_probe_timer() {
    probe = {};
}

void delete_probe_timer() {
    if (probe.timer >= 0) {
        raw(SYS_timer_delete, probe.timer);
    }
    forget_probe_timer();
}

}  // namespace hcasim::preload::machine
