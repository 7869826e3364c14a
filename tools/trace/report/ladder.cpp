// The ladder diagram: the requester on the left and the responder on the right, each with a column for its
// CPU and one for its adapter. PCIe and the wire are the spaces between the columns.
#include <fmt/core.h>

#include <cmath>

#include "tools/common/quoting.h"
#include "tools/trace/analysis/stages.h"
#include "tools/trace/explain/wording.h"
#include "tools/trace/report/figures.h"
#include "tools/trace/report/time_scale.h"

namespace hcasim::trace {
namespace {

constexpr double ladder_height = 820;
constexpr double label_width = 60;
constexpr double label_height = 17;
constexpr double ladder_middle = 640;

// A column's edges, as distances from the middle.
struct LadderColumn {
    double inner;
    double outer;

    double centre() const { return (inner + outer) / 2; }
};
constexpr LadderColumn adapter_column{105, 255};
constexpr LadderColumn pcie_column{255, 440};
constexpr LadderColumn cpu_column{440, 555};

struct LadderPoint {
    double x;
    double y;
};

class Ladder {
public:
    explicit Ladder(const TracedRequest& request) : request_(request), y_(request, ladder_height) {}

    std::string draw() {
        draw_columns();
        draw_times();
        for (const KeptStay& stay : request_.stays) {
            if (stay.ended > stay.started) {
                draw_stay(stay);
            }
        }
        for (const KeptStay& stay : request_.stays) {
            if (stay.ended == stay.started && layer_of(stay.stage, stay.resource) == Layer::adapter) {
                draw_wait(stay);
            }
        }
        return fmt::format(
            "<svg viewBox=\"0 -64 1200 {:.0f}\" role=\"img\" aria-label=\"Ladder diagram\">\n{}\n{}</svg>\n",
            y_.height() + 84, shapes_, labels_);
    }

private:
    double side_of(const KeptStay& stay) const { return stay.resource.node == request_.node ? -1 : 1; }

    void draw_columns() {
        const auto remote =
            std::find_if(request_.stays.begin(), request_.stays.end(), [&](const KeptStay& stay) {
                return stay.resource.block == Block::transport && side_of(stay) > 0;
            });
        heading("", ladder_middle - pcie_column.centre(), -42,
                fmt::format("requester, node {}", request_.node));
        if (remote != request_.stays.end()) {
            heading("", ladder_middle + pcie_column.centre(), -42,
                    fmt::format("responder, node {}", remote->resource.node));
        }
        heading("wire", ladder_middle, -16, "wire");
        for (const double side : {-1, 1}) {
            heading("cpu", ladder_middle + side * cpu_column.centre(), -16, "CPU");
            heading("pcie", ladder_middle + side * pcie_column.centre(), -16, "PCIe");
            heading("adapter", ladder_middle + side * adapter_column.centre(), -16, "adapter");
            shapes_ += rectangle("column cpu", side, cpu_column, -6, y_.height() + 6);
            shapes_ += rectangle("column adapter", side, adapter_column, -6, y_.height() + 6);
        }
    }

    // The moments at which the request changes hands are more use than round numbers.
    void draw_times() {
        draw_time(request_.posted + request_.latency, "mark");
        draw_time(request_.posted, "rule");
        for (const KeptStay& stay : request_.stays) {
            if (stay.evidence == Evidence::Kind::packet) {
                draw_time(stay.started, "rule");
            } else if (stay.stage == stage::cable || layer_of(stay.stage, stay.resource) == Layer::pcie) {
                draw_time(stay.ended, "rule");
            }
        }
        for (const TimeScale::Piece& piece : y_.pieces()) {
            if (piece.is_folded) {
                shapes_ +=
                    fmt::format(R"(<rect class="break" x="80" y="{:.1f}" width="1120" height="{:.1f}"/>)",
                                piece.top + 6, piece.height - 12);
                label("label", {ladder_middle, piece.top + piece.height / 2},
                      rounded(piece.to - piece.from) + ", not to scale");
            }
        }
    }

    void draw_time(Time time, std::string_view style) {
        // Three digits would not tell apart the moments that follow a long wait.
        const double us = to_ns(time - request_.posted) / 1000;
        const std::string text = us >= 10 && us < 10000 ? fmt::format("{:.{}f} us", us, us < 1000 ? 2 : 1)
                                                        : rounded(time - request_.posted);
        if (label("tick end", {76, y_(time)}, text)) {
            shapes_ += fmt::format(R"(<path class="{}" d="M82 {:.1f}H1198"/>)", style, y_(time));
        }
    }

    void draw_stay(const KeptStay& stay) {
        shapes_ += fmt::format(R"(<g><title>{}: {}</title>)", xml_text(stay.stage),
                               rounded(stay.ended - stay.started));
        const Layer layer = layer_of(stay.stage, stay.resource);
        if (layer == Layer::cpu) {
            draw_cpu(stay);
        } else if (layer == Layer::pcie) {
            draw_pcie(stay);
        } else if (layer == Layer::adapter) {
            draw_adapter(stay);
        } else if (stay.evidence == Evidence::Kind::packet) {
            draw_packet(stay);
        }
        shapes_ += "</g>\n";
    }

    void draw_cpu(const KeptStay& stay) {
        const double side = side_of(stay);
        shapes_ += rectangle("box cpu", side, cpu_column, y_(stay.started), y_(stay.ended));
        if (stay.stage == stage::post_send || stay.stage == stage::poll || stay.stage == stage::interrupt) {
            const double below = y_(end_of_call(stay));
            label("label cpu", {ladder_middle + side * cpu_column.centre(), below + 10}, stay.stage);
        }
    }

    // The steps of a post go on after the WQE has been written.
    Time end_of_call(const KeptStay& call) const {
        Time end = call.ended;
        for (const KeptStay& step : request_.stays) {
            end = step.resource.block == Block::cpu && step.started == end ? step.ended : end;
        }
        return end;
    }

    void draw_adapter(const KeptStay& stay) {
        const double top = y_(stay.started);
        const double bottom = y_(stay.ended);
        shapes_ += rectangle("box adapter", side_of(stay), adapter_column, top, bottom);
        if (bottom - top >= 13) {
            label("inside", {ladder_middle + side_of(stay) * adapter_column.centre(), (top + bottom) / 2},
                  stay.stage);
        }
    }

    // A stage that only waits, as for a read that serves no one request.
    void draw_wait(const KeptStay& stay) {
        const double top = y_(stay.queued);
        const double bottom = y_(stay.started);
        if (bottom - top >= 13) {
            shapes_ += rectangle("box adapter queued", side_of(stay), adapter_column, top, bottom);
            label("stalled", {ladder_middle + side_of(stay) * adapter_column.centre(), (top + bottom) / 2},
                  stay.stage);
        }
    }

    // A read is drawn as turning at the host half-way through, which the trace does not record.
    void draw_pcie(const KeptStay& stay) {
        const double host = ladder_middle + side_of(stay) * pcie_column.outer;
        const double adapter = ladder_middle + side_of(stay) * pcie_column.inner;
        const double top = y_(stay.started);
        const double bottom = y_(stay.ended);
        const double middle = (top + bottom) / 2;
        const Block block = stay.resource.block;
        // Labels stand in the free corner beside their arrows.
        const double inwards = (adapter - host) / 5;
        LadderPoint place{(host + adapter) / 2 + inwards, middle};
        if (block == Block::doorbell) {
            arrow("pcie", {{host, top}, {adapter, bottom}});
            place = {(host + adapter) / 2 + inwards / 4, top - 2};
        } else if (block == Block::cq || block == Block::msix) {
            arrow("pcie", {{adapter, top}, {host, bottom}});
            place.y = bottom + (block == Block::cq ? -4 : label_height);
        } else if (block == Block::host_memory || block == Block::eq) {
            arrow("pcie", {{adapter, top}, {host, bottom}});
            place = {place.x - 1.5 * inwards, top - (block == Block::eq ? 2 * label_height : 6)};
        } else {
            arrow("pcie", {{adapter, top}, {host, middle}, {adapter, bottom}});
        }
        label("label pcie", place, stay.stage);
    }

    // The band between its first byte and its last. A packet that never arrived stops half-way.
    void draw_packet(const KeptStay& wire) {
        const KeptStay* hop = following(wire, stage::fabric_switch);
        const KeptStay* cable = following(hop != nullptr ? *hop : wire, stage::cable);
        const bool crosses = cable != nullptr && side_of(*cable) != side_of(wire);
        const LadderPoint first{ladder_middle + side_of(wire) * adapter_column.inner, y_(wire.started)};
        const LadderPoint last{first.x, y_(wire.ended)};
        const LadderPoint arrival{crosses ? 2 * ladder_middle - first.x : ladder_middle,
                                  cable != nullptr ? y_(cable->ended) : last.y};
        shapes_ += fmt::format(R"(<path class="body wire" d="M{:.1f} {:.1f}V{:.1f}L{:.1f} {:.1f}v{:.1f}z"/>)",
                               first.x, first.y, last.y, arrival.x, arrival.y, first.y - last.y);
        arrow("wire", {last, arrival});
        label("label wire", {ladder_middle, last.y - 8}, packet_title(wire.data, wire.bytes));
    }

    const KeptStay* following(const KeptStay& stay, std::string_view stage) const {
        const auto next = std::find_if(
            request_.stays.begin(), request_.stays.end(),
            [&](const KeptStay& each) { return each.stage == stage && each.queued == stay.ended; });
        return next != request_.stays.end() ? &*next : nullptr;
    }

    static std::string rectangle(std::string_view style, double side, const LadderColumn& column, double top,
                                 double bottom) {
        return fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{}" height="{:.1f}"/>)", style,
                           ladder_middle + (side < 0 ? -column.outer : column.inner), top,
                           column.outer - column.inner, std::max(bottom - top, 1.5));
    }

    void arrow(std::string_view layer, const std::vector<LadderPoint>& points) {
        shapes_ += fmt::format(R"(<polyline class="arrow {}" points=")", layer);
        for (const LadderPoint& point : points) {
            shapes_ += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
        }
        const LadderPoint& tip = points.back();
        const LadderPoint& from = points[points.size() - 2];
        shapes_ += fmt::format(
            R"svg("/><path class="tip {}" d="M0 0l-13 -5v10z" transform="translate({:.1f} {:.1f}) rotate({:.1f})"/>)svg",
            layer, tip.x, tip.y, std::atan2(tip.y - from.y, tip.x - from.x) * 180 / M_PI);
    }

    void heading(std::string_view layer, double x, double y, std::string_view text) {
        labels_ += fmt::format(R"(<text class="heading {}" x="{}" y="{}">{}</text>)", layer, x, y, text);
    }

    // False if another label is in the way.
    bool label(std::string_view style, const LadderPoint& at, std::string_view text) {
        if (std::any_of(taken_.begin(), taken_.end(), [&](const LadderPoint& other) {
                return std::abs(other.x - at.x) < label_width && std::abs(other.y - at.y) < label_height;
            })) {
            return false;
        }
        taken_.push_back(at);
        labels_ += fmt::format(R"(<text class="{}" x="{:.1f}" y="{:.1f}" dy="5">{}</text>)", style, at.x,
                               at.y, xml_text(text));
        return true;
    }

    const TracedRequest& request_;
    TimeScale y_;
    std::string shapes_;
    std::string labels_;
    std::vector<LadderPoint> taken_;
};

}  // namespace

std::string ladder_figure(const TracedRequest& request) {
    return Ladder(request).draw();
}

}  // namespace hcasim::trace
