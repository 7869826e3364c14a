#include "tools/trace/explain/text.h"

#include <fmt/core.h>

#include "tools/common/quoting.h"
#include "tools/trace/analysis/stages.h"
#include "tools/trace/explain/comparison.h"
#include "tools/trace/explain/program_text.h"
#include "tools/trace/explain/sentences.h"
#include "tools/trace/explain/text_table.h"
#include "tools/trace/explain/wording.h"
#include "tools/trace/names.h"

namespace hcasim::trace {
namespace {

constexpr std::size_t busiest_listed = 6;

std::string ns_or_blank(Time time) {
    return time == Time{} ? "" : exact_ns(time);
}

std::string signed_ns(Time time) {
    return (time > Time{} ? "+" : "") + ns_or_blank(time);
}

std::string path_table(const TracedRequest& request) {
    std::vector<TextRow> rows = {{"where", "stage", "waiting ns", "service ns", "share"}};
    Step sum;
    for (const Step& step : request.steps) {
        rows.push_back({place_of(step), std::string(step.stage), ns_or_blank(step.waiting),
                        ns_or_blank(step.service), percent(to_ns(step.total()) / to_ns(request.latency)),
                        std::string(meaning_of(step.stage))});
        sum.waiting += step.waiting;
        sum.service += step.service;
    }
    rows.push_back({"", "total", exact_ns(sum.waiting), exact_ns(sum.service), "",
                    "= " + exact_ns(request.latency) + " ns"});
    return text_table(rows, "<<>>><");
}

std::string layer_shares(const TracedRequest& request) {
    const std::map<Layer, Time> totals = time_by_layer(request);
    std::vector<std::string> shares;
    shares.reserve(totals.size());
    for (const auto& [layer, total] : totals) {
        shares.push_back(fmt::format("{} {}", title_of(layer), rounded(total)));
    }
    return "By layer: " + listed(shares) + ".\n";
}

std::string stream_section(const Findings& findings, const Limit& limit) {
    std::vector<TextRow> rows = {{"busy", "resource"}};
    for (std::size_t index = 0; index < std::min(busiest_listed, findings.loads.size()); ++index) {
        rows.push_back({percent(findings.loads[index].utilisation), findings.loads[index].title()});
    }
    return fmt::format("A stream: {}, with {} in flight.\n{}\n{}\n\n{}\n", describe_rate(findings),
                       findings.round_trips
                           ? fmt::format("{:.1f} round trips", findings.round_trips->in_flight())
                           : fmt::format("{:.1f}", findings.in_flight),
                       describe_limit(limit), limit.remedy, text_table(rows, "><"));
}

std::string run_section(const Findings& findings, std::string_view label) {
    const std::string indent(label.size(), ' ');
    std::string text = fmt::format("{}{}\n{}{}\n", label, shell_line(findings.run.command_line), indent,
                                   describe_latencies(findings));
    if (findings.round_trips) {
        text += fmt::format("{}{}\n", indent, describe_round_trips(findings));
    }
    for (const std::string& note : reservations(findings)) {
        text += fmt::format("{}{}\n", indent, note);
    }
    return text;
}

std::string compared_run_section(const Findings& findings, std::string_view label) {
    std::string text = run_section(findings, label);
    if (findings.limit) {
        text +=
            fmt::format("   A stream: {}. {}\n", describe_rate(findings), describe_limit(*findings.limit));
    }
    return text + fmt::format("   {}, {}: {}, until {}.\n", findings.role, name_of(findings.shown->id),
                              describe_work(*findings.shown), findings.shown->ending);
}

}  // namespace

std::string explanation(const Findings& findings) {
    std::string text = run_section(findings, "") + "\n";
    if (!findings.tables.empty()) {
        return text + group_sections(findings);
    }
    text += findings.limit ? stream_section(findings, *findings.limit) : "";
    text += findings.question.asks_for_typical() ? program_sections(findings) : "";
    const TracedRequest& request = *findings.shown;
    return text + fmt::format("{}, {}: {}, {}.\n{}From ibv_post_send until {}:\n\n{}\n{}", findings.role,
                              name_of(request.id), describe_work(request), describe_post(request),
                              request.origin.thread != nullptr ? describe_origin(request) + "\n" : "",
                              request.ending, path_table(request), layer_shares(request));
}

std::string comparison(const Findings& a, const Findings& b) {
    std::string text = compared_run_section(a, "A: ") + compared_run_section(b, "B: ");
    for (const std::string& change : changed_parameters(a.run, b.run)) {
        text += fmt::format("Parameter {}.\n", change);
    }
    if (!a.tables.empty()) {
        return fmt::format("{}\nA:\n{}\nB:\n{}", text, group_sections(a), group_sections(b));
    }
    std::vector<TextRow> rows = {{"where", "stage", "A ns", "B ns", "B - A"}};
    for (const StepPair& pair : pair_steps(*a.shown, *b.shown)) {
        const Layer layer = layer_of(pair.step.stage, pair.step.resource);
        const char* const side = pair.step.leg % 2 == 0 ? "requester " : "responder ";
        rows.push_back({(layer == Layer::wire ? "" : side) + std::string(title_of(layer)),
                        std::string(pair.step.stage), ns_or_blank(pair.a), ns_or_blank(pair.b),
                        signed_ns(pair.change()),
                        std::string(pair.a != pair.b ? meaning_of(pair.step.stage) : "")});
    }
    rows.push_back({"", "total", exact_ns(a.shown->latency), exact_ns(b.shown->latency),
                    signed_ns(b.shown->latency - a.shown->latency)});
    return fmt::format("{}\n{}\n{}{}\n", text, text_table(rows, "<<>>><"),
                       are_alike(*a.shown, *b.shown) ? "" : describe_unlikeness(a, b) + "\n", verdict(a, b));
}

}  // namespace hcasim::trace
