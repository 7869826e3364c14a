#include "host/time/futexes.h"

#include <algorithm>

namespace hcasim::host {
namespace {

// Returns 0 while the word holds what the waiter expects, and otherwise the futex's error.
int check_word(const Thread& thread, const FutexWait& wait) {
    std::uint32_t word = 0;
    if (!thread.process.memory->read(wait.address, &word, sizeof word)) {
        return -EFAULT;
    }
    return word == wait.expected ? 0 : -EAGAIN;
}

}  // namespace

bool Futexes::wait(Thread& thread, FutexWait wait, Time deadline) {
    thread.reply.value = thread.reply.signalled != 0 ? -EINTR : check_word(thread, wait);
    if (thread.reply.value != 0) {
        return false;
    }
    scheduler_.park(thread, 0, deadline);
    wait.arrival = ++arrivals_;
    thread.futex = wait;
    thread.reply.value = -ETIMEDOUT;
    return true;
}

int Futexes::wake(const Process& process, const FutexWait& futex, std::int64_t count) {
    std::vector<Thread*> waiters;
    for (const auto& thread : process.threads) {
        if (thread->futex && thread->futex->address == futex.address &&
            (thread->futex->bitset & futex.bitset) != 0) {
            waiters.push_back(thread.get());
        }
    }
    std::sort(waiters.begin(), waiters.end(), [](const Thread* left, const Thread* right) {
        return left->futex->arrival < right->futex->arrival;
    });
    waiters.resize(std::min<std::size_t>(waiters.size(), std::max<std::int64_t>(count, 1)));
    // Another process may have the word at any address, though at the same place in its page.
    constexpr UserAddress page = 4096;
    for (int node = 0; futex.shared && node < scheduler_.nodes(); ++node) {
        for (Thread* thread : scheduler_.threads_on(node)) {
            if (&thread->process != &process && thread->futex && thread->futex->shared &&
                thread->futex->address % page == futex.address % page) {
                waiters.push_back(thread);
            }
        }
    }
    for (Thread* waiter : waiters) {
        release(*waiter);
    }
    return static_cast<int>(waiters.size());
}

void Futexes::wake_changed() {
    for (int node = 0; node < scheduler_.nodes(); ++node) {
        for (Thread* thread : scheduler_.threads_on(node)) {
            if (thread->futex && thread->futex->shared && check_word(*thread, *thread->futex) != 0) {
                release(*thread);
            }
        }
    }
}

void Futexes::release(Thread& thread) {
    thread.reply.value = 0;
    scheduler_.make_ready(thread, scheduler_.now() + wakeup_);
}

}  // namespace hcasim::host
