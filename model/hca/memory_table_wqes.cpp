// The changes to the MPT that WQEs ask for: binding, fast registration and invalidation.
#include "hcasim/card/limits.h"
#include "model/hca/memory_table.h"

namespace hcasim::model {

namespace {

using incident::KeyRefused;

constexpr std::uint64_t max_fast_pages = 511;

}  // namespace

MemoryTable::Entry* MemoryTable::find(std::uint32_t key) {
    const auto place = entries_.find(card::key_index(key));
    return place != entries_.end() ? &place->second : nullptr;
}

MemoryTable::KeyReason MemoryTable::check_owner(const Accessor& accessor, const Entry* entry) {
    if (entry == nullptr) {
        return KeyRefused::Reason::unknown_key;
    }
    return entry->pd != accessor.pd ? KeyReason(KeyRefused::Reason::other_pd) : std::nullopt;
}

MemoryTable::KeyReason MemoryTable::check_window(const Accessor& accessor, const Entry* window,
                                                 const KeyChange& change) {
    if (const KeyReason reason = check_owner(accessor, window)) {
        return reason;
    }
    const bool type_2 = change.is_type_2;
    if (window->kind != (type_2 ? MptEntry::Kind::window_type_2 : MptEntry::Kind::window_type_1)) {
        return KeyRefused::Reason::other_kind;
    }
    if (type_2 && window->valid) {
        return KeyRefused::Reason::in_use;
    }
    if (type_2 && change.length == 0) {
        return KeyRefused::Reason::empty_range;
    }
    if (!type_2 && change.is_zero_based) {
        return KeyRefused::Reason::zero_based;
    }
    return std::nullopt;
}

MemoryTable::KeyReason MemoryTable::check_bound_region(const Accessor& accessor, const Entry* region,
                                                       const KeyChange& change) {
    if (region == nullptr || !region->valid || region->is_window() || region->key != change.region_key) {
        return KeyRefused::Reason::unknown_region;
    }
    if (region->pd != accessor.pd) {
        return KeyRefused::Reason::region_in_other_pd;
    }
    if ((region->access & access::bind) == 0) {
        return KeyRefused::Reason::region_lacks_bind;
    }
    const bool writes = (change.access & (access::remote_write | access::remote_atomic)) != 0;
    if (writes && (region->access & access::local_write) == 0) {
        return KeyRefused::Reason::region_lacks_write;
    }
    if (!region->covers(change.address, change.length)) {
        return KeyRefused::Reason::outside_region;
    }
    return std::nullopt;
}

MemoryTable::Objection MemoryTable::bind(const Accessor& accessor, const KeyChange& change) {
    const std::uint32_t key = change.key;
    const std::uint64_t address = change.address;
    const std::uint64_t length = change.length;
    Entry* window = find(key);
    if (const KeyReason reason = check_window(accessor, window, change)) {
        return KeyRefused{*reason, key, window != nullptr ? window->key : 0, address, length};
    }
    if (length == 0) {
        make_free(*window);
        return std::nullopt;
    }
    Entry* region = find(change.region_key);
    if (const KeyReason reason = check_bound_region(accessor, region, change)) {
        return KeyRefused{*reason,
                          key,
                          change.region_key,
                          address,
                          length,
                          region != nullptr ? region->iova : 0,
                          region != nullptr ? region->length : 0};
    }
    make_free(*window);
    ++region->windows;
    window->valid = true;
    window->key = key;
    window->access = change.access & remote_rights;
    window->iova = change.is_zero_based ? 0 : address;
    window->length = length;
    window->region = region;
    window->region_address = address;
    window->qpn = accessor.qpn;
    return std::nullopt;
}

std::uint32_t MemoryTable::page_list_size(const KeyChange& change) {
    const std::uint32_t log_page_size = change.log_page_size;
    if (log_page_size < 9 || log_page_size > 31 || change.length > max_fast_pages << log_page_size) {
        return 0;
    }
    const std::uint64_t page_size = std::uint64_t{1} << log_page_size;
    const std::uint64_t pages = (change.address % page_size + change.length + page_size - 1) / page_size;
    return pages <= max_fast_pages ? static_cast<std::uint32_t>(pages * sizeof(card::Be64)) : 0;
}

MemoryTable::KeyReason MemoryTable::check_fast_region(const Accessor& accessor, const Entry* region) {
    if (!accessor.privileged) {
        return KeyRefused::Reason::unprivileged;
    }
    if (const KeyReason reason = check_owner(accessor, region)) {
        return reason;
    }
    if (region->kind != MptEntry::Kind::fast_region) {
        return KeyRefused::Reason::other_kind;
    }
    return region->valid ? KeyReason(KeyRefused::Reason::in_use) : std::nullopt;
}

MemoryTable::Objection MemoryTable::fast_register(const Accessor& accessor, const KeyChange& change,
                                                  const std::vector<std::uint8_t>& page_list) {
    Entry* region = find(change.key);
    if (const KeyReason reason = check_fast_region(accessor, region); reason || page_list.empty()) {
        KeyRefused refusal{reason.value_or(KeyRefused::Reason::bad_pages), change.key,
                           region != nullptr ? region->key : 0, change.address, change.length};
        refusal.action = KeyRefused::Action::fast_register;
        return refusal;
    }
    region->valid = true;
    region->generation = ++generations_;
    region->key = change.key;
    region->access = change.access;
    region->iova = change.address;
    region->length = change.length;
    region->log_page_size = static_cast<std::uint8_t>(change.log_page_size);
    region->pages.clear();
    constexpr std::uint64_t present_flag = 1;
    for (std::size_t offset = 0; offset < page_list.size(); offset += sizeof(card::Be64)) {
        region->pages.push_back(load<card::Be64>(&page_list[offset]).get() & ~present_flag);
    }
    return std::nullopt;
}

MemoryTable::KeyReason MemoryTable::check_invalidation(const Accessor& accessor, const Entry* entry,
                                                       std::uint32_t key) {
    if (const KeyReason reason = check_owner(accessor, entry)) {
        return reason;
    }
    if (entry->kind == MptEntry::Kind::region || entry->kind == MptEntry::Kind::window_type_1) {
        return KeyRefused::Reason::other_kind;
    }
    if (entry->valid && entry->key != key) {
        return KeyRefused::Reason::other_tag;
    }
    if (entry->valid && entry->is_window() && entry->qpn != accessor.qpn) {
        return KeyRefused::Reason::other_qp;
    }
    return std::nullopt;
}

MemoryTable::Objection MemoryTable::invalidate(const Accessor& accessor, std::uint32_t key) {
    Entry* entry = find(key);
    if (const KeyReason reason = check_invalidation(accessor, entry, key)) {
        KeyRefused refusal{*reason, key, entry != nullptr ? entry->key : 0};
        refusal.action = KeyRefused::Action::invalidate;
        return refusal;
    }
    make_free(*entry);
    return std::nullopt;
}

}  // namespace hcasim::model
