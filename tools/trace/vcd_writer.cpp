#include "tools/trace/vcd_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "tools/common/quoting.h"
#include "tools/trace/names.h"

namespace hcasim::trace {
namespace {

constexpr std::size_t sorted_edges = 131072;
constexpr int any_unit = -1;

struct VcdScope {
    std::string_view name;
    Block block;
    int unit;
};

// Of each adapter. The first that fits a resource takes it.
constexpr std::array<VcdScope, 20> adapter_scopes = {{
    {"pcie_down", Block::pcie_down, 0},
    {"write_combining", Block::pcie_down, any_unit},
    {"pcie_up", Block::pcie_up, any_unit},
    {"doorbell", Block::doorbell, any_unit},
    {"wqe_fetch", Block::wqe_fetch, any_unit},
    {"processing_units", Block::processing_unit, any_unit},
    {"caches", Block::cache, any_unit},
    {"gather", Block::gather, any_unit},
    {"transmit", Block::transport, 0},
    {"transmit_packet", Block::transport, 3},
    {"wire", Block::link, 0},
    {"loopback", Block::link, 1},
    {"cable", Block::link, any_unit},
    {"receive", Block::transport, any_unit},
    {"scatter", Block::scatter, 0},
    {"atomic_unit", Block::scatter, any_unit},
    {"host_memory", Block::host_memory, any_unit},
    {"cq", Block::cq, any_unit},
    {"eq", Block::eq, any_unit},
    {"msix", Block::msix, any_unit},
}};

// Scopes are numbered as they are declared: the switch, then for each node its CPU and its adapters' blocks.
std::optional<std::uint32_t> scope_of(const Resource& resource, int nodes, int adapters) {
    if (resource.block == Block::fabric_switch) {
        return 0;
    }
    if (resource.node >= nodes || resource.adapter >= adapters) {
        return std::nullopt;
    }
    const std::size_t cpu = 1 + resource.node * (1 + adapters * adapter_scopes.size());
    if (resource.block == Block::cpu) {
        return cpu;
    }
    for (std::size_t index = 0; index < adapter_scopes.size(); ++index) {
        const VcdScope& scope = adapter_scopes[index];
        if (scope.block == resource.block && (scope.unit == any_unit || scope.unit == resource.unit)) {
            return cpu + 1 + resource.adapter * adapter_scopes.size() + index;
        }
    }
    return std::nullopt;
}

// Letters only, so that no identifier looks like a keyword.
std::string signal_code(std::size_t scope, char signal) {
    std::string code(1, signal);
    for (; scope > 0; scope /= 26) {
        code += static_cast<char>('a' + scope % 26);
    }
    return code;
}

// The format has no quoting, and "$" starts its keywords.
std::string without_keywords(std::string_view text) {
    std::string safe;
    for (const char character : text) {
        safe += character == '$' ? "\\x24" : std::string(1, character);
    }
    return safe;
}

}  // namespace

VcdWriter::VcdWriter(const std::string& path, const RunDescription& run)
    : file_("waveform", path), nodes_(run.nodes), adapters_(run.adapters) {
    pending_ = fmt::format("$version hcasim {} $end\n$comment {} $end\n$timescale 1ps $end\n",
                           without_keywords(printable(run.hcasim_version)),
                           without_keywords(shell_line(run.command_line)));
    declare_scope("switch");
    for (int node = 0; node < nodes_; ++node) {
        pending_ += fmt::format("$scope module node{} $end\n", node);
        declare_scope("cpu");
        for (int adapter = 0; adapter < adapters_; ++adapter) {
            pending_ += fmt::format("$scope module {}_{} $end\n", run.family(), adapter);
            for (const VcdScope& scope : adapter_scopes) {
                declare_scope(scope.name);
            }
            pending_ += "$upscope $end\n";
        }
        pending_ += "$upscope $end\n";
    }
    pending_ += "$enddefinitions $end\n#0\n$dumpvars\n";
    for (std::size_t scope = 0; scope < scopes_.size(); ++scope) {
        write_signals(scope, {}, nullptr);
    }
    pending_ += "$end\n";
    flush();
}

void VcdWriter::declare_scope(std::string_view name) {
    const std::size_t scope = scopes_.size();
    scopes_.emplace_back();
    pending_ += fmt::format(
        "$scope module {} $end\n$var wire 1 {} busy $end\n$var integer 32 {} serving $end\n"
        "$var string 1 {} stage $end\n$var string 1 {} request $end\n$upscope $end\n",
        name, signal_code(scope, 'B'), signal_code(scope, 'N'), signal_code(scope, 'S'),
        signal_code(scope, 'R'));
}

void VcdWriter::record(const Probe& probe) {
    const std::optional<std::uint32_t> scope = scope_of(probe.resource, nodes_, adapters_);
    if (!scope || probe.ended <= probe.started || !file_.is_open()) {
        return;
    }
    edges_.push({probe.started, edge_count_++, probe.stage, probe.request, *scope, true});
    edges_.push({probe.ended, edge_count_++, probe.stage, probe.request, *scope, false});
    while (edges_.size() > sorted_edges) {
        apply_earliest_edge();
    }
}

void VcdWriter::finish(const RunEnd& /*end*/) {
    if (!file_.is_open()) {
        return;
    }
    while (!edges_.empty()) {
        apply_earliest_edge();
    }
    write_changes();
    flush();
    file_.close("");
}

// An edge that comes too late for its place is drawn at the present.
void VcdWriter::apply_earliest_edge() {
    const Edge edge = edges_.top();
    edges_.pop();
    if (edge.time > now_) {
        write_changes();
        now_ = edge.time;
    }
    Signals& signals = scopes_[edge.scope].current;
    if (edge.rising) {
        signals = {signals.serving + 1, edge.stage, edge.request};
    } else if (--signals.serving == 0) {
        signals = {};
    }
    if (std::find(touched_.begin(), touched_.end(), edge.scope) == touched_.end()) {
        touched_.push_back(edge.scope);
    }
}

void VcdWriter::write_changes() {
    if (!touched_.empty() && now_ > Time{}) {
        pending_ += fmt::format("#{}\n", now_.count());
    }
    for (const std::uint32_t index : touched_) {
        Scope& scope = scopes_[index];
        write_signals(index, scope.current, &scope.written);
        scope.written = scope.current;
    }
    touched_.clear();
    if (pending_.size() >= TraceFile::batch_size) {
        flush();
    }
}

void VcdWriter::write_signals(std::size_t scope, const Signals& signals, const Signals* before) {
    if (before == nullptr || (before->serving > 0) != (signals.serving > 0)) {
        pending_ += fmt::format("{:d}{}\n", signals.serving > 0, signal_code(scope, 'B'));
    }
    if (before == nullptr || before->serving != signals.serving) {
        pending_ += fmt::format("b{:b} {}\n", signals.serving, signal_code(scope, 'N'));
    }
    if (before == nullptr || before->stage != signals.stage) {
        pending_ +=
            fmt::format("s{} {}\n", signals.stage != nullptr ? signals.stage : "-", signal_code(scope, 'S'));
    }
    if (before == nullptr || before->request != signals.request) {
        pending_ +=
            fmt::format("s{} {}\n", signals.request != RequestId::none ? name_of(signals.request) : "-",
                        signal_code(scope, 'R'));
    }
}

void VcdWriter::flush() {
    file_.append(pending_);
    pending_.clear();
}

}  // namespace hcasim::trace
