#include "host/preload/counted/counted_thread.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <utility>

#include "host/preload/cache/tariffs.h"
#include "host/preload/counted/parking.h"
#include "host/preload/counting.h"
#include "host/preload/environment.h"
#include "host/preload/signals.h"
#include "host/preload/text.h"
#include "host/preload/thread.h"

namespace hcasim::preload {
namespace {

CountedThread* unused_equipment = nullptr;

// The decoder runs between any two instructions of the program, so it must bind to the C library's own
// functions and not to a sanitizer's. A sanitizer's dlopen would refuse that.
Decode load_decoder(void* c_library) {
    const auto open = reinterpret_cast<decltype(&dlopen)>(dlsym(c_library, "dlopen"));
    FixedText<1024> path;
    path << own_directory() << "libhcasim-decoder.so";
    void* library = (open != nullptr ? open : dlopen)(path.c_str(), RTLD_NOW | RTLD_DEEPBIND);
    return library == nullptr ? nullptr : reinterpret_cast<Decode>(dlsym(library, "hcasim_decode"));
}

}  // namespace

bool equip_thread() {
    if (counted_thread == nullptr && unused_equipment != nullptr) {
        counted_thread = std::exchange(unused_equipment, unused_equipment->next);
    } else if (counted_thread == nullptr) {
        const long memory = raw(SYS_mmap, nullptr, sizeof(CountedThread), PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
        if (failed(memory)) {
            return false;
        }
        counted_thread = reinterpret_cast<CountedThread*>(memory);
    }
    counted_thread->laps.stop();
    thread_words.own_stack = address_of(&counted_thread->frame);
    return true;
}

// The thread may still be on this stack, but no other runs before it is dead.
void release_equipment() {
    if (counted_thread != nullptr) {
        counted_thread->next = std::exchange(unused_equipment, counted_thread);
    }
}

void stop_counting(protocol::Doubt reason) {
    process.counts = false;
    wake_parked_threads();
    admit(reason);
}

void counting::start() {
    static bool has_tried = false;
    if (std::exchange(has_tried, true) || !settings().costs.counts_instructions || !process.trapping ||
        !on_simulated_time()) {
        return;
    }
    void* c_library = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    const Decode decode = c_library == nullptr ? nullptr : load_decoder(c_library);
    if (decode == nullptr) {
        admit(protocol::Doubt::no_decoder);
        return;
    }
    find_tolled_functions(c_library);
    // A function that this C library lacks is no error of the program's.
    dlerror();
    if (!code_cache.open(decode, settings().costs.instructions, hcasim_leave_cache)) {
        admit(protocol::Doubt::no_room_for_copies);
        return;
    }
    process.counts = true;
    catch_all_faults();
    seek_cache();
}

}  // namespace hcasim::preload
