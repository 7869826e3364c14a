// Netlink's requests and answers, as the preload and the simulator both read and write them.
#pragma once

#include <linux/netlink.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <type_traits>

namespace hcasim::protocol {

// One message fits in the text of a Slot.
inline constexpr std::size_t most_netlink_bytes = 256;

// The start of a request: all that we look at.
struct NetlinkRequest {
    nlmsghdr header{};
    std::array<char, most_netlink_bytes - sizeof(nlmsghdr)> payload{};

    bool is_dump() const { return (header.nlmsg_flags & NLM_F_DUMP) != 0; }

    // The attributes follow a body, whose size depends on the request.
    std::optional<std::string_view> attribute(std::uint16_t type, std::size_t body_size = 0) const {
        nlattr head{};
        for (std::size_t at = body_size; at + sizeof head <= payload.size(); at += NLA_ALIGN(head.nla_len)) {
            std::memcpy(&head, &payload[at], sizeof head);
            if (head.nla_len < sizeof head || at + head.nla_len > payload.size()) {
                break;
            }
            if ((head.nla_type & NLA_TYPE_MASK) == type) {
                return std::string_view(payload.data() + at + sizeof head, head.nla_len - sizeof head);
            }
        }
        return std::nullopt;
    }

    std::string_view text(std::uint16_t type, std::size_t body_size = 0) const {
        const std::string_view bytes = attribute(type, body_size).value_or("");
        return {bytes.data(), std::min(bytes.find('\0'), bytes.size())};
    }

    std::optional<std::uint32_t> number(std::uint16_t type) const {
        std::uint32_t value = 0;
        const std::string_view bytes = attribute(type).value_or("");
        if (bytes.size() < sizeof value) {
            return std::nullopt;
        }
        std::memcpy(&value, bytes.data(), sizeof value);
        return value;
    }
};

// One message of an answer. It goes to the port in the request's header.
class NetlinkMessage {
public:
    NetlinkMessage(const NetlinkRequest& request, std::uint16_t type) {
        const std::uint16_t flags = request.is_dump() && type != NLMSG_ERROR ? NLM_F_MULTI : 0;
        body(nlmsghdr{0, type, flags, request.header.nlmsg_seq, request.header.nlmsg_pid});
    }

    template <class Body>
    NetlinkMessage& body(const Body& body) {
        return append(&body, sizeof body);
    }

    NetlinkMessage& add(std::uint16_t type, const void* data, std::size_t size) {
        return body(nlattr{static_cast<std::uint16_t>(sizeof(nlattr) + size), type}).append(data, size);
    }
    template <class Number, class = std::enable_if_t<std::is_integral_v<Number>>>
    NetlinkMessage& add(std::uint16_t type, Number value) {
        return add(type, &value, sizeof value);
    }
    // A null character must follow `text`.
    NetlinkMessage& add_text(std::uint16_t type, std::string_view text) {
        return add(type, text.data(), text.size() + 1);
    }

    // Makes one attribute of all that `fill` adds.
    template <class Fill>
    NetlinkMessage& nest(std::uint16_t type, Fill fill) {
        const std::uint32_t start = size_;
        body(nlattr{0, type});
        fill();
        const auto length = static_cast<std::uint16_t>(size_ - start);
        std::memcpy(&bytes_[start], &length, sizeof length);
        return *this;
    }

    std::string_view bytes() const { return {bytes_.data(), size_}; }

private:
    NetlinkMessage& append(const void* data, std::size_t size) {
        size = std::min(size, bytes_.size() - size_);
        std::memcpy(bytes_.data() + size_, data, size);
        size_ += NLMSG_ALIGN(size);
        std::memcpy(bytes_.data(), &size_, sizeof size_);
        return *this;
    }

    std::array<char, most_netlink_bytes> bytes_{};
    std::uint32_t size_ = 0;
};

}  // namespace hcasim::protocol
