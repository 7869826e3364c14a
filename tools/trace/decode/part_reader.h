#pragma once

#include <fmt/core.h>

#include "hcasim/card/big_endian.h"
#include "tools/trace/decode/fields.h"
#include "tools/trace/decode/summary.h"

namespace hcasim::trace {

// Takes parts off the front of big-endian bytes. A field is given as the data sheets give it: by the offset
// of its 32-bit word in the part, and its highest and lowest bit.
class PartReader {
public:
    explicit PartReader(std::string_view bytes) : bytes_(bytes) {}

    std::size_t offset() const { return next_; }
    Decoded done() { return std::move(parts_); }

    PartReader& part(std::string_view title, std::size_t size) {
        parts_.push_back(
            {title, next_, std::string(bytes_.substr(std::min(next_, bytes_.size()), size)), {}});
        next_ += size;
        return *this;
    }
    PartReader& text(std::string_view name, std::string value) {
        parts_.back().fields.push_back({name, std::move(value)});
        return *this;
    }
    PartReader& number(std::string_view name, std::size_t word, int high = 31, int low = 0) {
        return text(name, std::to_string(bits(word, high, low)));
    }
    PartReader& hex(std::string_view name, std::size_t word, int high = 31, int low = 0) {
        return text(name, fmt::format("{:#x}", bits(word, high, low)));
    }
    PartReader& named(std::string_view name, std::size_t word, int high, int low, std::string_view meaning) {
        return text(name, fmt::format("{:#04x} {}", bits(word, high, low), meaning));
    }
    PartReader& flag(std::string_view name, std::size_t word, int bit) {
        return text(name, bits(word, bit, bit) != 0 ? "yes" : "no");
    }
    PartReader& wide(std::string_view name, std::size_t word) {
        return text(name, fmt::format("{:#x}", read_at<card::Be64>(parts_.back().bytes, word).get()));
    }

private:
    std::uint32_t bits(std::size_t word, int high, int low) const {
        return read_at<card::Be32>(parts_.back().bytes, word).get() << (31 - high) >> (31 - high + low);
    }

    std::string_view bytes_;
    std::size_t next_ = 0;
    Decoded parts_;
};

// These read the segments that both families have.
void read_remote_segments(PartReader& in, card::Opcode opcode);
// The data segments and the inline data, up to the end.
void read_data(PartReader& in, std::string_view wqe);
std::string_view syndrome_name(card::Syndrome syndrome);

// Each family's own.
Decoded decode_mlx4_wqe(std::string_view wqe, ib::Transport transport);
Decoded decode_mlx4_cqe(std::string_view cqe);
Decoded decode_mlx5_wqe(std::string_view wqe, ib::Transport transport);
Decoded decode_mlx5_cqe(std::string_view cqe);

}  // namespace hcasim::trace
