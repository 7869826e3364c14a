// The ladder of a round trip: a line for each node, and an arrow for each request.
#include <fmt/core.h>

#include <cmath>
#include <map>
#include <utility>

#include "tools/common/quoting.h"
#include "tools/trace/explain/sentences.h"
#include "tools/trace/explain/wording.h"
#include "tools/trace/names.h"
#include "tools/trace/report/figures.h"

namespace hcasim::trace {
namespace {

constexpr double chain_left = 190;
constexpr double chain_right = 1030;
constexpr std::size_t most_chain_nodes = 16;

class ChainLadder {
public:
    explicit ChainLadder(const RoundTrip& trip)
        : trip_(trip), height_(std::max(420.0, 110.0 * static_cast<double>(trip.hops.size()))) {
        for (const ChainHop& hop : trip.hops) {
            x_[hop.request->node] = x_[hop.request->peer] = 0;
        }
        // Between two nodes, the traffic of a third would only be in the way.
        for (const Flight& flight : trip.meanwhile) {
            if (trip.hops.size() > 2 && x_.size() < most_chain_nodes) {
                x_[flight.from] = 0;
            }
        }
        const double step =
            (chain_right - chain_left) / static_cast<double>(std::max<std::size_t>(x_.size(), 2) - 1);
        double next = chain_left;
        for (auto& [node, x] : x_) {
            x = std::exchange(next, next + step);
        }
    }

    std::string draw() {
        for (const auto& [node, x] : x_) {
            shapes_ += fmt::format(R"(<path class="rule" d="M{:.1f} 0V{}"/>)", x, height_);
            labels_ += fmt::format(R"(<text class="heading" x="{:.1f}" y="-24">node {}</text>)", x, node);
        }
        for (const Flight& flight : trip_.meanwhile) {
            if (x_.count(flight.from) != 0 && x_.count(flight.to) != 0 && flight.posted >= trip_.posted &&
                flight.ended <= trip_.posted + trip_.latency) {
                shapes_ += fmt::format(R"(<path class="other wire" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)",
                                       x_[flight.from], y(flight.posted), x_[flight.to], y(flight.ended));
            }
        }
        draw_time(trip_.posted + trip_.latency);
        for (const ChainHop& hop : trip_.hops) {
            draw_hop(hop);
        }
        return fmt::format(
            "<svg viewBox=\"0 -48 1200 {:.0f}\" role=\"img\" aria-label=\"Ladder of a round "
            "trip\">\n{}\n{}</svg>\n",
            height_ + 72, shapes_, labels_);
    }

private:
    double y(Time time) const { return height_ * to_ns(time - trip_.posted) / to_ns(trip_.latency); }

    void draw_time(Time time) {
        constexpr double line_height = 16;
        if (std::none_of(ticks_.begin(), ticks_.end(),
                         [&](double tick) { return std::abs(tick - y(time)) < line_height; })) {
            ticks_.push_back(y(time));
            shapes_ += fmt::format(R"(<path class="rule" d="M82 {:.1f}H1198"/>)", y(time));
            labels_ += fmt::format(R"(<text class="tick end" x="76" y="{:.1f}" dy="5">{}</text>)", y(time),
                                   rounded(time - trip_.posted));
        }
    }

    void draw_hop(const ChainHop& hop) {
        const TracedRequest& request = *hop.request;
        draw_time(request.posted);
        draw_stay(request.node, stage::await_thread, request.posted - hop.handle, hop.await_thread);
        draw_stay(request.node, stage::handle, request.posted, hop.handle);
        const Time late = hop.await_receiver();
        const int last = request.fetches() ? request.node : request.peer;
        draw_stay(last, stage::await_poll, request.ended(), late);

        const double top = y(request.posted);
        const double bottom = y(request.ended() - late);
        const double middle = (top + bottom) / 2;
        const double between = (x_[request.node] + x_[request.peer]) / 2;
        const ChainPoint turn{request.fetches() ? x_[request.peer] : between, middle};
        shapes_ += fmt::format(
            R"svg(<g><title>{}</title><polyline class="arrow wire" points="{:.1f},{:.1f} {:.1f},{:.1f} {:.1f},{:.1f}"/>)svg"
            R"svg(<path class="tip wire" d="M0 0l-13 -5v10z" transform="translate({:.1f} {:.1f}) rotate({:.1f})"/></g>)svg"
            "\n",
            xml_text(name_of(request.id) + ". " + describe_origin(request)), x_[request.node], top, turn.x,
            turn.y, x_[last], bottom, x_[last], bottom,
            std::atan2(bottom - turn.y, x_[last] - turn.x) * 180 / M_PI);
        labels_ += fmt::format(R"(<text class="label wire" x="{:.1f}" y="{:.1f}">{}: {}</text>)", between,
                               middle - 8, xml_text(describe_work(request)), rounded(request.latency - late));
    }

    void draw_stay(int node, const Stage& stage, Time ended, Time length) {
        constexpr double least_labelled_height = 8;
        const double top = y(ended - length);
        const double height = y(ended) - top;
        shapes_ += fmt::format(
            R"(<rect class="box cpu{}" x="{:.1f}" y="{:.1f}" width="16" height="{:.1f}"><title>{}</title></rect>)",
            stage.name == stage::handle ? "" : " queued", x_[node] - 8, top, height, xml_text(stage.meaning));
        if (height >= least_labelled_height) {
            labels_ +=
                fmt::format(R"(<text class="label cpu start" x="{:.1f}" y="{:.1f}" dy="5">{} {}</text>)",
                            x_[node] + 14, top + height / 2, stage.name, rounded(length));
        }
    }

    struct ChainPoint {
        double x;
        double y;
    };

    const RoundTrip& trip_;
    double height_;
    std::map<int, double> x_;  // by node
    std::vector<double> ticks_;
    std::string shapes_;
    std::string labels_;
};

}  // namespace

std::string chain_figure(const RoundTrip& trip) {
    return ChainLadder(trip).draw();
}

}  // namespace hcasim::trace
