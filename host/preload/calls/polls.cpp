// poll, select and epoll: asked with no time-out, again and again.
#include <alloca.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include <algorithm>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/descriptor_wait.h"
#include "host/preload/calls/descriptors.h"
#include "host/preload/clocks.h"
#include "host/preload/process.h"
#include "host/preload/waiting.h"

namespace hcasim::preload {
namespace {

Time span_of_milliseconds(int timeout) {
    return timeout < 0 ? never : Time{std::chrono::milliseconds(timeout)};
}

// `count_ready` asks the kernel without waiting. On return `limit` holds the time that was left.
template <class CountReady, class WatchesOutside, class List>
long wait_for_ready(Time& limit, const std::uint64_t* signal_mask, std::uintptr_t subject,
                    CountReady count_ready, WatchesOutside watches_outside, List list) {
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
    DescriptorWait wait(true);
    const long result = retry_until(deadline, attempt, [&] {
        return wait.wakers([&] { list(wait); }) | (watches_outside() ? protocol::wake_on_outside : 0U);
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
        },
        [&](DescriptorWait& wait) {
            std::for_each_n(entries, count, [&](const pollfd& entry) {
                wait.add(entry.fd, static_cast<std::uint16_t>(entry.events));
            });
        });
}

// The kernel looks no further than its table of descriptors reaches, and so a program's sets need not either.
int reach_of_select(int count) {
    if (count <= FD_SETSIZE) {
        return count;
    }
    const long table_size = own_status_field("FDSize:");
    return table_size > 0 && table_size < count ? static_cast<int>(table_size) : count;
}

// select() overwrites its sets, so each attempt starts from a copy.
class SelectSets {
public:
    static constexpr std::size_t count = 3;
    static std::size_t words_for(int reach) { return (reach + NFDBITS - 1) / NFDBITS; }

    SelectSets(const Syscall& call, fd_mask* copies)
        : call_(call), words_(words_for(call.get<int>(0))), copies_(copies) {
        std::fill_n(copies_, count * words_, 0);
        for (std::size_t set = 0; set < count; ++set) {
            std::copy_n(given(set), given(set) != nullptr ? words_ : 0, copy(set));
        }
    }

    void restore() const {
        for (std::size_t set = 0; set < count; ++set) {
            std::copy_n(copy(set), given(set) != nullptr ? words_ : 0, given(set));
        }
    }

    long count_ready() const {
        restore();
        timespec at_once{};
        return raw(SYS_pselect6, call_.words[0], given(0), given(1), given(2), &at_once, nullptr);
    }

    bool watch_outside() const {
        for (int number = 0; number < call_.get<int>(0); ++number) {
            const fd_mask watched = copy(0)[number / NFDBITS] | copy(1)[number / NFDBITS];
            if ((watched >> number % NFDBITS & 1) != 0 && may_lead_outside(number)) {
                return true;
            }
        }
        return false;
    }

    void list(DescriptorWait& wait) const {
        for (int number = 0; number < call_.get<int>(0); ++number) {
            const auto bit = [&](std::size_t set, std::uint32_t event) {
                return (copy(set)[number / NFDBITS] >> number % NFDBITS & 1) != 0 ? event : 0;
            };
            if (const std::uint32_t events = bit(0, POLLIN) | bit(1, POLLOUT) | bit(2, POLLPRI);
                events != 0) {
                wait.add(number, events);
            }
        }
    }

private:
    fd_mask* given(std::size_t set) const { return call_.get<fd_mask*>(1 + set); }
    fd_mask* copy(std::size_t set) const { return copies_ + set * words_; }

    Syscall call_;
    std::size_t words_;
    fd_mask* copies_;
};

bool has_wrong_size(const void* signal_mask, long size) {
    return signal_mask != nullptr && size != sizeof(std::uint64_t);
}

}  // namespace

long call_poll(const Syscall& call) {
    Time limit = span_of_milliseconds(call.get<int>(2));
    return poll_entries(call.get<pollfd*>(0), call.get<unsigned>(1), limit, nullptr);
}

long call_ppoll(const Syscall& call) {
    auto* timeout = call.get<timespec*>(2);
    const auto* signal_mask = call.get<const std::uint64_t*>(3);
    if ((timeout != nullptr && !is_valid(*timeout)) || has_wrong_size(signal_mask, call.words[4])) {
        return -EINVAL;
    }
    const Time given = timeout == nullptr ? never : span_of(*timeout);
    Time limit = given;
    const long result = poll_entries(call.get<pollfd*>(0), call.get<unsigned>(1), limit, signal_mask);
    if (given != never && limit != given) {
        *timeout = to_timespec(limit);
    }
    return result;
}

long call_select(const Syscall& call) {
    struct MaskArgument {
        const std::uint64_t* mask = nullptr;
        long size = 0;
    };
    const bool is_pselect = call.number == SYS_pselect6;
    timespec timeout{};
    if (call.words[4] != 0) {
        timeout = is_pselect ? *call.get<const timespec*>(4) : to_timespec(*call.get<const timeval*>(4));
    }
    const auto [signal_mask, mask_size] =
        is_pselect && call.words[5] != 0 ? *call.get<const MaskArgument*>(5) : MaskArgument{};
    if (call.get<int>(0) < 0 || !is_valid(timeout) || has_wrong_size(signal_mask, mask_size)) {
        return -EINVAL;
    }
    const int reach = reach_of_select(call.get<int>(0));
    const SelectSets sets(call.with(0, reach),
                          static_cast<fd_mask*>(alloca(
                              SelectSets::count * SelectSets::words_for(reach) * sizeof(fd_mask) + 1)));
    Time limit = call.words[4] == 0 ? never : span_of(timeout);
    const long result = wait_for_ready(
        limit, signal_mask, call.words[1], [&] { return sets.count_ready(); },
        [&] { return sets.watch_outside(); }, [&](DescriptorWait& wait) { sets.list(wait); });
    if (failed(result)) {
        sets.restore();
    }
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
    const auto* signal_mask = has_mask ? call.get<const std::uint64_t*>(4) : nullptr;
    if (has_wrong_size(signal_mask, call.words[5])) {
        return -EINVAL;
    }
    return wait_for_ready(
        limit, signal_mask, call.get<int>(0),
        [&] { return raw(SYS_epoll_pwait, call.words[0], call.words[1], call.words[2], 0, nullptr); },
        [&] { return descriptor(call.get<int>(0)).watches_outside; },
        [&](DescriptorWait& wait) { wait.add(call.get<int>(0), POLLIN); });
}

long call_epoll_ctl(const Syscall& call) {
    const long result = call_and_notify(call);
    if (result == 0 && call.get<int>(1) == EPOLL_CTL_ADD && may_lead_outside(call.get<int>(2))) {
        descriptor(call.get<int>(0)).watches_outside = true;
    }
    return result;
}

}  // namespace hcasim::preload
