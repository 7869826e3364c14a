#include "tools/trace/explain/program_text.h"

#include <fmt/core.h>

#include "tools/common/quoting.h"
#include "tools/trace/analysis/stages.h"
#include "tools/trace/explain/sentences.h"
#include "tools/trace/explain/text_table.h"
#include "tools/trace/explain/wording.h"
#include "tools/trace/names.h"

namespace hcasim::trace {
namespace {

constexpr std::size_t threads_listed = 6;
constexpr std::size_t functions_listed = 5;
constexpr std::size_t spans_listed = 12;
// Below this share of a thread's time, its few samples would mislead.
constexpr double telling_computing = 0.2;

std::string rest_of(std::size_t count, std::size_t listed) {
    return count > listed ? fmt::format("  and {} more, which --json lists\n\n", count - listed) : "\n";
}

std::string round_trip_section(const RoundTrip& trip) {
    std::vector<TextRow> rows = {{"where", "stage", "ns", "share"}};
    const auto add_row = [&](const std::string& place, std::string_view stage, Time time,
                             const std::string& meaning) {
        if (time > Time{}) {
            rows.push_back({place, std::string(stage), exact_ns(time),
                            percent(to_ns(time) / to_ns(trip.latency)), meaning});
        }
    };
    for (const ChainHop& hop : trip.hops) {
        const TracedRequest& request = *hop.request;
        const std::string node = fmt::format("node {}", request.node);
        const std::string thread = title_of(*request.origin.thread);
        add_row(node, stage::await_thread, hop.await_thread, thread + " is busy with other requests");
        add_row(node, stage::handle, hop.handle,
                thread + " works on it, and posts" +
                    (request.origin.site != nullptr ? " in " + title_of(*request.origin.site) : ""));
        add_row(fmt::format("{} to {}", node, request.peer), "request",
                request.latency - hop.await_receiver(), name_of(request.id) + ": " + describe_work(request));
        for (const Step& step : request.steps) {
            add_row(fmt::format("node {}", step.resource.node), step.stage,
                    awaits_receiver(step) ? step.total() : Time{}, std::string(meaning_of(step.stage)));
        }
    }
    rows.push_back({"", "total", exact_ns(trip.latency)});
    return fmt::format("{}\n\n{}\n", describe_chain(trip), text_table(rows, "<<>><"));
}

std::string threads_section(const Findings& findings) {
    std::vector<TextRow> rows = {{"thread", "node", "core"}};
    for (const Stage& state : thread_states) {
        rows[0].emplace_back(state.name);
    }
    for (std::size_t index = 0; index < std::min(threads_listed, findings.threads.size()); ++index) {
        const ThreadProfile& thread = findings.threads[index];
        TextRow& row = rows.emplace_back(TextRow{
            title_of(*thread.identity), std::to_string(thread.identity->node), std::to_string(thread.core)});
        for (const Time time : thread.states) {
            row.push_back(time > Time{} ? percent(thread.share(time)) : "");
        }
    }
    return fmt::format("{}\n\n{}{}", describe_threads(findings), text_table(rows, "<>>>>>>>"),
                       rest_of(findings.threads.size(), threads_listed));
}

std::string functions_section(const ThreadProfile& thread) {
    std::vector<TextRow> rows = {{"share", "time", "function, and its hottest line"}};
    for (std::size_t index = 0; index < std::min(functions_listed, thread.functions.size()); ++index) {
        const HotFunction& function = thread.functions[index];
        rows.push_back(
            {percent(thread.share(function.time)), rounded(function.time), title_of(*function.hottest)});
    }
    return fmt::format("Where {} computed:\n\n{}\n", title_of(*thread.identity), text_table(rows, ">><"));
}

std::string spans_section(const std::vector<SpanProfile>& spans) {
    std::vector<TextRow> rows = {{"span", "count", "median", "99th", "most", "total"}};
    for (std::size_t index = 0; index < std::min(spans_listed, spans.size()); ++index) {
        const Distribution& length = spans[index].length;
        rows.push_back({printable(spans[index].label), std::to_string(length.count()),
                        rounded(length.quantile(0.5)), rounded(length.quantile(0.99)), rounded(length.most()),
                        rounded(length.total())});
    }
    return "The spans that the programs marked:\n\n" + text_table(rows, "<>>>>>") +
           rest_of(spans.size(), spans_listed);
}

const ThreadProfile& thread_of_interest(const Findings& findings) {
    const ThreadProfile* limiting = findings.limit ? findings.profile_of(findings.limit->thread) : nullptr;
    return limiting != nullptr ? *limiting : findings.threads.front();
}

}  // namespace

std::string program_sections(const Findings& findings) {
    std::string text = findings.round_trips ? round_trip_section(*findings.round_trips->typical) : "";
    if (!findings.threads.empty()) {
        const ThreadProfile& thread = thread_of_interest(findings);
        const bool computes =
            !thread.functions.empty() && thread.share(thread.in(stage::computing)) >= telling_computing;
        text += threads_section(findings) + (computes ? functions_section(thread) : "");
    }
    return text + (findings.spans.empty() ? "" : spans_section(findings.spans));
}

std::string group_sections(const Findings& findings) {
    std::string text;
    for (const GroupTable& table : findings.tables) {
        std::vector<TextRow> rows = {{std::string(name_of(table.grouping)), "requests", "bytes", "median",
                                      "99th", "most", "a post takes"}};
        for (const RequestGroup& group : table.groups) {
            const Distribution& latency = group.latency;
            rows.push_back({group.title, std::to_string(latency.count()), std::to_string(group.bytes),
                            rounded(latency.quantile(0.5)), rounded(latency.quantile(0.99)),
                            rounded(latency.most()), rounded(group.posting / latency.count())});
        }
        text += (text.empty() ? "" : "\n") + text_table(rows, "<>>>>>>");
    }
    return text;
}

}  // namespace hcasim::trace
