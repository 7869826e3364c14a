#include "test/system/counting/shapes/shapes.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/time.h>
#include <unistd.h>
#include <x86intrin.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "test/kit/guest.h"

namespace guest {
namespace {

constexpr std::int64_t long_timeout_ns = 60'000'000'000;

void plain(const Mailbox& box) {
    while (box.slot(0) == 0) {
    }
}

void pausing(const Mailbox& box) {
    while (box.slot(0) == 0) {
        _mm_pause();
    }
}

void fenced(const Mailbox& box) {
    while (box.slot(0) == 0) {
        _mm_mfence();
    }
}

void counting(const Mailbox& box) {
    static thread_local volatile std::uint64_t laps = 0;
    while (box.slot(0) == 0) {
        laps = laps + 1;
    }
}

void counting_in_a_float(const Mailbox& box) {
    double laps = 0;
    while (box.slot(0) == 0) {
        laps += 1;
    }
    REQUIRE(laps < 1e12);
}

void bounded(const Mailbox& box) {
    for (long laps = 0; box.slot(0) == 0; ++laps) {
        REQUIRE(laps < 100'000'000);
    }
}

void then_sleeping(const Mailbox& box) {
    for (long laps = 0; box.slot(0) == 0; ++laps) {
        if (laps > 100'000'000) {
            usleep(50);
        }
    }
}

void backing_off(const Mailbox& box) {
    for (int pauses = 1; box.slot(0) == 0; pauses = std::min(2 * pauses, 16)) {
        for (int i = 0; i < pauses; ++i) {
            _mm_pause();
        }
    }
}

void clock_deadline(const Mailbox& box) {
    for (const std::int64_t deadline = now_ns() + long_timeout_ns; box.slot(0) == 0;) {
        REQUIRE(now_ns() < deadline);
    }
}

void calendar_deadline(const Mailbox& box) {
    timeval began{};
    gettimeofday(&began, nullptr);
    for (timeval now{}; box.slot(0) == 0;) {
        gettimeofday(&now, nullptr);
        REQUIRE(now.tv_sec < began.tv_sec + 60);
    }
}

void counter_deadline(const Mailbox& box) {
    for (const std::uint64_t deadline = __rdtsc() + long_timeout_ns; box.slot(0) == 0;) {
        REQUIRE(__rdtsc() < deadline);
    }
}

void occasional_deadline(const Mailbox& box) {
    const std::int64_t deadline = now_ns() + long_timeout_ns;
    for (unsigned laps = 1; box.slot(0) == 0; ++laps) {
        REQUIRE(laps % 1024 != 0 || now_ns() < deadline);
    }
}

template <std::size_t slots>
void scanning(const Mailbox& box) {
    for (std::size_t slot = 0; box.slot(slot) == 0;) {
        slot = (slot + 1) % slots;
    }
}

void searching(const Mailbox& box) {
    while (std::memchr(const_cast<std::uint8_t*>(box.slots), 1, 16 * Mailbox::slot_size) == nullptr) {
        asm volatile("" : : : "memory");
    }
}

void comparing(const Mailbox& box) {
    static const std::uint8_t zeros[4 * Mailbox::slot_size]{};
    while (std::memcmp(const_cast<std::uint8_t*>(box.slots), zeros, sizeof zeros) == 0) {
        asm volatile("" : : : "memory");
    }
}

void acquiring(const Mailbox& box) {
    while (__atomic_load_n(box.slots, __ATOMIC_ACQUIRE) == 0) {
    }
}

void adding_nothing(const Mailbox& box) {
    while (__atomic_fetch_add(box.slots, 0, __ATOMIC_SEQ_CST) == 0) {
    }
}

void swapping(const Mailbox& box) {
    while (!__sync_bool_compare_and_swap(box.slots, 1, 2)) {
    }
}

void under_mutex(const Mailbox& box) {
    static thread_local std::mutex mutex;
    for (;;) {
        const std::lock_guard lock(mutex);
        if (box.slot(0) != 0) {
            return;
        }
    }
}

void under_spin_lock(const Mailbox& box) {
    pthread_spinlock_t lock{};
    pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
    for (bool is_set = false; !is_set; pthread_spin_unlock(&lock)) {
        pthread_spin_lock(&lock);
        is_set = box.slot(0) != 0;
    }
}

void polling(const Mailbox& box) {
    for (ibv_wc completion{}; box.slot(0) == 0;) {
        REQUIRE(ibv_poll_cq(box.idle_cq, 1, &completion) == 0);
    }
}

void polling_and_counting(const Mailbox& box) {
    ibv_wc completion{};
    for (long laps = 0; box.slot(0) == 0; ++laps) {
        REQUIRE(ibv_poll_cq(box.idle_cq, 1, &completion) == 0 && laps < 1'000'000'000'000);
    }
}

void polling_with_deadline(const Mailbox& box) {
    ibv_wc completion{};
    for (const std::int64_t deadline = now_ns() + long_timeout_ns; box.slot(0) == 0;) {
        REQUIRE(ibv_poll_cq(box.idle_cq, 1, &completion) == 0 && now_ns() < deadline);
    }
}

void yielding(const Mailbox& box) {
    while (box.slot(0) == 0) {
        sched_yield();
    }
}

void polling_descriptors(const Mailbox& box) {
    for (pollfd none{-1, POLLIN, 0}; box.slot(0) == 0;) {
        poll(&none, 1, 0);
    }
}

}  // namespace

const std::map<std::string, WaitShape>& wait_shapes() {
#define SHAPE(name) std::make_pair(#name, WaitShape{name})
    static const std::map<std::string, WaitShape> shapes = {SHAPE(plain),
                                                            SHAPE(pausing),
                                                            SHAPE(fenced),
                                                            SHAPE(counting),
                                                            SHAPE(counting_in_a_float),
                                                            SHAPE(bounded),
                                                            SHAPE(then_sleeping),
                                                            SHAPE(backing_off),
                                                            SHAPE(clock_deadline),
                                                            SHAPE(calendar_deadline),
                                                            SHAPE(counter_deadline),
                                                            SHAPE(occasional_deadline),
                                                            SHAPE(acquiring),
                                                            SHAPE(adding_nothing),
                                                            SHAPE(swapping),
                                                            SHAPE(under_mutex),
                                                            SHAPE(under_spin_lock),
                                                            SHAPE(polling),
                                                            SHAPE(polling_and_counting),
                                                            SHAPE(polling_with_deadline),
                                                            SHAPE(yielding),
                                                            SHAPE(polling_descriptors),
                                                            {"scanning_4", {scanning<4>, 4}},
                                                            {"scanning_64", {scanning<64>, 64}},
                                                            {"scanning_1024", {scanning<1024>, 1024}},
                                                            {"searching", {searching, 16}},
                                                            {"comparing", {comparing, 4}}};
#undef SHAPE
    return shapes;
}

}  // namespace guest
