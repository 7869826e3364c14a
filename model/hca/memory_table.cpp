#include "model/hca/memory_table.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "hcasim/mlx4/limits.h"

namespace hcasim::model {

namespace {

constexpr std::uint32_t remote_rights = access::remote_write | access::remote_read | access::remote_atomic;
constexpr std::uint32_t log_entries_per_mtt_line = 3;
constexpr std::uint64_t max_fast_pages = 511;

std::uint32_t rights_in_wqe(mlx4::Be32 field) {
    const auto right = [&](std::uint32_t flag, std::uint32_t meaning) {
        return (field.get() & flag) != 0 ? meaning : 0;
    };
    return right(mlx4::wqe_access::atomic, access::remote_atomic) |
           right(mlx4::wqe_access::remote_write, access::remote_write) |
           right(mlx4::wqe_access::remote_read, access::remote_read) |
           right(mlx4::wqe_access::local_write, access::local_write);
}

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
    const auto [place, added] = entries_.try_emplace(mlx4::key_index(entry.key));
    if (!added) {
        throw std::logic_error("SW2HW_MPT: the entry is in use");
    }
    place->second.valid = entry.kind == MptEntry::Kind::region;
    place->second.generation = ++generations_;
    static_cast<MptEntry&>(place->second) = std::move(entry);
}

bool MemoryTable::remove(std::uint32_t key) {
    const auto place = entries_.find(mlx4::key_index(key));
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
    const auto place = entries_.find(mlx4::key_index(range.key));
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
    const auto place = entries_.find(mlx4::key_index(range.key));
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

    const std::uint32_t index = mlx4::key_index(region.key);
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

MemoryTable::Entry* MemoryTable::find(const Accessor& accessor, std::uint32_t key) {
    const auto place = entries_.find(mlx4::key_index(key));
    return place != entries_.end() && place->second.pd == accessor.pd ? &place->second : nullptr;
}

void MemoryTable::make_free(Entry& entry) {
    entry.valid = false;
    if (entry.region != nullptr) {
        --std::exchange(entry.region, nullptr)->windows;
    }
}

bool MemoryTable::bind(const Accessor& accessor, const mlx4::BindSegment& segment) {
    const bool type_2 = (segment.flags.get() & mlx4::BindSegment::type_2_flag) != 0;
    const bool zero_based = (segment.flags.get() & mlx4::BindSegment::zero_based_flag) != 0;
    Entry* window = find(accessor, segment.new_rkey.get());
    if (window == nullptr ||
        window->kind != (type_2 ? MptEntry::Kind::window_type_2 : MptEntry::Kind::window_type_1) ||
        (type_2 ? window->valid : zero_based)) {
        return false;
    }
    if (!type_2 && segment.length.get() == 0) {
        make_free(*window);
        return true;
    }

    const std::uint32_t rights = rights_in_wqe(segment.access) & remote_rights;
    const std::uint32_t needed =
        access::bind | ((rights & ~access::remote_read) != 0 ? access::local_write : 0);
    Entry* region = find(accessor, segment.lkey.get());
    if (region == nullptr || !region->valid || region->is_window() || region->key != segment.lkey.get() ||
        (region->access & needed) != needed || !region->covers(segment.address.get(), segment.length.get())) {
        return false;
    }
    make_free(*window);
    ++region->windows;
    window->valid = true;
    window->key = segment.new_rkey.get();
    window->access = rights;
    window->iova = zero_based ? 0 : segment.address.get();
    window->length = segment.length.get();
    window->region = region;
    window->region_address = segment.address.get();
    window->qpn = accessor.qpn;
    return true;
}

std::uint32_t MemoryTable::page_list_size(const mlx4::FastRegisterSegment& segment) {
    const std::uint32_t log_page_size = segment.log_page_size.get();
    if (log_page_size < 9 || log_page_size > 31 || segment.length.get() > max_fast_pages << log_page_size) {
        return 0;
    }
    const std::uint64_t page_size = std::uint64_t{1} << log_page_size;
    const std::uint64_t pages =
        (segment.iova.get() % page_size + segment.length.get() + page_size - 1) / page_size;
    return pages <= max_fast_pages ? static_cast<std::uint32_t>(pages * sizeof(mlx4::Be64)) : 0;
}

bool MemoryTable::fast_register(const Accessor& accessor, const mlx4::FastRegisterSegment& segment,
                                const std::uint8_t* page_list) {
    Entry* region = find(accessor, segment.key.get());
    const std::uint32_t list_size = page_list_size(segment);
    if (!accessor.privileged || region == nullptr || region->kind != MptEntry::Kind::fast_region ||
        region->valid || list_size == 0) {
        return false;
    }
    region->valid = true;
    region->generation = ++generations_;
    region->key = segment.key.get();
    region->access = rights_in_wqe(segment.access);
    region->iova = segment.iova.get();
    region->length = segment.length.get();
    region->log_page_size = static_cast<std::uint8_t>(segment.log_page_size.get());
    region->pages.clear();
    constexpr std::uint64_t present_flag = 1;
    for (std::uint32_t offset = 0; offset < list_size; offset += sizeof(mlx4::Be64)) {
        region->pages.push_back(load<mlx4::Be64>(page_list + offset).get() & ~present_flag);
    }
    return true;
}

bool MemoryTable::invalidate(const Accessor& accessor, std::uint32_t key) {
    Entry* entry = find(accessor, key);
    if (entry == nullptr || entry->kind == MptEntry::Kind::region ||
        entry->kind == MptEntry::Kind::window_type_1 || (entry->valid && entry->key != key)) {
        return false;
    }
    make_free(*entry);
    return true;
}

}  // namespace hcasim::model
