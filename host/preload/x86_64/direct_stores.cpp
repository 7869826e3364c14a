#include "host/preload/x86_64/direct_stores.h"

#include <ucontext.h>

#include <array>
#include <cstring>
#include <utility>

#include "host/preload/counting.h"
#include "host/preload/data_path.h"
#include "host/preload/machine.h"
#include "host/preload/spin.h"
#include "host/preload/x86_64/image.h"
#include "host/preload/x86_64/traps.h"

namespace hcasim::preload::direct_stores {
namespace {

// If no more is stored for so long, a doorbell was not the start of a copy. A copy that has begun gets
// longer.
constexpr int quiet_blocks = 3;
constexpr int quiet_instructions = 24;
constexpr int patience_with_copy = 16;

struct OpenPage {
    RegisterPage* page = nullptr;
    bool is_stepping = false;
    int quiet_steps = 0;
    Time latest_step = never;
    // The register that is being written.
    StoredRegister stored{};
    std::uint32_t stored_bytes = 0;
    std::array<std::uint8_t, 8> start{};
    Time began{};
};
thread_local OpenPage open_page;

// It is charged from the moment of the store.
void pass_on(const std::uint8_t* bytes, std::uint32_t size) {
    const StoredRegister stored = std::exchange(open_page.stored, {});
    const Time since = now() - open_page.began;
    now() = open_page.began;
    {
        DataPathCall call(stored.descriptor(), DriverEvent::no_handle);
        call.pass_on(stored, bytes, size);
        // The simulator must find the WQEs before the thread makes any more of them valid.
        if (settings().has_owner_bits != 0 && !stored.arms_cq()) {
            flush_journal();
        }
        if (bytes == stored.bytes()) {
            stored.clear();
        }
        made_progress();
    }
    now() += since;
}

void pass_on_whole() {
    pass_on(open_page.stored.bytes(), open_page.stored.size());
}

void note_new_stores(Time stored_at) {
    OpenPage& open = open_page;
    // A second doorbell has taken the place of the first.
    if (open.stored && open.stored_bytes == open.start.size() && open.stored.has_first_word() &&
        __builtin_memcmp(open.start.data(), open.stored.bytes(), open.start.size()) != 0 &&
        !open.stored.arms_cq()) {
        pass_on(open.start.data(), open.start.size());
    }
    for (const protocol::PageRegister& place : *open.page->layout) {
        const StoredRegister stored(*open.page, place);
        const std::uint32_t count = stored.stored_bytes();
        const bool is_known = open.stored && open.stored.bytes() == stored.bytes();
        if (count == 0 || (is_known && count == open.stored_bytes)) {
            continue;
        }
        if (!is_known) {
            if (open.stored) {
                pass_on_whole();
            }
            open.stored = stored;
            open.began = std::min(stored_at, now());
        }
        open.stored_bytes = count;
        open.quiet_steps = 0;
        __builtin_memcpy(open.start.data(), stored.bytes(), open.start.size());
    }
}

// Returns whether the page is still open.
bool take_step(bool is_last) {
    OpenPage& open = open_page;
    const Hook hook;
    note_new_stores(std::exchange(open.latest_step, now()));
    const int patience = (open.is_stepping ? quiet_instructions : quiet_blocks) *
                         (open.stored_bytes > open.start.size() ? patience_with_copy : 1);
    if (!is_last && !(open.stored && open.stored.is_whole()) && open.quiet_steps++ < patience) {
        open.latest_step = now();
        return true;
    }
    if (open.stored) {
        pass_on_whole();
    }
    open = {};
    relock_register_pages();
    return false;
}

void step_in(ucontext_t& context, bool is_last) {
    greg_t* registers = context.uc_mcontext.gregs;
    if (!take_step(is_last || machine::is_own_code(registers[REG_RIP]))) {
        registers[REG_EFL] &= ~machine::trap_flag;
    }
}

bool open_on_fault(const siginfo_t& info, ucontext_t& context) {
    // Inside a verb, its wrapper finds the store.
    if (thread.depth > 0) {
        return unlock_register_page(info.si_addr) != nullptr;
    }
    if (open_page.page != nullptr && locks_register_pages()) {
        take_step(true);
    }
    open_page.page = unlock_register_page(info.si_addr);
    if (open_page.page == nullptr) {
        return false;
    }
    if (!thread.is_counted) {
        machine::stop_stepping(context);
        open_page.is_stepping = true;
        context.uc_mcontext.gregs[REG_EFL] |= machine::trap_flag;
    } else {
        counting::redo_from_runtime(&context);
    }
    return true;
}

}  // namespace

bool absorb_signal(int signal, const siginfo_t& info, void* context) {
    auto& interrupted = *static_cast<ucontext_t*>(context);
    if (open_page.is_stepping && thread.depth == 0) {
        if (signal == SIGTRAP && machine::is_probe(info)) {
            return true;
        }
        const bool is_step = signal == SIGTRAP && info.si_code == TRAP_TRACE;
        step_in(interrupted, !is_step);
        if (is_step) {
            return true;
        }
    }
    return signal == SIGSEGV && info.si_code == SEGV_ACCERR && open_on_fault(info, interrupted);
}

bool are_under_way() {
    return open_page.page != nullptr;
}

void follow(bool is_before_call) {
    if (are_under_way()) {
        take_step(is_before_call);
    }
}

}  // namespace hcasim::preload::direct_stores
