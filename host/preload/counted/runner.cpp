// Serves a thread that has left the cache, and finds the code with which it goes on.
#include <utility>

#include "host/preload/activity.h"
#include "host/preload/cache/mappings.h"
#include "host/preload/clocks.h"
#include "host/preload/counted/counted_thread.h"
#include "host/preload/counted/interruptions.h"
#include "host/preload/counted/own_code.h"
#include "host/preload/counted/pace.h"
#include "host/preload/counted/parking.h"
#include "host/preload/counted/seclusion.h"
#include "host/preload/counted/system_calls.h"
#include "host/preload/counted/waits.h"
#include "host/preload/counting.h"
#include "host/preload/replace.h"
#include "host/preload/x86_64/direct_stores.h"
#include "host/preload/x86_64/image.h"
#include "host/preload/x86_64/traps.h"

namespace hcasim::preload {
namespace {

// A compiler that works as the program runs, such as a JVM's, soon gets here.
constexpr std::uint64_t most_rewrites = 2000;

// The address is in the frame.
struct NextStep {
    Tariff tariff = Tariff::counted;
    bool is_charged = false;
    bool may_be_call = true;
};

CodePlace place_of(const ProgramFrame& frame, const NextStep& next) {
    return {static_cast<std::uint64_t>(frame.registers[REG_RIP]), next.tariff};
}

// Null if the thread must run there natively.
CopiedBlock* block_for(CodePlace place, bool may_be_call) {
    if (machine::is_own_code(place.address)) {
        if (const std::uint64_t behind = function_behind(place.address); behind != 0) {
            place.address = behind;
        } else {
            return may_be_call && starts_own_function(place.address) ? code_cache.gate_to(place) : nullptr;
        }
    }
    const bool is_watched = counted_thread->laps.is_following();
    if (CopiedBlock* known = code_cache.find(place, is_watched)) {
        return known;
    }
    // The memory map must not be read while parts of it are locked.
    end_seclusion();
    return code_cache.copy_of(place, is_watched);
}

// Next time, the jump need not leave the cache.
void link(const BlockExit& exit, CodePlace place) {
    if (counted_thread->laps.is_following()) {
        return;
    }
    const std::uint64_t generation = code_cache.generation();
    const CopiedBlock* block = block_for(place, true);
    if (block == nullptr || generation != code_cache.generation()) {
        return;
    }
    if (exit.link != nullptr) {
        aim(exit.link, block->entry);
    } else if (exit.kind == BlockExit::Kind::indirect && exit.block == nullptr) {
        code_cache.add_landing(place, block->entry);
    }
}

thread_local void* next_function = nullptr;

// Each of them takes at most six words, and returns at most one.
void call_own_function(ProgramFrame& frame) {
    auto& registers = frame.registers;
    registers[REG_RAX] = reinterpret_cast<Function>(registers[REG_RIP])(
        registers[REG_RDI], registers[REG_RSI], registers[REG_RDX], registers[REG_RCX], registers[REG_R8],
        registers[REG_R9]);
    if (next_function != nullptr) {
        registers[REG_RIP] = to_word(std::exchange(next_function, nullptr));
        return;
    }
    registers[REG_RIP] = *reinterpret_cast<const greg_t*>(registers[REG_RSP]);
    registers[REG_RSP] += sizeof(greg_t);
}

void finish_repeated_string(const ProgramFrame& frame, const BlockExit& exit) {
    constexpr greg_t direction_flag = 0x400;
    const std::uint64_t bytes = (thread_words.borrowed_rcx - frame.registers[REG_RCX]) * exit.element_size;
    if (exit.place.tariff == Tariff::counted) {
        const protocol::InstructionCosts& costs = settings().costs.instructions;
        const auto cost_fs = static_cast<__int128_t>(bytes) * costs.byte + costs.string_call;
        now() += Time(static_cast<std::int64_t>(cost_fs / protocol::femtoseconds_in_picosecond));
    }
    if (!exit.block->is_watched || (frame.registers[REG_EFL] & direction_flag) != 0) {
        abandon_search();
        return;
    }
    const std::uint64_t* address = thread_words.addresses.data();
    for (const BlockAccess& access : exit.block->accesses) {
        counted_thread->laps.note_range(*address++, access.size == 0 ? bytes : 0, access, now());
    }
}

// Makes the frame the program's own again, and does all that needs the block, which may not outlive the turn.
NextStep take_exit(ProgramFrame& frame, const BlockExit& exit) {
    using Kind = BlockExit::Kind;
    auto& registers = frame.registers;
    registers[REG_RIP] = static_cast<greg_t>(exit.place.address);
    if (exit.kind == Kind::entry) {
        registers[REG_RIP] = static_cast<greg_t>(thread_words.target);
        end_seclusion();
        abandon_search();
        return {counted_thread->entry_tariff, counted_thread->is_entry_paid, false};
    }
    if (exit.kind == Kind::indirect) {
        registers[REG_RIP] = static_cast<greg_t>(thread_words.target);
        registers[REG_RAX] = static_cast<greg_t>(thread_words.borrowed);
        registers[REG_RCX] = static_cast<greg_t>(thread_words.borrowed_rcx);
    }
    const NextStep next{exit.place.tariff, exit.kind == Kind::spent || exit.kind == Kind::stale};
    if (exit.block != nullptr && exit.block->is_watched && !next.is_charged &&
        counted_thread->laps.is_following()) {
        counted_thread->laps.note_block(*exit.block, now());
    }
    if (exit.kind == Kind::branch || exit.kind == Kind::indirect) {
        link(exit, place_of(frame, next));
    } else if (exit.kind == Kind::stale) {
        code_cache.discard_rewritten(*exit.block);
    } else if (exit.kind == Kind::repeated_string) {
        finish_repeated_string(frame, exit);
    }
    return next;
}

void serve_call(ProgramFrame& frame, BlockExit::Kind kind) {
    using Kind = BlockExit::Kind;
    if (kind == Kind::unsupported) {
        stop_counting(protocol::Doubt::unknown_instruction);
    }
    if (kind != Kind::function && kind != Kind::system_call && kind != Kind::counter_read &&
        kind != Kind::counter_and_core_read) {
        return;
    }
    direct_stores::follow(true);
    keep_pace(true);
    thread.latest_call = {};
    if (kind == Kind::function) {
        call_own_function(frame);
    } else if (kind == Kind::system_call) {
        make_counted_call(frame);
    } else {
        machine::return_counter(frame.registers.data(), read_counter(), kind == Kind::counter_and_core_read);
    }
    note_call();
}

void run_natively(const ProgramFrame& frame) {
    end_seclusion();
    abandon_search();
    thread.is_counted = false;
    thread.slot->activity = protocol::ThreadActivity::program;
    thread_words.resume_at = frame.registers[REG_RIP];
}

void choose_code(ProgramFrame& frame, const NextStep& next) {
    if (frame.registers[REG_RIP] == to_word(&hcasim_sigaction_restorer)) {
        end_seclusion();
        return_from_handler(frame);
    }
    direct_stores::follow(!process.counts);
    renew_stretch();
    if (direct_stores::are_under_way()) {
        abandon_search();
    } else {
        keep_pace(false);
        look_for_wait(frame, next.tariff, next.is_charged);
    }
    if (thread.deferred_signals != 0 && !machine::is_own_code(frame.registers[REG_RIP])) {
        end_seclusion();
        deliver_signals(frame);
    }
    if (process.counts && code_cache.rewrites() > most_rewrites) {
        stop_counting(protocol::Doubt::rewrites_code);
    }
    const CopiedBlock* block = process.counts ? block_for(place_of(frame, next), next.may_be_call) : nullptr;
    if (block != nullptr) {
        renew_balance();
        thread_words.resume_at = address_of(next.is_charged ? block->body : block->entry);
        return;
    }
    if (process.counts && are_mappings_unknown()) {
        stop_counting(protocol::Doubt::no_memory_map);
    }
    run_natively(frame);
    if (process.counts) {
        step_natively(frame);
    }
}

}  // namespace

bool counting::go_on_in(void* function) {
    next_function = thread.is_counted ? function : nullptr;
    return thread.is_counted;
}

std::optional<counting::CallerFrame> counting::caller_frame() {
    if (!thread.is_counted) {
        return std::nullopt;
    }
    const auto& registers = counted_thread->frame.registers;
    return CallerFrame{reinterpret_cast<const std::uint64_t*>(registers[REG_RSP]),
                       static_cast<std::uint64_t>(registers[REG_RBP])};
}

void counting::before_exit() {
    if (thread.is_counted) {
        admit_owed_laps();
    }
}

void counting::end_thread() {
    release_equipment();
}

void counting::after_fork() {
    forget_parked_threads();
}

}  // namespace hcasim::preload

const void* hcasim_serve_exit(hcasim::preload::ProgramFrame& frame) {
    using namespace hcasim::preload;
    const BlockExit exit = code_cache.space().latest_exit();
    frame.registers[REG_RSP] = static_cast<greg_t>(thread_words.program_stack);
    if (exit.kind == BlockExit::Kind::spent && came_out_only_for_sample(exit.place.address)) {
        thread_words.resume_at = address_of(exit.block->body);
        return code_cache.space().resumption();
    }
    settle_balance();
    const NextStep next = take_exit(frame, exit);
    serve_call(frame, exit.kind);
    sample_if_due(frame.registers[REG_RIP], now());
    choose_code(frame, next);
    thread_words.program_stack = frame.registers[REG_RSP];
    return code_cache.space().resumption();
}
