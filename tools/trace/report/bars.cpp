// The figures that are tables with a bar in each row.
#include <fmt/core.h>

#include "tools/common/quoting.h"
#include "tools/trace/analysis/stages.h"
#include "tools/trace/explain/wording.h"
#include "tools/trace/names.h"
#include "tools/trace/report/figures.h"

namespace hcasim::trace {
namespace {

constexpr std::size_t most_load_bars = 24;

std::string bar_piece(std::string_view style, double share) {
    return share > 0 ? fmt::format(R"(<span class="{}" style="width:{:.3f}%"></span>)", style, 100 * share)
                     : "";
}

std::string tenths_of_ns(Time time) {
    return time > Time{} ? fmt::format("{:.1f}", to_ns(time)) : "";
}

std::string layer_strip(const TracedRequest& request) {
    std::string html = "<div class=\"layers\">";
    for (const auto& [layer, total] : time_by_layer(request)) {
        html += fmt::format(R"(<div class="{}" style="flex:{:.3f}">{} <b>{}</b></div>)", key_of(layer),
                            100 * to_ns(total) / to_ns(request.latency), title_of(layer), rounded(total));
    }
    return html + "</div>\n";
}

}  // namespace

std::string waterfall_figure(const TracedRequest& request) {
    const auto share = [&](Time time) { return to_ns(time) / to_ns(request.latency); };
    std::string rows;
    Step sum;
    for (const Step& step : request.steps) {
        rows += fmt::format(
            R"(<tr class="{}"><td class="place">{}</td><td><b>{}</b></td><td class="meaning">{}</td>)"
            R"(<td class="figure">{}</td><td class="figure">{}</td><td class="track"><div>{}{}{}</div></td></tr>)"
            "\n",
            key_of(layer_of(step.stage, step.resource)), place_of(step), xml_text(step.stage),
            xml_text(meaning_of(step.stage)), tenths_of_ns(step.waiting), tenths_of_ns(step.service),
            bar_piece("before", share(sum.total())), bar_piece("waiting", share(step.waiting)),
            bar_piece("service", share(step.service)));
        sum.waiting += step.waiting;
        sum.service += step.service;
    }
    return layer_strip(request) +
           fmt::format(
               R"(<table class="bars"><thead><tr><th>where</th><th colspan="2">stage</th>)"
               R"(<th class="figure"><span class="key waiting"></span> wait</th>)"
               R"(<th class="figure"><span class="key service"></span> work</th><th>in ns</th></tr></thead>)"
               "\n<tbody>{}</tbody>\n"
               R"(<tfoot><tr><td colspan="3">total</td><td class="figure">{}</td><td class="figure">{}</td>)"
               R"(<td class="figure track">= {} ns</td></tr></tfoot></table>)"
               "\n",
               rows, tenths_of_ns(sum.waiting), tenths_of_ns(sum.service), tenths_of_ns(request.latency));
}

std::string threads_figure(const std::vector<ThreadProfile>& threads) {
    constexpr std::size_t functions_named = 3;
    std::string html = R"(<table class="bars threads"><thead><tr><th>thread</th><th>node</th><th>)";
    for (const Stage& state : thread_states) {
        html += fmt::format(R"(<span class="key in-{0}" title="{1}"></span> {0} )", state.name,
                            xml_text(state.meaning));
    }
    html += "</th><th>computing in</th></tr></thead>\n";
    for (std::size_t index = 0; index < std::min(most_load_bars, threads.size()); ++index) {
        const ThreadProfile& thread = threads[index];
        std::string bar;
        for (const Stage& state : thread_states) {
            bar += bar_piece(fmt::format("in-{}", state.name), thread.share(thread.in(state)));
        }
        std::vector<std::string> functions;
        for (const HotFunction& function : thread.functions) {
            if (functions.size() < functions_named && thread.share(function.time) >= 0.01) {
                functions.push_back(title_of(*function.hottest) + " " + percent(thread.share(function.time)));
            }
        }
        html += fmt::format(
            R"(<tr><td>{}</td><td>{}</td><td class="track"><div>{}</div></td><td class="meaning">{}</td></tr>)"
            "\n",
            xml_text(title_of(*thread.identity)), thread.identity->node, bar, xml_text(listed(functions)));
    }
    return html + "</table>\n";
}

std::string utilisation_figure(const Findings& findings) {
    std::string html = "<table class=\"bars loads\">\n";
    for (std::size_t index = 0; index < std::min(most_load_bars, findings.loads.size()); ++index) {
        const Load& load = findings.loads[index];
        const bool is_limit = findings.limit && findings.limit->title == load.title();
        const std::string_view stage = load.resource.block == Block::gather ? stage::fill_buffer.name : "";
        html += fmt::format(R"(<tr class="{}{}"><td>{}</td><td class="figure">{}</td>)"
                            R"(<td class="track"><div>{}</div></td></tr>)"
                            "\n",
                            key_of(layer_of(stage, load.resource)), is_limit ? " limit" : "",
                            xml_text(load.title()), percent(load.utilisation),
                            bar_piece("service", load.utilisation));
    }
    return html + "</table>\n";
}

}  // namespace hcasim::trace
