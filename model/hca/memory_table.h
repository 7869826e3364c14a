// The MPT and the MTT: whether a key allows an access, and where on the bus its bytes are.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "hcasim/card/work.h"
#include "hcasim/firmware.h"
#include "hcasim/incident.h"
#include "model/transport/send_request.h"

namespace hcasim::model {

// The QP on whose behalf a key is used.
struct Accessor {
    std::uint32_t pd = 0;
    std::uint32_t qpn = 0;
    bool privileged = false;
};

// Reading through an lkey needs no right.
inline constexpr std::uint32_t local_read = 0;
inline constexpr std::uint32_t remote_rights =
    access::remote_write | access::remote_read | access::remote_atomic;

// A packet's payload, as the bus sees it.
struct Translation {
    struct Extent {
        BusAddress address;
        std::uint32_t size;
        std::uint32_t offset;  // in the payload
        std::uint32_t region;  // the MPT index
    };

    std::vector<Extent> extents;
    // The lines of the MTT that were needed. They are named by offset in the region, never by address.
    std::vector<std::uint64_t> mtt_lines;
    std::uint32_t size = 0;

    void clear() {
        extents.clear();
        mtt_lines.clear();
        size = 0;
    }
};

class MemoryTable {
public:
    void add(MptEntry entry);
    // False while a window is bound to it.
    bool remove(std::uint32_t key);

    // `right` is local_read or one of access::.
    bool allows(const Accessor& accessor, const Segment& range, std::uint32_t right) const;
    // Appends to `translation`, if the access is allowed.
    bool translate(const Accessor& accessor, const Segment& range, std::uint32_t right,
                   Translation& translation) const;
    // Why an access is not allowed.
    incident::AccessRefused explain(RequestId request, std::uint16_t lid, const Accessor& accessor,
                                    const Segment& range, std::uint32_t right) const;

    // What WQEs ask for. If it is not allowed, each changes nothing and says why, but not for whom.
    using Objection = std::optional<incident::KeyRefused>;
    Objection bind(const Accessor& accessor, const KeyChange& change);
    Objection fast_register(const Accessor& accessor, const KeyChange& change,
                            const std::vector<std::uint8_t>& page_list);
    Objection invalidate(const Accessor& accessor, std::uint32_t key);

    // The bytes of page list that a fast registration needs, or 0 if it is malformed.
    static std::uint32_t page_list_size(const KeyChange& change);

private:
    struct Entry : MptEntry {
        bool valid = false;
        std::uint32_t generation = 0;  // tells its MTT lines from those of earlier registrations
        std::uint32_t windows = 0;     // bound to this region
        // For a bound window.
        Entry* region = nullptr;
        std::uint64_t region_address = 0;
        std::uint32_t qpn = 0;

        bool is_window() const { return kind == Kind::window_type_1 || kind == Kind::window_type_2; }
        bool covers(std::uint64_t address, std::uint64_t size) const {
            return address >= iova && address - iova <= length && size <= length - (address - iova);
        }
    };

    const Entry* check(const Accessor& accessor, const Segment& range, std::uint32_t right) const;
    using KeyReason = std::optional<incident::KeyRefused::Reason>;
    Entry* find(std::uint32_t key);
    static KeyReason check_owner(const Accessor& accessor, const Entry* entry);
    static KeyReason check_window(const Accessor& accessor, const Entry* window, const KeyChange& change);
    static KeyReason check_bound_region(const Accessor& accessor, const Entry* region,
                                        const KeyChange& change);
    static KeyReason check_fast_region(const Accessor& accessor, const Entry* region);
    static KeyReason check_invalidation(const Accessor& accessor, const Entry* entry, std::uint32_t key);
    static void make_free(Entry& entry);
    static void append_extents(const Entry& region, std::uint64_t address, std::uint32_t size,
                               Translation& translation);

    std::unordered_map<std::uint32_t, Entry> entries_;
    std::uint32_t generations_ = 0;
    // For explanations only: the latest keys to be removed.
    std::array<std::uint32_t, 1024> removed_keys_{};
    std::size_t removals_ = 0;
};

}  // namespace hcasim::model
