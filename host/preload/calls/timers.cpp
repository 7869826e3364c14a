// alarm, setitimer, POSIX timers and timerfd. The simulator keeps them; the kernel never sees one.
#include "host/preload/calls/timers.h"

#include <fcntl.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <climits>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/descriptors.h"
#include "host/preload/calls/served_files.h"
#include "host/preload/clocks.h"
#include "host/preload/waiting.h"
#include "host/protocol/cpu_clocks.h"

namespace hcasim::preload {
namespace {

using protocol::Call;
using protocol::TimerKind;

struct PosixTimer {
    int overrun;
    bool sends_its_id;  // as its signal's value
};

std::array<PosixTimer, protocol::max_timers> posix_timers;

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

// A descriptor that is none of ours, or unknown flags.
bool is_refused_by_kernel(const Syscall& call) {
    const bool has_unknown_flags = call.number == SYS_timerfd_settime &&
                                   (call.get<int>(1) & ~(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET)) != 0;
    return kind_of(call) == TimerKind::descriptor &&
           (!descriptor(call.get<int>(0)).served || has_unknown_flags);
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

// Takes the fields that both forms of a signal have.
template <class Code, class Id, class Overrun, class Value>
void complete_timer_signal(Code& code, Id& id, Overrun& overrun, Value& value) {
    const auto number = static_cast<int>(id);
    if (code != SI_TIMER || !on_simulated_time()) {
        return;
    }
    if (number == protocol::alarm_timer_id) {
        code = SI_KERNEL;
        id = 0;
    } else if (static_cast<unsigned>(number) < posix_timers.size()) {
        const std::uint32_t expirations = process.block->expirations[number].exchange(0);
        overrun = posix_timers[number].overrun =
            static_cast<int>(std::clamp<std::uint32_t>(expirations, 1, INT_MAX) - 1);
        value = posix_timers[number].sends_its_id ? number : value;
    }
}

}  // namespace

void take_timer_signal(siginfo_t& info) {
    complete_timer_signal(info.si_code, info.si_timerid, info.si_overrun, info.si_value.sival_int);
}

void take_timer_signal(signalfd_siginfo& info) {
    complete_timer_signal(info.ssi_code, info.ssi_tid, info.ssi_overrun, info.ssi_int);
}

long call_signalfd(const Syscall& call) {
    const long number = call.run();
    descriptor(number).is_signalfd = process.has_signalfd = true;
    return number;
}

long call_alarm(const Syscall& call) {
    const Hook hook;
    const Time due = due_after(span_of(timespec{call.get<unsigned>(0), 0}));
    const Time left = set_timer(TimerKind::alarm, 0, due, {}).remaining;
    return std::max(std::chrono::round<std::chrono::seconds>(left).count(), left > Time{} ? 1L : 0L);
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
    if (call.get<int>(0) != ITIMER_REAL || call.words[1] == 0) {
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
    auto clock = call.get<clockid_t>(0);
    if (const auto owner = protocol::owner_of_clock(clock); owner && owner->is_thread && owner->id == 0) {
        clock = protocol::clock_of_thread(static_cast<int>(raw(SYS_gettid)));
    } else if (owner && !owner->is_thread && owner->id != 0 && owner->id != raw(SYS_getpid)) {
        return -EOPNOTSUPP;
    }
    const Hook hook;
    id = static_cast<int>(
        ask(Call::timer_create, {clock, event.sigev_notify == SIGEV_NONE ? 0 : event.sigev_signo,
                                 to_word(event.sigev_value.sival_ptr),
                                 event.sigev_notify == SIGEV_THREAD_ID ? event._sigev_un._tid : 0})
            .value);
    if (id < 0) {
        return id;
    }
    posix_timers[id] = {0, call.words[1] == 0};
    return 0;
}

long call_timer_settime(const Syscall& call) {
    const auto* wanted = call.get<const itimerspec*>(2);
    if (is_refused_by_kernel(call) || wanted == nullptr) {
        return call.run();
    }
    if (!is_valid(wanted->it_value) || !is_valid(wanted->it_interval)) {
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
    if (is_refused_by_kernel(call)) {
        return call.run();
    }
    const Hook hook;
    const long result = report(get_timer(kind_of(call), call.get<int>(0)), call.get<itimerspec*>(1));
    return result == 0 && call.words[1] == 0 ? -EFAULT : result;
}

long call_timer_getoverrun(const Syscall& call) {
    const Hook hook;
    const long verdict = get_timer(TimerKind::posix, call.get<int>(0)).clock_or_error;
    return failed(verdict) ? verdict : posix_timers[call.get<int>(0)].overrun;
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
