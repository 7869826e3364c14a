// poll, select and epoll: asked with no time-out, again and again.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include <algorithm>
#include <cstring>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/descriptors.h"
#include "host/preload/clocks.h"
#include "host/preload/waiting.h"

namespace hcasim::preload {
namespace {

Time span_of_milliseconds(int timeout) {
    return timeout < 0 ? never : Time{std::chrono::milliseconds(timeout)};
}

// `count_ready` asks the kernel without waiting. On return `limit` holds the time that was left.
template <class CountReady, class WatchesOutside>
long wait_for_ready(Time& limit, const std::uint64_t* signal_mask, std::uintptr_t subject,
                    CountReady count_ready, WatchesOutside watches_outside) {
    const Hook hook;
    const TemporaryMask mask(signal_mask);
    const auto attempt = [&] {
        const long ready = count_ready();
        return ready == 0 || ready == -EINTR ? -EAGAIN : ready;
    };
    if (limit == Time{}) {
        const long result = look_once(subject, protocol::wake_on_io, attempt);
        return result == -EAGAIN ? 0 : result;
    }
    const Time deadline = from_now(limit);
    const long result = retry_until(deadline, attempt, [&] {
        return protocol::wake_on_io | (watches_outside() ? protocol::wake_on_outside : 0U);
    });
    limit = deadline - now();
    return result == timed_out ? 0 : result;
}

long poll_entries(pollfd* entries, unsigned count, Time& limit, const std::uint64_t* signal_mask) {
    return wait_for_ready(
        limit, signal_mask, to_word(entries),
        [&] {
            const timespec at_once{};
            return raw(SYS_ppoll, entries, count, &at_once, nullptr);
        },
        [&] {
            return std::any_of(entries, entries + count,
                               [](const pollfd& entry) { return may_lead_outside(entry.fd); });
        });
}

// select() overwrites its sets, so each attempt starts from a copy.
class SelectSets {
public:
    explicit SelectSets(const Syscall& call)
        : call_(call), size_((call.get<int>(0) + NFDBITS - 1) / NFDBITS * sizeof(fd_mask)) {
        for (std::size_t i = 0; i < sets_.size(); ++i) {
            if (call.words[1 + i] != 0) {
                std::memcpy(&sets_[i], call.get<void*>(1 + i), size_);
            }
        }
    }

    long count_ready() const {
        for (std::size_t i = 0; i < sets_.size(); ++i) {
            if (call_.words[1 + i] != 0) {
                std::memcpy(call_.get<void*>(1 + i), &sets_[i], size_);
            }
        }
        timespec at_once{};
        return raw(SYS_pselect6, call_.words[0], call_.words[1], call_.words[2], call_.words[3], &at_once,
                   nullptr);
    }

    bool watch_outside() const {
        for (int number = 0; number < call_.get<int>(0); ++number) {
            if ((FD_ISSET(number, sets_.data()) || FD_ISSET(number, &sets_[1])) && may_lead_outside(number)) {
                return true;
            }
        }
        return false;
    }

private:
    Syscall call_;
    std::size_t size_;
    std::array<fd_set, 3> sets_{};
};

}  // namespace

long call_poll(const Syscall& call) {
    Time limit = span_of_milliseconds(call.get<int>(2));
    return poll_entries(call.get<pollfd*>(0), call.get<unsigned>(1), limit, nullptr);
}

long call_ppoll(const Syscall& call) {
    auto* timeout = call.get<timespec*>(2);
    if (timeout != nullptr && !is_valid(*timeout)) {
        return -EINVAL;
    }
    Time limit = timeout == nullptr ? never : span_of(*timeout);
    return poll_entries(call.get<pollfd*>(0), call.get<unsigned>(1), limit,
                        call.get<const std::uint64_t*>(3));
}

long call_select(const Syscall& call) {
    const bool is_pselect = call.number == SYS_pselect6;
    timespec timeout{};
    if (call.words[4] != 0) {
        timeout = *call.get<const timespec*>(4);
        timeout.tv_nsec *= is_pselect ? 1 : 1000;
    }
    if (call.get<int>(0) < 0 || !is_valid(timeout)) {
        return call.run();
    }
    const SelectSets sets(call.with(0, std::min(call.get<int>(0), FD_SETSIZE)));
    const auto* signal_mask =
        is_pselect && call.words[5] != 0 ? *call.get<const std::uint64_t**>(5) : nullptr;
    Time limit = call.words[4] == 0 ? never : span_of(timeout);
    const long result = wait_for_ready(
        limit, signal_mask, call.words[1], [&] { return sets.count_ready(); },
        [&] { return sets.watch_outside(); });
    if (call.words[4] != 0 && is_pselect) {
        *call.get<timespec*>(4) = to_timespec(limit);
    } else if (call.words[4] != 0) {
        *call.get<timeval*>(4) = to_timeval(limit);
    }
    return result;
}

long call_epoll_wait(const Syscall& call) {
    Time limit = span_of_milliseconds(call.get<int>(3));
    if (call.number == SYS_epoll_pwait2) {
        const auto* timeout = call.get<const timespec*>(3);
        if (timeout != nullptr && !is_valid(*timeout)) {
            return -EINVAL;
        }
        limit = timeout == nullptr ? never : span_of(*timeout);
    }
    const bool has_mask = call.number == SYS_epoll_pwait || call.number == SYS_epoll_pwait2;
    return wait_for_ready(
        limit, has_mask ? call.get<const std::uint64_t*>(4) : nullptr, call.get<int>(0),
        [&] { return raw(SYS_epoll_pwait, call.words[0], call.words[1], call.words[2], 0, nullptr); },
        [&] { return descriptor(call.get<int>(0)).watches_outside; });
}

long call_epoll_ctl(const Syscall& call) {
    const long result = call_and_notify(call);
    if (result == 0 && call.get<int>(1) == EPOLL_CTL_ADD && may_lead_outside(call.get<int>(2))) {
        descriptor(call.get<int>(0)).watches_outside = true;
    }
    return result;
}

}  // namespace hcasim::preload
