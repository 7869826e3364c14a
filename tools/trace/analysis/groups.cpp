#include "tools/trace/analysis/groups.h"

#include <fmt/core.h>

#include "tools/trace/explain/wording.h"
#include "tools/trace/names.h"

namespace hcasim::trace {
namespace {

constexpr std::size_t most_groups = 1024;

}  // namespace

void Grouper::add(const TracedRequest& request) {
    auto entry = groups_.find(key_of(request));
    if (entry == groups_.end()) {
        entry = groups_.size() < most_groups
                    ? groups_.emplace(key_of(request), RequestGroup{title_for(request)}).first
                    : groups_.try_emplace({nullptr, INT64_MAX}, RequestGroup{"(others)"}).first;
    }
    RequestGroup& group = entry->second;
    group.latency.add(request.latency);
    group.bytes += request.wqe.bytes;
    add_time(group.posting, request.returned - request.posted);
}

GroupTable Grouper::conclude() {
    GroupTable table{grouping_, {}};
    // The compiler may have made several calls of one line.
    std::map<std::string, std::size_t> places;
    for (auto& [key, group] : groups_) {
        if (const auto [place, is_new] = places.try_emplace(group.title, table.groups.size()); is_new) {
            table.groups.push_back(std::move(group));
        } else {
            RequestGroup& same = table.groups[place->second];
            same.latency.add(group.latency);
            same.bytes += group.bytes;
            add_time(same.posting, group.posting);
        }
    }
    if (grouping_ != Grouping::size) {
        std::sort(table.groups.begin(), table.groups.end(), [](const auto& one, const auto& other) {
            return std::pair{-one.latency.count(), one.title} <
                   std::pair{-other.latency.count(), other.title};
        });
    }
    return table;
}

Grouper::Key Grouper::key_of(const TracedRequest& request) const {
    switch (grouping_) {
        case Grouping::site:
            return {request.origin.site, 0};
        case Grouping::thread:
            return {request.origin.thread, 0};
        case Grouping::qp:
            return {nullptr, std::int64_t{lid_of(request.id)} << 24 | queue_number_of(request.id)};
        case Grouping::size:
            return {nullptr, request.wqe.bytes};
        case Grouping::opcode:
            break;
    }
    return {nullptr, static_cast<std::int64_t>(request.wqe.opcode)};
}

std::string Grouper::title_for(const TracedRequest& request) const {
    const ProgramOrigin& origin = request.origin;
    switch (grouping_) {
        case Grouping::site:
            return origin.site != nullptr ? title_of(*origin.site) : "(not recorded)";
        case Grouping::thread:
            return origin.thread != nullptr
                       ? fmt::format("{} on node {}", title_of(*origin.thread), request.node)
                       : "(not recorded)";
        case Grouping::qp:
            return fmt::format("{}:sq:{} on node {}", lid_of(request.id), queue_number_of(request.id),
                               request.node);
        case Grouping::size:
            return counted(request.wqe.bytes, "byte");
        case Grouping::opcode:
            break;
    }
    return upper_case(opcode_name(request.wqe.opcode));
}

}  // namespace hcasim::trace
