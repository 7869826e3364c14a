#include "host/preload/clocks.h"

#include <sys/resource.h>
#include <sys/times.h>

#include <algorithm>
#include <optional>

#include "host/preload/calls/calls.h"
#include "host/preload/spin.h"
#include "host/preload/thread.h"
#include "host/protocol/cpu_clocks.h"

namespace hcasim::preload {
namespace {

using namespace std::chrono_literals;

constexpr time_t uptime_at_start = 1000;
constexpr time_t never_in_seconds = std::chrono::duration_cast<std::chrono::seconds>(never).count();

bool is_calendar(clockid_t clock) {
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_REALTIME_ALARM ||
           clock == CLOCK_TAI;
}

time_t start_of(clockid_t clock) {
    if (protocol::owner_of_clock(clock)) {
        return 0;
    }
    return is_calendar(clock) ? settings().calendar_start : uptime_at_start;
}

// Inside another hook, as when a provider reads the clock, a read is free.
Time charged_read(Time cost) {
    return thread.depth > 1 ? now() : read_clock(cost);
}

Time cpu_time(bool of_thread, Time at) {
    return (of_thread ? thread.slot->busy : thread.slot->process_busy) + at - thread.slot->resumed_at;
}

// Nothing for a task outside the run, or for a device's clock.
std::optional<Time> cpu_time_of(protocol::CpuClockOwner owner, Time at) {
    if (owner.id == 0 || owner.id == raw(owner.is_thread ? SYS_gettid : SYS_getpid)) {
        return cpu_time(owner.is_thread, at);
    }
    const protocol::Reply& reply = ask(protocol::Call::cpu_time, {owner.id, owner.is_thread ? 1 : 0});
    return failed(reply.value) ? std::nullopt : std::optional(Time{reply.extra[0]});
}

}  // namespace

bool is_valid(const timespec& span) {
    return span.tv_sec >= 0 && span.tv_nsec >= 0 && span.tv_nsec < 1'000'000'000;
}

Time span_of(const timespec& span) {
    constexpr time_t decade = 315'360'000;
    if (span.tv_sec >= never_in_seconds) {
        return span.tv_sec >= decade ? never : never - Time{1};
    }
    return std::chrono::seconds(span.tv_sec) + std::chrono::nanoseconds(span.tv_nsec);
}

Time span_of(const timeval& span) {
    return span_of(to_timespec(span));
}

Time from_now(Time span) {
    return span == never ? never : std::min(now() + span, never - Time{1});
}

Time moment_of(clockid_t clock, const timespec& shown) {
    if (const auto owner = protocol::owner_of_clock(clock)) {
        return from_now(std::max(span_of(shown) - cpu_time_of(*owner, now()).value_or(Time{}), Time{}));
    }
    if (shown.tv_sec < start_of(clock)) {
        return {};
    }
    return span_of(timespec{shown.tv_sec - start_of(clock), shown.tv_nsec});
}

timespec to_timespec(Time span) {
    span = std::max(span, Time{});
    return {span / 1s, span % 1s / 1ns};
}

timespec to_timespec(const timeval& span) {
    return {span.tv_sec + span.tv_usec / 1'000'000, span.tv_usec % 1'000'000 * 1000};
}

timeval to_timeval(Time span) {
    const timespec exact = to_timespec(span);
    return {exact.tv_sec, exact.tv_nsec / 1000};
}

long read_clock(clockid_t clock, timespec& shown) {
    const bool may_not_exist = clock < 0 || clock > CLOCK_BOOTTIME;
    if (!on_simulated_time() || (may_not_exist && failed(raw(SYS_clock_getres, clock, nullptr)))) {
        return raw(SYS_clock_gettime, clock, &shown);
    }
    const Hook hook;
    std::optional<Time> time = charged_read(settings().costs.clock_read);
    if (const auto owner = protocol::owner_of_clock(clock)) {
        time = cpu_time_of(*owner, *time);
    }
    if (!time) {
        return raw(SYS_clock_gettime, clock, &shown);
    }
    shown = to_timespec(*time);
    shown.tv_sec += start_of(clock);
    return 0;
}

std::uint64_t read_counter() {
    const Hook hook;
    const Time uptime = charged_read(settings().costs.counter_read) + std::chrono::seconds(uptime_at_start);
    const auto hertz = static_cast<std::uint64_t>(settings().counter_hz);
    return static_cast<std::uint64_t>(static_cast<__uint128_t>(uptime.count()) * hertz / Time(1s).count());
}

long call_clock_gettime(const Syscall& call) {
    auto* shown = call.get<timespec*>(1);
    return shown == nullptr ? call.run() : read_clock(call.get<clockid_t>(0), *shown);
}

long call_gettimeofday(const Syscall& call) {
    timespec shown{};
    read_clock(CLOCK_REALTIME, shown);
    if (auto* out = call.get<timeval*>(0)) {
        *out = {shown.tv_sec, shown.tv_nsec / 1000};
    }
    return call.words[1] == 0 ? 0 : call.with(0, nullptr).run();
}

long call_time(const Syscall& call) {
    timespec shown{};
    read_clock(CLOCK_REALTIME, shown);
    if (auto* out = call.get<time_t*>(0)) {
        *out = shown.tv_sec;
    }
    return shown.tv_sec;
}

long call_times(const Syscall& call) {
    constexpr Time tick = 10ms;
    const Hook hook;
    const Time time = charged_read(settings().costs.system_call);
    if (auto* out = call.get<tms*>(0)) {
        *out = {cpu_time(false, time) / tick, 0, 0, 0};
    }
    return (time + std::chrono::seconds(uptime_at_start)) / tick;
}

long call_getrusage(const Syscall& call) {
    const long result = call.run();
    if (failed(result)) {
        return result;
    }
    const Hook hook;
    const Time time = charged_read(settings().costs.system_call);
    const int who = call.get<int>(0);
    auto& usage = *call.get<rusage*>(1);
    usage.ru_utime = to_timeval(who == RUSAGE_CHILDREN ? Time{} : cpu_time(who == RUSAGE_THREAD, time));
    usage.ru_stime = {};
    usage.ru_nvcsw =
        who == RUSAGE_CHILDREN ? 0 : (who == RUSAGE_THREAD ? thread.sleeps : process.sleeps.load());
    usage.ru_nivcsw = 0;
    return 0;
}

}  // namespace hcasim::preload
