#include "tools/trace/report/report.h"

#include <fmt/core.h>

#include "tools/common/quoting.h"
#include "tools/trace/explain/sentences.h"
#include "tools/trace/explain/wording.h"
#include "tools/trace/names.h"
#include "tools/trace/report/figures.h"

namespace hcasim::trace {
namespace {

constexpr std::string_view report_style =
#include "report_style.inc"
    ;

std::string report_section(std::string_view id, std::string_view title, std::string_view caption,
                           const std::string& figure) {
    return fmt::format("<section id=\"{}\"><h2>{}</h2>\n<p>{}</p>\n{}</section>\n", id, title,
                       xml_text(caption), figure);
}

std::string path_caption(std::string_view role, const TracedRequest& request) {
    return fmt::format("{}, {}, from ibv_post_send until {}.", role, name_of(request.id), request.ending);
}

std::string callouts(const Findings& findings) {
    std::string html;
    if (const std::optional<Limit>& limit = findings.limit) {
        html += fmt::format("<p class=\"callout\"><b>{}</b> {}</p>\n", xml_text(describe_limit(*limit)),
                            xml_text(limit->remedy));
    }
    for (const std::string& note : reservations(findings)) {
        html += fmt::format("<p class=\"callout\">{}</p>\n", xml_text(note));
    }
    return html;
}

std::string program_figures(const Findings& findings) {
    std::string html;
    if (findings.round_trips) {
        const RoundTrip& trip = *findings.round_trips->typical;
        html += report_section("chain", "A round trip",
                               fmt::format("{} {} The faint lines are other requests.",
                                           describe_round_trips(findings), describe_chain(trip)),
                               chain_figure(trip));
    }
    if (!findings.threads.empty()) {
        html += report_section("threads", "Each thread's time", describe_threads(findings),
                               threads_figure(findings.threads));
    }
    return html;
}

std::string request_sections(const Findings& findings, const TracedRequest& request) {
    std::string html = fmt::format("<section id=\"waterfall\"><h2>One request</h2>\n<p>{}</p>\n{}",
                                   xml_text(path_caption(findings.role, request)), waterfall_figure(request));
    if (const TracedRequest& slowest = *findings.slowest; slowest.latency > request.latency) {
        html +=
            fmt::format("<details><summary>The slowest request took {}</summary>\n<p>{}</p>\n{}</details>\n",
                        rounded(slowest.latency), xml_text(path_caption(describe_work(slowest), slowest)),
                        waterfall_figure(slowest));
    }
    html += "</section>\n";
    html += report_section(
        "ladder", "Who does what, and when",
        "Time runs downwards. The latency ends at the dashed line; work off the critical path is shown too.",
        ladder_figure(request));
    html += report_section("latencies", "All requests", describe_latencies(findings),
                           histogram_figure(findings.latency));
    html += report_section("utilisation", "How busy each resource was",
                           fmt::format("Of the {} in which a request was in flight: {}.",
                                       rounded(findings.active), describe_rate(findings)),
                           utilisation_figure(findings));
    return html +
           report_section(
               "bytes", "The bytes",
               fmt::format("What request {} left in memory and put on the wire. All of it is big-endian.",
                           name_of(request.id)),
               evidence_figure(request));
}

// What takes the most time comes first.
std::string all_sections(const Findings& findings) {
    const RoundTrip* trip = findings.round_trips ? findings.round_trips->typical.get() : nullptr;
    const bool is_programs =
        (findings.limit && (findings.limit->key == "core" || findings.limit->key == "thread")) ||
        (trip != nullptr && (trip->hops.size() > 2 || 2 * trip->in_threads() > trip->latency));
    const std::string of_request = findings.shown ? request_sections(findings, *findings.shown) : "";
    return is_programs ? program_figures(findings) + of_request : of_request + program_figures(findings);
}

std::string headline(const Findings& findings) {
    if (!findings.shown) {
        return "No request was recorded from post to end";
    }
    return describe_work(*findings.shown) + ": " +
           (findings.limit ? describe_rate(findings) : rounded(findings.shown->latency));
}

}  // namespace

std::string report_html(const Findings& findings) {
    return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<title>hcasim: {0}</title>
<style>
{1}</style></head><body>
<header><h1>{0}</h1>
<p><code id="command">{2}</code></p>
{3}</header>
{4}<footer><p><br>Simulated by hcasim {5}. None of these times was measured on hardware.</p></footer>
</body></html>
)",
                       xml_text(headline(findings)), report_style,
                       xml_text(shell_line(findings.run.command_line)), callouts(findings),
                       all_sections(findings), xml_text(findings.run.hcasim_version));
}

}  // namespace hcasim::trace
