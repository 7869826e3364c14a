#include "host/kernel/process/timer_calls.h"

#include <csignal>

#include "host/protocol/cpu_clocks.h"
#include "host/time/timers.h"

namespace hcasim::host {
namespace {

std::int64_t create_timer(ThreadScheduler& scheduler, Thread& thread) {
    const auto& words = thread.request.arguments;
    Process& process = thread.process;
    if (process.timers.size() == protocol::max_timers) {
        return -EAGAIN;
    }
    int id = process.timers.empty() ? 0 : process.timers.rbegin()->first;
    while (process.timers.count(id) != 0) {
        id = static_cast<int>((id + 1) % protocol::max_timers);
    }
    (*process.block)->expirations[id] = 0;
    process.timers[id] =
        make_signal_timer(scheduler, process, static_cast<int>(words[0]),
                          {static_cast<int>(words[1]), id, words[2], static_cast<pid_t>(words[3])});
    return id;
}

// Null if there is none.
ProgramTimer* timer_named_by(ThreadScheduler& scheduler, Thread& thread) {
    const auto& words = thread.request.arguments;
    Process& process = thread.process;
    const auto kind = static_cast<protocol::TimerKind>(words[0]);
    if (kind == protocol::TimerKind::alarm) {
        if (!process.alarm) {
            process.alarm = make_signal_timer(scheduler, process, CLOCK_MONOTONIC, {SIGALRM});
        }
        return process.alarm.get();
    }
    if (kind == protocol::TimerKind::posix) {
        const auto found = process.timers.find(static_cast<int>(words[1]));
        return found == process.timers.end() ? nullptr : found->second.get();
    }
    auto* file = dynamic_cast<TimerFile*>(process.file(words[1]));
    if (file != nullptr && thread.request.call == protocol::Call::timer_set) {
        file->forget_expirations();
    }
    return file != nullptr ? &file->timer : nullptr;
}

}  // namespace

std::int64_t answer_on_timer(ThreadScheduler& scheduler, Thread& thread) {
    const protocol::Request& request = thread.request;
    if (request.call == protocol::Call::timer_create) {
        return create_timer(scheduler, thread);
    }
    if (request.call == protocol::Call::timer_delete) {
        return thread.process.timers.erase(static_cast<int>(request.arguments[0])) != 0 ? 0 : -EINVAL;
    }
    ProgramTimer* timer = timer_named_by(scheduler, thread);
    if (timer == nullptr) {
        return -EINVAL;
    }
    thread.reply.extra = {timer->remaining().count(), timer->interval().count()};
    if (request.call == protocol::Call::timer_set) {
        timer->set(request.until, Time{request.arguments[2]});
    }
    // The ids of other CPU clocks are negative, and would read as errors.
    if (const auto owner = protocol::owner_of_clock(timer->clock())) {
        return owner->is_thread ? CLOCK_THREAD_CPUTIME_ID : CLOCK_PROCESS_CPUTIME_ID;
    }
    return timer->clock();
}

}  // namespace hcasim::host
