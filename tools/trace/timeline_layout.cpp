#include "tools/trace/timeline_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <utility>

#include "tools/trace/tracks.h"

namespace hcasim::trace {
namespace {

std::int64_t whole_ns(Time time) {
    return std::chrono::round<std::chrono::nanoseconds>(time).count();
}

}  // namespace

void StayArgs::declare_origin(const ProgramOrigin& origin, ArgSink& sink) {
    const auto begins_declaration = [&](const auto* subject, std::string_view event) {
        if (subject == nullptr || declared_.count(subject) != 0) {
            return false;
        }
        const auto id = static_cast<std::int64_t>(declared_.size());
        declared_[subject] = {id, title_of(*subject)};
        sink.begin_declaration(event);
        sink.put_number(ArgKey::id, id);
        return true;
    };
    if (const ProgramThread* thread = origin.thread; begins_declaration(thread, "hcasim_thread")) {
        sink.put_number(ArgKey::node, thread->node);
        sink.put_number(ArgKey::process, thread->process);
        sink.put_number(ArgKey::number, thread->number);
        sink.put_text(ArgKey::name, thread->name);
        sink.end_declaration();
    }
    if (const CodeSite* site = origin.site; begins_declaration(site, "hcasim_site")) {
        sink.put_text(ArgKey::object, site->object);
        sink.put_word(ArgKey::address, fmt::format("{:#x}", site->address));
        sink.put_text(ArgKey::function, site->function);
        sink.put_text(ArgKey::file, site->file);
        sink.put_number(ArgKey::line, site->line);
        sink.end_declaration();
    }
}

void StayArgs::put_stay(const Probe& probe, ArgSink& sink) {
    sink.put_number(ArgKey::queued_ps, probe.queued.count());
    sink.put_number(ArgKey::started_ps, probe.started.count());
    sink.put_number(ArgKey::ended_ps, probe.ended.count());
    if (probe.request != RequestId::none) {
        if (std::exchange(latest_request_, probe.request) != probe.request) {
            latest_name_ = name_of(probe.request);
        }
        sink.put_word(ArgKey::request, latest_name_);
    }
    if (probe.cause != RequestId::none) {
        sink.put_word(ArgKey::cause, name_of(probe.cause));
    }
    if (probe.bytes != 0) {
        sink.put_number(ArgKey::bytes, probe.bytes);
    }
    if (const Evidence& evidence = probe.evidence; evidence.kind != Evidence::Kind::none) {
        digits_.resize(2 * evidence.size);
        boost::algorithm::hex_lower(evidence.data, evidence.data + evidence.size, digits_.data());
        sink.put_word(ArgKey::evidence, name_of(evidence.kind));
        sink.put_word(ArgKey::data, digits_);
    }
    const ProgramOrigin& origin = probe.origin;
    if (origin.thread != nullptr) {
        const Declared& thread = declared_.at(origin.thread);
        sink.put_number(ArgKey::thread, thread.id);
        sink.put_number(ArgKey::core, origin.core);
        if (!is_of_program(probe.resource.block)) {
            sink.put_text(ArgKey::by, thread.title);
        }
    }
    if (origin.site != nullptr) {
        const Declared& site = declared_.at(origin.site);
        sink.put_number(ArgKey::site, site.id);
        sink.put_text(ArgKey::at, site.title);
    }
    if (origin.wr_id) {
        sink.put_word(ArgKey::wr_id, fmt::format("{:#x}", *origin.wr_id));
    }
}

void put_track(const Resource& resource, int lane, ArgSink& sink) {
    sink.put_number(ArgKey::node, resource.node);
    sink.put_number(ArgKey::adapter, resource.adapter);
    sink.put_word(ArgKey::block, name_of(resource.block));
    sink.put_number(ArgKey::unit, resource.unit);
    sink.put_number(ArgKey::lane, lane);
}

DrawnSpan::DrawnSpan(const Probe& probe)
    : start_ns(whole_ns(probe.started)), end_ns(std::max(whole_ns(probe.ended), start_ns + 1)) {}

std::string slice_title(const Probe& probe) {
    if (probe.origin.label != nullptr) {
        return *probe.origin.label;
    }
    return probe.resource.block == Block::sample && probe.origin.site != nullptr
               ? function_of(*probe.origin.site)
               : probe.stage;
}

std::string track_title(const Probe& probe, const std::string& family) {
    const Resource& resource = probe.resource;
    if (const ProgramThread* thread = probe.origin.thread;
        thread != nullptr && is_of_program(resource.block)) {
        return title_of(*thread) +
               (resource.block == Block::thread ? "" : fmt::format(" {}s", name_of(resource.block)));
    }
    std::string title = resource.adapter == 0 ? "" : family + "_" + std::to_string(resource.adapter) + " ";
    title += name_of(resource.block);
    if (resource.unit != 0 || resource.block == Block::cpu || resource.block == Block::processing_unit ||
        resource.block == Block::fabric_switch) {
        title += " " + std::to_string(resource.unit);
    }
    return title;
}

std::int64_t track_rank(const Resource& resource, int lane) {
    constexpr int blocks = 32;
    constexpr int units = 256;
    const int block = static_cast<int>(resource.block);
    // Threads come first, each with its samples and spans.
    const std::int64_t place = is_of_program(resource.block)
                                   ? (std::min<int>(resource.unit, units - 1) - units) * blocks + block
                                   : (resource.adapter * blocks + block) * units + resource.unit;
    return place * static_cast<std::int64_t>(Tracks::max_lanes) + lane;
}

// Viewers take these for Linux's ids, of which 0 is special.
int process_of(const Resource& resource) {
    constexpr int switch_process = 99999;
    return resource.block == Block::fabric_switch ? switch_process : 1 + resource.node;
}

std::string process_title(const Resource& resource) {
    return resource.block == Block::fabric_switch ? "switch" : "node " + std::to_string(resource.node);
}

}  // namespace hcasim::trace
