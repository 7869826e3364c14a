#include "host/diagnoses/caveats.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/kernel/process/process.h"
#include "host/messages.h"

namespace hcasim::host {

void Caveats::ran_on_in_silence(const Process& process, Time slip) {
    add("silence", process,
        fmt::format(
            "this run was not exact: {} made no call for a long time, so the rest went on without it, "
            "and it lost {}",
            process.name, describe(slip)));
}

void Caveats::followed_wall_clock(const Process& process) {
    add("outside", process,
        fmt::format("this run was not exact: {} waited for something outside the simulation, and timers "
                    "followed the wall clock meanwhile",
                    process.name));
}

void Caveats::ran_untrapped(const Process& process) {
    add("untrapped", process,
        fmt::format(
            "this run was not exact: {} ran without traps (under a debugger or valgrind, in Go, or on "
            "a system that has none), so its threads may race and its cycle counter shows the host's time",
            process.name));
}

void Caveats::escaped(const Process& process) {
    add("escape", process,
        fmt::format("{} escaped the simulation (a static or setuid program cannot be preloaded): it saw no "
                    "adapter, and the host's time",
                    process.name));
}

void Caveats::used_remote_shell(const Process& process) {
    add("ssh", process,
        fmt::format("{} connected to an ssh port, and whatever it started there escaped the simulation; use "
                    "`hcasim node N -- CMD`",
                    process.name));
}

void Caveats::judge_uncharged_computing(const Process& process, Time now) {
    constexpr Time least_worth_telling = std::chrono::milliseconds(100);
    const Time computing = std::min<std::chrono::nanoseconds>(process.uncharged, std::chrono::hours(1000));
    if (computing > least_worth_telling && computing > (now - process.born) / 2) {
        add("computing", process,
            fmt::format("{} computed for about {} that its {} of simulated time leave out; charge it with "
                        "--set host.cpu_time_scale=1, or repeatably with --set host.call_gap=DURATION",
                        process.name, describe(computing), describe(now - process.born)));
    }
}

void Caveats::tell() {
    for (; told_ < caveats_.size(); ++told_) {
        say(caveats_[told_].line);
    }
}

void Caveats::add(const char* cause, const Process& process, std::string line) {
    constexpr std::size_t most = 20;
    std::string key = cause + process.name;
    const auto is_same = [&](const Caveat& caveat) { return caveat.key == key; };
    if (caveats_.size() < most && std::none_of(caveats_.begin(), caveats_.end(), is_same)) {
        caveats_.push_back({std::move(key), std::move(line)});
    }
}

}  // namespace hcasim::host
