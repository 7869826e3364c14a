// Bytes of protobuf, written in place. A trace has hundreds of fields for each request, and protozero's own
// writer takes several times as long over them, as it grows a string byte by byte and moves each nested
// message.
#pragma once

#include <cstdint>
#include <cstring>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>
#include <string>
#include <string_view>

namespace hcasim::trace::perfetto {

class MessageBuffer {
public:
    std::string_view bytes() const { return {room_.data(), size_}; }
    void clear() { size_ = 0; }

    template <typename Field, typename Number>
    void add_number(Field field, Number number) {
        put_tag(field, protozero::pbf_wire_type::varint, 0);
        put_varint(static_cast<std::uint64_t>(number));
    }

    template <typename Field>
    void add_fixed(Field field, std::uint64_t number) {
        put_tag(field, protozero::pbf_wire_type::fixed64, 0);
        put_bytes({reinterpret_cast<const char*>(&number), sizeof number});
    }

    template <typename Field>
    void add_bytes(Field field, std::string_view content) {
        put_tag(field, protozero::pbf_wire_type::length_delimited, content.size());
        put_varint(content.size());
        put_bytes(content);
    }

    // `fill` adds the fields of the nested message.
    template <typename Field, typename Fill>
    void add_message(Field field, const Fill& fill) {
        put_tag(field, protozero::pbf_wire_type::length_delimited, 0);
        const std::size_t start = ++size_;
        fill();
        const std::size_t length = size_ - start;
        const auto digits = static_cast<std::size_t>(protozero::length_of_varint(length));
        if (digits > 1) {
            make_room(digits);
            std::memmove(&room_[start + digits - 1], &room_[start], length);
            size_ += digits - 1;
        }
        protozero::add_varint_to_buffer(&room_[start - 1], length);
    }

private:
    // There is then room for the tag, a number, and `more`.
    template <typename Field>
    void put_tag(Field field, protozero::pbf_wire_type type, std::size_t more) {
        make_room(std::size_t{2} * protozero::max_varint_length + more);
        put_varint(protozero::tag_and_type(field, type));
    }

    void make_room(std::size_t more) {
        if (size_ + more > room_.size()) {
            room_.resize(2 * (size_ + more));
        }
    }

    void put_varint(std::uint64_t number) { size_ += protozero::add_varint_to_buffer(&room_[size_], number); }

    void put_bytes(std::string_view content) {
        content.copy(&room_[size_], content.size());
        size_ += content.size();
    }

    std::string room_;
    std::size_t size_ = 0;
};

}  // namespace hcasim::trace::perfetto
