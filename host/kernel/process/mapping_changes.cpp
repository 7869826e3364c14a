#include "host/kernel/process/mapping_changes.h"

#include <algorithm>

namespace hcasim::host {
namespace {

using protocol::PageFate;

// Empty if it wraps, as Linux then refuses the call.
PageTracker::Span span_from(std::uint64_t start, std::uint64_t size) {
    return {start, std::max(start, start + size)};
}

PageTracker::Span segment_at(SharedMappings& mappings, UserAddress address) {
    mappings.reread();
    PageTracker::Span segment{address, address};
    for (const auto& [object, mapping] : mappings.by_object()) {
        if (object.is_segment && mapping.origin == address) {
            segment.second = std::max(segment.second, mapping.end);
        }
    }
    return segment;
}

void list_idle_spares(SharedMappings& mappings, protocol::Slot& slot) {
    std::uint32_t count = 0;
    for (std::optional<SpareMapping> spare;
         count < slot.ranges.size() && (spare = mappings.take_idle_spare());) {
        slot.ranges[count++] = {spare->start, spare->end};
    }
    slot.range_count = count;
}

std::int64_t secure_pages(PageTracker& tracker, Thread& thread, PageTracker::Span range, PageFate fate) {
    AddressSpace& space = *thread.process.memory;
    if (fate == PageFate::detached) {
        range = segment_at(space.shared, range.first);
    }
    if (const auto need =
            fate == PageFate::emptied ? std::nullopt : tracker.find_need_of_spare(space, range)) {
        thread.reply.extra = {static_cast<std::int64_t>(need->first),
                              static_cast<std::int64_t>(need->second)};
        return 0;
    }
    list_idle_spares(space.shared, *thread.slot);
    if (range.first == range.second || (fate != PageFate::unmapped && fate != PageFate::emptied)) {
        return 0;
    }
    space.placement.forget(range.first, range.second);
    return tracker.detach(space, range);
}

void cut_mapped_objects(PageTracker& tracker, SharedMappings& mappings, PageTracker::Span range) {
    mappings.reread();
    for (const auto& [object, mapping] : mappings.by_object()) {
        const UserAddress start = std::max(mapping.start, range.first);
        const UserAddress end = std::min(mapping.end, range.second);
        if (start < end) {
            tracker.cut(object, {start - mapping.origin, end - mapping.origin});
        }
    }
}

}  // namespace

void introduce_programs(PageTracker& tracker, const ProcessTable& processes, int node) {
    tracker.for_each_space = [&processes, node](const std::function<void(AddressSpace&)>& visit) {
        for (Process* process : processes.all()) {
            if (process->node == node && process->block && !process->memory->has_ended()) {
                process->memory->shared.update((*process->block)->mapping_changes);
                visit(*process->memory);
            }
        }
    };
}

std::int64_t answer_on_mappings(PageTracker& tracker, Thread& thread) {
    const auto& words = thread.request.arguments;
    AddressSpace& space = *thread.process.memory;
    const PageTracker::Span range = span_from(words[0], words[1]);
    switch (thread.request.call) {
        case protocol::Call::pages_at_risk:
            return secure_pages(tracker, thread, range, static_cast<PageFate>(words[2]));
        case protocol::Call::pages_spared:
            tracker.note_spare(space, range, words[2]);
            break;
        case protocol::Call::pages_returned:
            tracker.reattach(space, words[3], range, words[2]);
            break;
        case protocol::Call::pages_removed:
            cut_mapped_objects(tracker, space.shared, range);
            break;
        default:
            tracker.cut({static_cast<std::uint64_t>(words[0]), static_cast<std::uint64_t>(words[1]), false},
                        span_from(words[2], words[3]));
    }
    return 0;
}

}  // namespace hcasim::host
