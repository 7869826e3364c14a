// The list of buffers that a WQE names.
#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <cstring>

namespace hcasim::model {

struct Segment {
    std::uint64_t address = 0;  // if inline, an offset in the request's own data
    std::uint32_t length = 0;
    std::uint32_t key = 0;
    bool is_inline = false;
};

using Segments = boost::container::small_vector<Segment, 2>;

// Calls `visit(part)` for the parts of the list that hold `length` bytes from `offset` on, until one call
// returns false.
template <typename Visitor>
bool for_each_part(const Segments& segments, std::uint32_t offset, std::uint32_t length, Visitor&& visit) {
    for (Segment part : segments) {
        const std::uint32_t skipped = std::min(offset, part.length);
        offset -= skipped;
        part.address += skipped;
        part.length = std::min(part.length - skipped, length);
        length -= part.length;
        if (part.length > 0 && !visit(part)) {
            return false;
        }
    }
    return true;
}

// Reads a hardware structure from bytes of any alignment.
template <typename Layout>
Layout load(const std::uint8_t* bytes) {
    Layout layout;
    std::memcpy(&layout, bytes, sizeof layout);
    return layout;
}

}  // namespace hcasim::model
