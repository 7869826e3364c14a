#include "host/diagnoses/caveats.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/kernel/process/process.h"
#include "host/messages.h"

namespace hcasim::host {
namespace {

const char* why_not_counted(protocol::Doubt doubt) {
    switch (doubt) {
        case protocol::Doubt::no_decoder:
            return "could not load libhcasim-decoder.so, or the Zydis library behind it";
        case protocol::Doubt::no_room_for_copies:
            return "was refused memory for copies of its code";
        case protocol::Doubt::no_memory_map:
            return "could not read its map in /proc";
        case protocol::Doubt::rewrites_code:
            return "keeps rewriting its code";
        default:
            return "uses %gs, or an instruction that cannot be copied";
    }
}

}  // namespace

void Caveats::ran_on_in_silence(const Process& process, Time slip) {
    add("silence", process,
        fmt::format("this run was not exact: {} made no call for a long time, so the rest of the run went on "
                    "without it, and its clock had to jump by {}",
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
            "a system that has none), so its threads may race and its cycle counter shows the host's time. A "
            "program that reads that counter, as perftest does, prints wrong times or inf: take them from "
            "--trace FILE and `hcasim explain FILE` instead",
            process.name));
}

void Caveats::overtook(const Process& process) {
    add("overtaking", process,
        fmt::format("this run was not exact: a thread of {} computed for so long that it ran far ahead of "
                    "other threads, so a store or a signal may have reached it early or late",
                    process.name));
}

void Caveats::guessed_wait(const Process& process) {
    add("guess", process,
        fmt::format("this run was not exact: the instructions of {} were not counted, so the end of a wait "
                    "in it was guessed",
                    process.name));
}

void Caveats::take_doubts(const Process& process) {
    const std::uint32_t doubts = process.block ? (*process.block)->doubts.load() : 0;
    for (std::uint32_t bit = 0; bit < static_cast<std::uint32_t>(protocol::Doubt::count); ++bit) {
        const auto doubt = static_cast<protocol::Doubt>(bit);
        const bool matters =
            doubt == protocol::Doubt::too_many_threads || (process.uses_adapter && !process.real_clock);
        if ((doubts >> bit & 1) != 0 && matters) {
            admit(process, doubt);
        }
    }
}

void Caveats::admit(const Process& process, protocol::Doubt doubt) {
    if (doubt == protocol::Doubt::late_store) {
        guessed_wait(process);
    } else if (doubt == protocol::Doubt::too_many_threads) {
        const std::uint32_t most = (*process.block)->settings.slot_count;
        add("threads", process,
            fmt::format("{} could not start a thread: hcasim has room for {} in a process{}", process.name,
                        most,
                        most < protocol::max_threads ? " under this limit on file size (`ulimit -f`)" : ""));
    } else if (doubt == protocol::Doubt::skipped_laps) {
        add("laps", process,
            fmt::format(
                "this run was not exact: a loop in {} polled an empty CQ for so long that some of its passes "
                "were skipped, and then ended by itself; if it counts its passes, it ended too late",
                process.name));
    } else {
        add("uncounted", process,
            fmt::format(
                "this run was not exact: {} {}, so from then on its computing took no simulated time, and "
                "its waits were guessed",
                process.name, why_not_counted(doubt)));
    }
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
            fmt::format("{} computed for about {} that its {} of simulated time leave out, as its "
                        "instructions were not counted",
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
