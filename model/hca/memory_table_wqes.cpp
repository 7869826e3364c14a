// The changes to the MPT that WQEs ask for: binding, fast registration and invalidation.
#include "hcasim/mlx4/limits.h"
#include "model/hca/memory_table.h"

namespace hcasim::model {

namespace {

using incident::KeyRefused;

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

bool has_flag(const mlx4::BindSegment& segment, std::uint32_t flag) {
    return (segment.flags.get() & flag) != 0;
}

}  // namespace

MemoryTable::Entry* MemoryTable::find(std::uint32_t key) {
    const auto place = entries_.find(mlx4::key_index(key));
    return place != entries_.end() ? &place->second : nullptr;
}

MemoryTable::KeyReason MemoryTable::check_owner(const Accessor& accessor, const Entry* entry) {
    if (entry == nullptr) {
        return KeyRefused::Reason::unknown_key;
    }
    return entry->pd != accessor.pd ? KeyReason(KeyRefused::Reason::other_pd) : std::nullopt;
}

MemoryTable::KeyReason MemoryTable::check_window(const Accessor& accessor, const Entry* window,
                                                 const mlx4::BindSegment& segment) {
    if (const KeyReason reason = check_owner(accessor, window)) {
        return reason;
    }
    const bool type_2 = has_flag(segment, mlx4::BindSegment::type_2_flag);
    if (window->kind != (type_2 ? MptEntry::Kind::window_type_2 : MptEntry::Kind::window_type_1)) {
        return KeyRefused::Reason::other_kind;
    }
    if (type_2 && window->valid) {
        return KeyRefused::Reason::in_use;
    }
    if (type_2 && segment.length.get() == 0) {
        return KeyRefused::Reason::empty_range;
    }
    if (!type_2 && has_flag(segment, mlx4::BindSegment::zero_based_flag)) {
        return KeyRefused::Reason::zero_based;
    }
    return std::nullopt;
}

MemoryTable::KeyReason MemoryTable::check_bound_region(const Accessor& accessor, const Entry* region,
                                                       const mlx4::BindSegment& segment) {
    if (region == nullptr || !region->valid || region->is_window() || region->key != segment.lkey.get()) {
        return KeyRefused::Reason::unknown_region;
    }
    if (region->pd != accessor.pd) {
        return KeyRefused::Reason::region_in_other_pd;
    }
    if ((region->access & access::bind) == 0) {
        return KeyRefused::Reason::region_lacks_bind;
    }
    const bool writes = (rights_in_wqe(segment.access) & (access::remote_write | access::remote_atomic)) != 0;
    if (writes && (region->access & access::local_write) == 0) {
        return KeyRefused::Reason::region_lacks_write;
    }
    if (!region->covers(segment.address.get(), segment.length.get())) {
        return KeyRefused::Reason::outside_region;
    }
    return std::nullopt;
}

MemoryTable::Objection MemoryTable::bind(const Accessor& accessor, const mlx4::BindSegment& segment) {
    const std::uint32_t key = segment.new_rkey.get();
    const std::uint64_t address = segment.address.get();
    const std::uint64_t length = segment.length.get();
    Entry* window = find(key);
    if (const KeyReason reason = check_window(accessor, window, segment)) {
        return KeyRefused{*reason, key, window != nullptr ? window->key : 0, address, length};
    }
    if (length == 0) {
        make_free(*window);
        return std::nullopt;
    }
    Entry* region = find(segment.lkey.get());
    if (const KeyReason reason = check_bound_region(accessor, region, segment)) {
        return KeyRefused{*reason,
                          key,
                          segment.lkey.get(),
                          address,
                          length,
                          region != nullptr ? region->iova : 0,
                          region != nullptr ? region->length : 0};
    }
    make_free(*window);
    ++region->windows;
    window->valid = true;
    window->key = key;
    window->access = rights_in_wqe(segment.access) & remote_rights;
    window->iova = has_flag(segment, mlx4::BindSegment::zero_based_flag) ? 0 : address;
    window->length = length;
    window->region = region;
    window->region_address = address;
    window->qpn = accessor.qpn;
    return std::nullopt;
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

MemoryTable::Objection MemoryTable::fast_register(const Accessor& accessor,
                                                  const mlx4::FastRegisterSegment& segment,
                                                  const std::vector<std::uint8_t>& page_list) {
    Entry* region = find(segment.key.get());
    if (const KeyReason reason = check_fast_region(accessor, region); reason || page_list.empty()) {
        KeyRefused refusal{reason.value_or(KeyRefused::Reason::bad_pages), segment.key.get(),
                           region != nullptr ? region->key : 0, segment.iova.get(), segment.length.get()};
        refusal.action = KeyRefused::Action::fast_register;
        return refusal;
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
    for (std::size_t offset = 0; offset < page_list.size(); offset += sizeof(mlx4::Be64)) {
        region->pages.push_back(load<mlx4::Be64>(&page_list[offset]).get() & ~present_flag);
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
