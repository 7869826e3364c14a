// alarm, setitimer, POSIX timers and timerfd. The simulator keeps them; the kernel never sees one.
#include <fcntl.h>
#include <sys/timerfd.h>

#include <csignal>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/descriptors.h"
#include "host/preload/clocks.h"
#include "host/preload/waiting.h"

namespace hcasim::preload {
namespace {

using protocol::Call;
using protocol::TimerKind;

struct TimerState {
    long clock_or_error;
    Time remaining;
    Time interval;
};

TimerState state_in(const protocol::Reply& reply) {
    return {reply.value, Time{reply.extra[0]}, Time{reply.extra[1]}};
}

TimerState get_timer(TimerKind kind, long id) {
    return state_in(ask(Call::timer_get, {static_cast<long>(kind), id}));
}

TimerState set_timer(TimerKind kind, long id, Time due, Time interval) {
    made_progress();
    return state_in(ask(Call::timer_set, {static_cast<long>(kind), id, interval.count()}, due));
}

// A span of nothing disarms a timer.
Time due_after(Time span) {
    return span == Time{} ? never : from_now(span);
}

TimerKind kind_of(const Syscall& call) {
    const bool is_file = call.number == SYS_timerfd_settime || call.number == SYS_timerfd_gettime;
    return is_file ? TimerKind::descriptor : TimerKind::posix;
}

long report(const TimerState& state, itimerspec* out) {
    if (failed(state.clock_or_error)) {
        return state.clock_or_error;
    }
    if (out != nullptr) {
        *out = {to_timespec(state.interval), to_timespec(state.remaining)};
    }
    return 0;
}

long report(const TimerState& state, itimerval* out) {
    if (out != nullptr) {
        *out = {to_timeval(state.interval), to_timeval(state.remaining)};
    }
    return 0;
}

}  // namespace

long call_alarm(const Syscall& call) {
    const Hook hook;
    const Time due = due_after(span_of(timespec{call.get<unsigned>(0), 0}));
    return std::chrono::ceil<std::chrono::seconds>(set_timer(TimerKind::alarm, 0, due, {}).remaining).count();
}

// Timers of CPU time stay real: they serve profilers, which want the host's truth.
long call_setitimer(const Syscall& call) {
    if (call.get<int>(0) != ITIMER_REAL) {
        return call.run();
    }
    const itimerval wanted = call.words[1] != 0 ? *call.get<const itimerval*>(1) : itimerval{};
    for (const timeval& span : {wanted.it_value, wanted.it_interval}) {
        if (span.tv_sec < 0 || span.tv_usec < 0 || span.tv_usec >= 1'000'000) {
            return -EINVAL;
        }
    }
    const Hook hook;
    return report(
        set_timer(TimerKind::alarm, 0, due_after(span_of(wanted.it_value)), span_of(wanted.it_interval)),
        call.get<itimerval*>(2));
}

long call_getitimer(const Syscall& call) {
    if (call.get<int>(0) != ITIMER_REAL) {
        return call.run();
    }
    const Hook hook;
    return report(get_timer(TimerKind::alarm, 0), call.get<itimerval*>(1));
}

long call_timer_create(const Syscall& call) {
    // The kernel judges the arguments, on a timer that is never armed.
    const long result = call.run();
    if (failed(result)) {
        return result;
    }
    int& id = *call.get<int*>(2);
    raw(SYS_timer_delete, id);
    sigevent event{};
    event.sigev_signo = SIGALRM;
    if (call.words[1] != 0) {
        event = *call.get<const sigevent*>(1);
    }
    const Hook hook;
    id = static_cast<int>(
        ask(Call::timer_create,
            {call.get<clockid_t>(0), event.sigev_notify == SIGEV_NONE ? 0 : event.sigev_signo,
             to_word(event.sigev_value.sival_ptr),
             event.sigev_notify == SIGEV_THREAD_ID ? event._sigev_un._tid : 0})
            .value);
    return id < 0 ? id : 0;
}

long call_timer_settime(const Syscall& call) {
    const auto* wanted = call.get<const itimerspec*>(2);
    if (wanted == nullptr || !is_valid(wanted->it_value) || !is_valid(wanted->it_interval)) {
        return -EINVAL;
    }
    const Hook hook;
    Time due = due_after(span_of(wanted->it_value));
    if ((call.get<int>(1) & TIMER_ABSTIME) != 0 && span_of(wanted->it_value) != Time{}) {
        const long clock = get_timer(kind_of(call), call.get<int>(0)).clock_or_error;
        due = moment_of(static_cast<clockid_t>(clock), wanted->it_value);
    }
    return report(set_timer(kind_of(call), call.get<int>(0), due, span_of(wanted->it_interval)),
                  call.get<itimerspec*>(3));
}

long call_timer_gettime(const Syscall& call) {
    const Hook hook;
    return report(get_timer(kind_of(call), call.get<int>(0)), call.get<itimerspec*>(1));
}

long call_timer_getoverrun(const Syscall& call) {
    const Hook hook;
    return std::min(get_timer(TimerKind::posix, call.get<int>(0)).clock_or_error, 0L);
}

long call_timer_delete(const Syscall& call) {
    const Hook hook;
    return ask(Call::timer_delete, {call.get<int>(0)}).value;
}

long call_timerfd_create(const Syscall& call) {
    const long trial = call.run();
    if (failed(trial)) {
        return trial;
    }
    raw(SYS_close, trial);
    const Hook hook;
    ask(Call::timer_open, {call.get<clockid_t>(0)});
    return install_opened_file(call.get<int>(1));
}

}  // namespace hcasim::preload
