// What reads and writes share. Those on pipes and sockets wait in simulated time; those on files take none.
#pragma once

#include <poll.h>
#include <sys/socket.h>

#include "host/preload/calls/descriptor_wait.h"
#include "host/preload/calls/descriptors.h"
#include "host/preload/clocks.h"
#include "host/preload/waiting.h"

namespace hcasim::preload {

enum class Medium { storage, terminal, pipe, socket, other };

Medium medium_of(int number);
bool is_ready(int number, short events);
bool is_open_only_for(int number, int mode);
int message_flags(const Syscall& call);
// For readv and writev: the kernel answers these at once.
bool has_no_usable_vector(const Syscall& call);

// Makes a descriptor non-blocking while it lives.
class NonBlocking {
public:
    explicit NonBlocking(int number);
    ~NonBlocking();
    NonBlocking(const NonBlocking&) = delete;
    NonBlocking& operator=(const NonBlocking&) = delete;

private:
    int number_;
    long flags_;
};

// Runs a call that writes to a descriptor which leads outside the run.
long write_outside(const Syscall& call);

// Waits as a blocking call on the descriptor would, or looks once if the call is not to block.
template <class Attempt>
long transfer(const Syscall& call, int timeout_option, Attempt attempt) {
    const int number = call.get<int>(0);
    if ((message_flags(call) & (MSG_DONTWAIT | MSG_ERRQUEUE)) != 0 || is_nonblocking(number)) {
        return look_once(number, protocol::wake_on_io, attempt);
    }
    timeval limit{};
    socklen_t size = sizeof limit;
    raw(SYS_getsockopt, number, SOL_SOCKET, timeout_option, &limit, &size);
    const Time deadline = span_of(limit) == Time{} ? never : from_now(span_of(limit));
    DescriptorWait wait(false);
    const long result = retry_until(deadline, attempt, [&] {
        // A write may succeed before poll says so.
        const std::uint32_t wakers = timeout_option == SO_RCVTIMEO
                                         ? wait.wakers([&] { wait.add(number, POLLIN); })
                                         : protocol::wake_on_io;
        return wakers | (may_lead_outside(number) ? protocol::wake_on_outside : 0U);
    });
    if (deadline == never) {
        return restartable(result);
    }
    return result == timed_out && now() >= deadline ? -EAGAIN : result;
}

}  // namespace hcasim::preload
