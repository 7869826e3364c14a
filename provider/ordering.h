// Locks, barriers and single stores, each named for what it is for.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace hcasim::provider {

class SpinLock {
public:
    SpinLock() { pthread_spin_init(&lock_, PTHREAD_PROCESS_PRIVATE); }
    SpinLock(const SpinLock&) = delete;
    SpinLock& operator=(const SpinLock&) = delete;
    ~SpinLock() { pthread_spin_destroy(&lock_); }

    void lock() { pthread_spin_lock(&lock_); }
    void unlock() { pthread_spin_unlock(&lock_); }

private:
    pthread_spinlock_t lock_{};
};

// The adapter sees earlier stores to memory before later ones.
inline void order_stores_for_device() {
    std::atomic_thread_fence(std::memory_order_release);
}

// Later loads see what the adapter wrote before the owner bit that was just loaded.
inline void order_loads_from_device() {
    std::atomic_thread_fence(std::memory_order_acquire);
}

// Pushes write-combining buffers out to the adapter.
inline void flush_write_combining() {
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

// One store, which the compiler may neither split nor drop, of a value of 4 or 8 bytes.
template <typename Value>
void store_whole(void* destination, const Value& value) {
    using Word = std::conditional_t<sizeof(Value) == 8, std::uint64_t, std::uint32_t>;
    static_assert(sizeof(Value) == sizeof(Word));
    Word word = 0;
    std::memcpy(&word, &value, sizeof word);
    __atomic_store_n(static_cast<Word*>(destination), word, __ATOMIC_RELAXED);
}

}  // namespace hcasim::provider
