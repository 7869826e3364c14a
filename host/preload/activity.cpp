#include "host/preload/activity.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "hcasim/dice.h"
#include "host/preload/counting.h"
#include "host/preload/journal.h"
#include "host/preload/thread.h"

namespace hcasim::preload {
namespace {

// A loop that spends less than this between two looks does nothing else.
constexpr Time longest_idle_gap = std::chrono::nanoseconds(250);
constexpr Time usual_sampling_period = std::chrono::nanoseconds(500);
// In a long computation the period grows with it, so that a second takes some hundred samples.
constexpr int samples_in_long_computation = 32;

struct StateSpell {
    ThreadState state = ThreadState::computing;
    Time from{};
    Time to{};
};

struct TakenSample {
    std::uint64_t place = 0;
    Time from{};
    Time to{};
};

struct OpenSpan {
    Time began{};
    std::uint16_t size = 0;
    std::array<char, 48> name{};
};

struct ActivityLog {
    StateSpell latest;
    Time sample_due = never;
    Time sampling_period{};
    Time sampled_since_post{};
    std::uint64_t samples = 0;
    // Kept back until it is known that the thread was not just going round a loop of polls.
    std::optional<TakenSample> sample;
    std::size_t span_depth = 0;
    std::array<OpenSpan, 8> spans{};
};

thread_local ActivityLog activity_log;

bool is_profiled() {
    return settings().tracing != 0 && on_simulated_time();
}

void write_sample(const CallRecord& call, Time from, Time to) {
    write_journal({DriverEvent::Kind::sample, sizeof call, -1, 0, 0, from, to}, &call);
}

void report_sample() {
    if (const auto sample = std::exchange(activity_log.sample, {})) {
        write_sample({sample->place}, sample->from, sample->to);
    }
}

// The periods vary, so that they cannot keep step with a loop.
void plan_sample(Time after) {
    ActivityLog& log = activity_log;
    const Time mean = std::max(usual_sampling_period, log.sampled_since_post / samples_in_long_computation);
    log.sampling_period = mean / 2 + Time(Dice(++log.samples).below(mean.count()));
    log.sample_due = after + log.sampling_period;
}

void extend_activity(ThreadState state, Time to) {
    StateSpell& latest = activity_log.latest;
    if (to > latest.to && state != latest.state) {
        report_activity();
        latest.state = state;
    }
    latest.to = std::max(latest.to, to);
}

}  // namespace

void restart_activity() {
    activity_log = {};
    activity_log.latest.from = activity_log.latest.to = now();
    plan_sample(now());
}

void spent(ThreadState state, Time since) {
    ActivityLog& log = activity_log;
    if (!is_profiled() || now() <= std::max(since, log.latest.to)) {
        return;
    }
    since = std::max(since, log.latest.to);
    if (state == ThreadState::waiting && log.latest.state == state &&
        since - log.latest.to < longest_idle_gap) {
        log.sample.reset();
    } else {
        report_sample();
        extend_activity(ThreadState::computing, since);
    }
    extend_activity(state, now());
    log.sample_due += now() - since;
    if (state == ThreadState::verbs &&
        std::exchange(log.sampled_since_post, {}) > samples_in_long_computation * usual_sampling_period) {
        plan_sample(now());
    }
}

void report_activity() {
    StateSpell& latest = activity_log.latest;
    if (is_profiled() && latest.to > latest.from) {
        write_journal({DriverEvent::Kind::activity, 0, -1, 0, static_cast<std::uint32_t>(latest.state),
                       std::exchange(latest.from, latest.to), latest.to});
    }
}

Time next_sample() {
    return is_profiled() ? activity_log.sample_due : never;
}

void sample_if_due(std::uint64_t place, Time clock) {
    ActivityLog& log = activity_log;
    if (clock < next_sample()) {
        return;
    }
    const Time weight = log.sampling_period + (clock - log.sample_due);
    report_sample();
    log.sample = {place, clock - weight, clock};
    log.sampled_since_post += weight;
    plan_sample(clock);
    // A thread that never makes a call again must still be seen to compute.
    if (clock - log.latest.to > samples_in_long_computation * weight / 2) {
        extend_activity(ThreadState::computing, clock);
        report_activity();
    }
}

void computed_at(const CallRecord& call, Time since) {
    if (is_profiled()) {
        spent(ThreadState::computing, since);
        write_sample(call, since, now());
    }
}

// The name is read even if there is no trace, so that a bad pointer fails either way.
void begin_span(const char* name) {
    ActivityLog& log = activity_log;
    OpenSpan span{now()};
    for (; span.size < span.name.size() && name[span.size] != '\0'; ++span.size) {
        span.name[span.size] = name[span.size];
    }
    if (log.span_depth++ < log.spans.size()) {
        log.spans[log.span_depth - 1] = span;
    }
}

void end_span() {
    ActivityLog& log = activity_log;
    if (log.span_depth > 0 && --log.span_depth < log.spans.size() && is_profiled()) {
        const OpenSpan& span = log.spans[log.span_depth];
        write_journal({DriverEvent::Kind::span, span.size, -1, 0, 0, span.began, now()}, span.name.data());
    }
}

CallRecord caller_of(const void* frame) {
    // A frame begins with the caller's frame pointer and the return address, on x86-64 and on AArch64.
    const auto* words = static_cast<const std::uint64_t*>(frame);
    const counting::CallerFrame caller =
        counting::caller_frame().value_or(counting::CallerFrame{words + 1, words[0]});
    // Unless it is optimised, ibv_post_send is a function of the program's, with a frame this small.
    constexpr std::uint64_t largest_wrapper_frame = 64;
    const std::uint64_t size = caller.frame_pointer - reinterpret_cast<std::uint64_t>(caller.return_address);
    const bool has_frame = size <= largest_wrapper_frame && size % sizeof size == 0;
    return {*caller.return_address - 1, has_frame ? caller.return_address[size / sizeof size + 1] - 1 : 0};
}

}  // namespace hcasim::preload
