// The adapter's structures are big-endian. Such a field has its own type, so a forgotten swap does not
// compile.
#pragma once

#include <cstdint>

namespace hcasim::card {

// Trivial, so that it can overlay a ring. `Be32 word{}` is zero.
template <typename Word>
class BigEndian {
public:
    BigEndian() = default;
    constexpr explicit BigEndian(Word value) : stored_(swap(value)) {}

    // For a value that is in network order already, such as imm_data.
    static constexpr BigEndian from_raw(Word raw) { return BigEndian(swap(raw)); }

    constexpr Word get() const { return swap(stored_); }
    constexpr void set(Word value) { stored_ = swap(value); }
    constexpr Word raw() const { return stored_; }

private:
    static constexpr Word swap(Word value) {
        if constexpr (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) {
            return value;
        } else if constexpr (sizeof(Word) == 2) {
            return __builtin_bswap16(value);
        } else if constexpr (sizeof(Word) == 4) {
            return __builtin_bswap32(value);
        } else {
            return __builtin_bswap64(value);
        }
    }

    Word stored_;
};

using Be16 = BigEndian<std::uint16_t>;
using Be32 = BigEndian<std::uint32_t>;
using Be64 = BigEndian<std::uint64_t>;

}  // namespace hcasim::card
