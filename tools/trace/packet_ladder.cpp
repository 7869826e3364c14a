#include "tools/trace/packet_ladder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "tools/common/quoting.h"
#include "tools/trace/decode/summary.h"
#include "tools/trace/explain/wording.h"
#include "tools/trace/names.h"
#include "tools/trace/trace_file.h"

namespace hcasim::trace {
namespace {

constexpr std::size_t most_ladder_packets = 40;
constexpr std::uint32_t management_qpn = 1;
constexpr double rung_height = 17;
constexpr double first_lane = 330;
constexpr double lane_spacing = 330;
constexpr double right_margin = 230;

constexpr std::string_view packet_ladder_style =
    "text { font: 13px sans-serif; fill: #17202a } .node { font-size: 16px; font-weight: bold; text-anchor: "
    "middle }"
    " .time { fill: #56616e; text-anchor: end } .left { text-anchor: end } path { fill: none; stroke-width: "
    "1.6 }"
    " .lane { stroke: #56616e } .request { stroke: #0067a5 } .response { stroke: #007f5f } .trouble { "
    "stroke: #c0262d }"
    " text.request { fill: #0067a5; stroke: none } text.response { fill: #007f5f; stroke: none }"
    " text.trouble { fill: #c0262d; stroke: none }";

struct DrawnPacket {
    RequestId request;
    std::string title;
    std::string_view style;
    int from = 0;
    Time sent{};
    Time latest{};  // the end of its latest stage, at which the next is queued
    std::optional<int> to{};
    Time checked = never;
    std::string_view drop{};
};

class PacketLadder : public Output {
public:
    explicit PacketLadder(const std::string& path) : file_("ladder", path) {}

    void record(const Probe& probe) override {
        if (probe.evidence.kind == Evidence::Kind::packet) {
            note_packet(probe);
        } else if (probe.stage == stage::fabric_switch || probe.stage == stage::cable) {
            follow(probe);
        } else if (probe.stage == stage::receive_pipeline) {
            note_pipeline(probe);
        } else if (stage::is_drop(probe.stage) && probe.stage != stage::drop_injected) {
            note_drop(probe);
        }
    }

    void finish(const RunEnd& /*end*/) override {
        for (const DrawnPacket& packet : packets_) {
            lanes_[packet.from] = lanes_[packet.to.value_or(packet.from)] = 0;
            rungs_[packet.sent] = rungs_[packet.latest] = 0;
        }
        const double right = number_off(lanes_, first_lane, lane_spacing);
        const double bottom = number_off(rungs_, 60, rung_height) + rung_height;
        std::string body;
        for (const auto& [node, x] : lanes_) {
            body += fmt::format(
                R"(<text class="node" x="{0}" y="28">node {1}</text><path class="lane" d="M{0} 40V{2}"/>)"
                "\n",
                x, node, bottom);
        }
        for (const DrawnPacket& packet : packets_) {
            body += draw(packet);
        }
        const std::string rest = left_out_ > 0 ? fmt::format(" {} more followed.", left_out_) : "";
        file_.close(fmt::format(
            R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}">)"
            "\n"
            R"(<style>{2}</style><rect width="100%" height="100%" fill="white"/>)"
            "\n{3}"
            R"(<text x="20" y="{4}">{5}, simulated by hcasim.{6} Time runs downwards, and is not to scale.</text></svg>)"
            "\n",
            std::max(right, first_lane + lane_spacing) + right_margin, bottom + 44, packet_ladder_style, body,
            bottom + 28, counted(static_cast<std::int64_t>(packets_.size()), "packet"), rest));
    }

private:
    template <typename Places>
    static double number_off(Places& places, double first, double step) {
        double last = first - step;
        for (auto& [key, place] : places) {
            place = last += step;
        }
        return last;
    }

    void note_packet(const Probe& probe) {
        const auto headers = decode_head(probe.evidence, probe.bytes);
        if (!headers || packets_.size() == most_ladder_packets) {
            ++left_out_;
            return;
        }
        const std::string_view name = packet_name(*headers);
        const std::string title = headers->destination_qpn == management_qpn
                                      ? "a management datagram"
                                      : fmt::format("{}, PSN {}", upper_case(name), headers->psn);
        const bool is_repeat = !ib::is_response(headers->operation) &&
                               headers->destination_qpn != management_qpn &&
                               std::any_of(packets_.begin(), packets_.end(), [&](const DrawnPacket& each) {
                                   return each.request == probe.request && each.title == title;
                               });
        const std::string_view style = name == "nak" || name == "rnr_nak"    ? "trouble"
                                       : ib::is_response(headers->operation) ? "response"
                                                                             : "request";
        packets_.push_back({probe.request, title + (is_repeat ? ", again" : ""), style, probe.resource.node,
                            probe.started, probe.ended});
        if (probe.stage == stage::loopback) {
            packets_.back().to = probe.resource.node;
        }
    }

    void follow(const Probe& probe) {
        for (DrawnPacket& packet : packets_) {
            if (packet.request == probe.request && packet.latest == probe.queued && !packet.to) {
                packet.latest = probe.ended;
                packet.to =
                    probe.stage == stage::cable ? std::optional<int>(probe.resource.node) : std::nullopt;
                return;
            }
        }
    }

    // The pipeline's stage is recorded as the packet arrives.
    void note_pipeline(const Probe& probe) {
        const auto packet = std::find_if(packets_.rbegin(), packets_.rend(), [&](const DrawnPacket& each) {
            return each.request == probe.request && each.to == probe.resource.node && each.checked == never;
        });
        if (packet != packets_.rend()) {
            packet->checked = probe.ended;
        }
    }

    void note_drop(const Probe& probe) {
        const auto packet = std::find_if(packets_.rbegin(), packets_.rend(), [&](const DrawnPacket& each) {
            return each.request == probe.request && each.to == probe.resource.node &&
                   each.checked <= probe.ended;
        });
        if (packet != packets_.rend() && (left_out_ == 0 || packet->checked == probe.ended)) {
            packet->drop = probe.stage;
        }
    }

    std::string draw(const DrawnPacket& packet) const {
        const double from = lanes_.at(packet.from);
        const double top = rungs_.at(packet.sent);
        const bool is_leftmost = from == first_lane;
        const double to = packet.to && packet.to != packet.from
                              ? lanes_.at(*packet.to)
                              : from + (is_leftmost ? 0.4 : -0.4) * lane_spacing;
        const double bottom = rungs_.at(packet.latest);
        std::string svg = fmt::format(
            R"(<g><title>{0}</title><text class="time" x="90" y="{1}" dy="4">{2:.3f} us</text>)"
            R"(<text class="{3}{4}" x="{5}" y="{1}" dy="4">{6}</text><path class="{3}" d="M{7} {1}L{8} {9}"/>)",
            name_of(packet.request), top, to_ns(packet.sent - rungs_.begin()->first) / 1000, packet.style,
            is_leftmost ? " left" : "", from + (is_leftmost ? -8 : 8), packet.title, from, to, bottom);
        if (!packet.to) {
            return svg +
                   fmt::format(
                       R"(<path class="trouble" d="M{} {}l12 12m0 -12l-12 12"/><text class="trouble{}" x="{}" y="{}" dy="4">lost</text></g>)"
                       "\n",
                       to - 6, bottom - 6, is_leftmost ? "" : " left", to + (is_leftmost ? 12 : -12), bottom);
        }
        svg += fmt::format(
            R"svg(<path class="{}" d="M-9 -4L0 0L-9 4" transform="translate({} {}) rotate({:.1f})"/>)svg",
            packet.style, to, bottom, std::atan2(bottom - top, to - from) * 180 / M_PI);
        if (!packet.drop.empty()) {
            svg += fmt::format(R"(<text class="trouble{}" x="{}" y="{}" dy="4">{}</text>)",
                               to == first_lane ? " left" : "", to + (to == first_lane ? -8 : 8), bottom,
                               xml_text(packet.drop));
        }
        return svg + "</g>\n";
    }

    TraceFile file_;
    std::vector<DrawnPacket> packets_;
    std::int64_t left_out_ = 0;
    std::map<int, double> lanes_;
    std::map<Time, double> rungs_;
};

}  // namespace

std::unique_ptr<Output> make_packet_ladder(const std::string& path) {
    return std::make_unique<PacketLadder>(path);
}

}  // namespace hcasim::trace
