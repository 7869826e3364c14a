#include "model/hca/memory_table.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "hcasim/card/limits.h"

namespace hcasim::model {

namespace {

constexpr std::uint32_t log_entries_per_mtt_line = 3;

bool is_physical(const Accessor& accessor, const Segment& range, std::uint32_t right) {
    return range.key == reserved_lkey && accessor.privileged && (right & remote_rights) == 0;
}

}  // namespace

void MemoryTable::add(MptEntry entry) {
    if (!entry.pages.empty()) {
        const std::uint64_t page_size = std::uint64_t{1} << entry.log_page_size;
        if (entry.iova % page_size + entry.length > entry.pages.size() * page_size) {
            throw std::logic_error("SW2HW_MPT: the pages do not cover the region");
        }
    }
    const auto [place, added] = entries_.try_emplace(card::key_index(entry.key));
    if (!added) {
        throw std::logic_error("SW2HW_MPT: the entry is in use");
    }
    place->second.valid = entry.kind == MptEntry::Kind::region;
    place->second.generation = ++generations_;
    static_cast<MptEntry&>(place->second) = std::move(entry);
}

bool MemoryTable::remove(std::uint32_t key) {
    const auto place = entries_.find(card::key_index(key));
    if (place == entries_.end()) {
        throw std::logic_error("HW2SW_MPT: no such entry");
    }
    if (place->second.windows > 0) {
        return false;
    }
    make_free(place->second);
    removed_keys_[removals_++ % removed_keys_.size()] = place->second.key;
    entries_.erase(place);
    return true;
}

const MemoryTable::Entry* MemoryTable::check(const Accessor& accessor, const Segment& range,
                                             std::uint32_t right) const {
    const auto place = entries_.find(card::key_index(range.key));
    if (place == entries_.end()) {
        return nullptr;
    }
    const Entry& entry = place->second;
    const bool allowed = entry.valid && entry.key == range.key && entry.pd == accessor.pd &&
                         (entry.access & right) == right && entry.covers(range.address, range.length) &&
                         (!entry.is_window() || (right & remote_rights) != 0) &&
                         (entry.kind != MptEntry::Kind::window_type_2 || entry.qpn == accessor.qpn);
    return allowed ? &entry : nullptr;
}

incident::AccessRefused MemoryTable::explain(RequestId request, std::uint16_t lid, const Accessor& accessor,
                                             const Segment& range, std::uint32_t right) const {
    using Reason = incident::AccessRefused::Reason;
    incident::AccessRefused refusal{Reason::unknown_key, request,       {lid, accessor.qpn}, right,
                                    range.key,           range.address, range.length};
    const auto place = entries_.find(card::key_index(range.key));
    if (place == entries_.end()) {
        const bool was_valid =
            range.key != 0 && std::count(removed_keys_.begin(), removed_keys_.end(), range.key) > 0;
        refusal.reason = was_valid ? Reason::stale_key : Reason::unknown_key;
        return refusal;
    }
    const Entry& entry = place->second;
    refusal.region_address = entry.iova;
    refusal.region_length = entry.length;
    if (!entry.valid || entry.key != range.key) {
        refusal.reason = entry.kind == MptEntry::Kind::region ? Reason::unknown_key : Reason::stale_key;
    } else if (entry.pd != accessor.pd) {
        refusal.reason = Reason::other_pd;
    } else if (entry.is_window() && (right & remote_rights) == 0) {
        refusal.reason = Reason::window_as_lkey;
    } else if (!entry.covers(range.address, range.length)) {
        refusal.reason = Reason::outside_region;
    } else {
        refusal.reason = (entry.access & right) != right ? Reason::region_lacks_right : Reason::other_qp;
    }
    return refusal;
}

bool MemoryTable::allows(const Accessor& accessor, const Segment& range, std::uint32_t right) const {
    return is_physical(accessor, range, right) || check(accessor, range, right) != nullptr;
}

bool MemoryTable::translate(const Accessor& accessor, const Segment& range, std::uint32_t right,
                            Translation& translation) const {
    if (is_physical(accessor, range, right)) {
        translation.extents.push_back({range.address, range.length, translation.size, 0});
        translation.size += range.length;
        return true;
    }
    const Entry* entry = check(accessor, range, right);
    if (entry == nullptr) {
        return false;
    }
    if (entry->is_window()) {
        append_extents(*entry->region, entry->region_address + (range.address - entry->iova), range.length,
                       translation);
    } else {
        append_extents(*entry, range.address, range.length, translation);
    }
    return true;
}

void MemoryTable::append_extents(const Entry& region, std::uint64_t address, std::uint32_t size,
                                 Translation& translation) {
    const std::uint64_t offset = address - region.iova;
    const std::uint32_t log_line = region.log_page_size + log_entries_per_mtt_line;
    for (std::uint64_t line = offset >> log_line; line << log_line < offset + size; ++line) {
        translation.mtt_lines.push_back(std::uint64_t{region.generation} << 32 ^ line);
    }

    const std::uint32_t index = card::key_index(region.key);
    if (region.pages.empty()) {
        translation.extents.push_back({region.base + offset, size, translation.size, index});
        translation.size += size;
        return;
    }
    const std::uint64_t page_size = std::uint64_t{1} << region.log_page_size;
    std::uint64_t position = region.iova % page_size + offset;
    for (std::uint32_t done = 0; done < size;) {
        const BusAddress bus = region.pages[position / page_size] + position % page_size;
        const auto piece = static_cast<std::uint32_t>(
            std::min<std::uint64_t>(size - done, page_size - position % page_size));
        if (done > 0 && translation.extents.back().address + translation.extents.back().size == bus) {
            translation.extents.back().size += piece;
        } else {
            translation.extents.push_back({bus, piece, translation.size, index});
        }
        translation.size += piece;
        position += piece;
        done += piece;
    }
}

void MemoryTable::make_free(Entry& entry) {
    entry.valid = false;
    if (entry.region != nullptr) {
        --std::exchange(entry.region, nullptr)->windows;
    }
}

}  // namespace hcasim::model
