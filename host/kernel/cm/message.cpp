#include "host/kernel/cm/message.h"

#include <algorithm>
#include <type_traits>

namespace hcasim::host::cm {
namespace {

// Base version 1, the class of connection management, its version 2, and the method Send.
constexpr std::array<std::uint8_t, 4> datagram_start{1, 7, 2, 3};
constexpr std::size_t common_header_bytes = 24;
constexpr std::size_t ip_header_bytes = 36;

// Counted from the end of the common header, with bit 0 as the highest of its byte.
struct Place {
    std::size_t byte;
    std::size_t width;
    std::size_t bit = 0;

    std::size_t first_bit() const { return (common_header_bytes + byte) * 8 + bit; }
};

void put_bits(Datagram& datagram, std::size_t first, std::size_t width, std::uint64_t value) {
    for (std::size_t bit = first + width; bit-- > first; value >>= 1) {
        datagram.at(bit / 8) |= (value & 1) << (7 - bit % 8);
    }
}

std::uint64_t get_bits(const Datagram& datagram, std::size_t first, std::size_t width) {
    std::uint64_t value = 0;
    for (std::size_t bit = first; bit < first + width; ++bit) {
        value = value << 1 | (datagram.at(bit / 8) >> (7 - bit % 8) & 1);
    }
    return value;
}

struct Encoder {
    Datagram& datagram;

    void operator()(std::uint64_t value, Place place) const {
        put_bits(datagram, place.first_bit(), place.width, value);
    }
    void constant(std::uint64_t value, Place place) const { (*this)(value, place); }
    void scattered(std::uint32_t value, const std::array<std::size_t, 3>& bytes) const {
        for (std::size_t index = 0; index < bytes.size(); ++index) {
            (*this)(value >> 8 * (bytes.size() - 1 - index), {bytes[index], 8});
        }
    }
    void gid(const ib::Gid& value, std::size_t byte) const {
        std::copy(value.begin(), value.end(), datagram.begin() + common_header_bytes + byte);
    }
    void addresses(const Message& message, std::size_t byte) const {
        if (message.source.family == AF_IB) {
            return;
        }
        const bool is_ipv4 = message.destination.family == AF_INET;
        const auto plain = [&](const Address& address) {
            return is_ipv4 ? ib::make_gid(0, address.ipv4().value_or(0)) : address.host;
        };
        constant(is_ipv4 ? 4 : 6, {byte + 1, 4});
        (*this)(message.source.port, {byte + 2, 16});
        gid(plain(message.source), byte + 4);
        gid(plain(message.destination), byte + 20);
    }
};

struct Decoder {
    const Datagram& datagram;

    template <typename Word>
    void operator()(Word& value, Place place) const {
        value = static_cast<Word>(get_bits(datagram, place.first_bit(), place.width));
    }
    void constant(std::uint64_t /*value*/, Place /*place*/) const {}
    void scattered(std::uint32_t& value, const std::array<std::size_t, 3>& bytes) const {
        for (const std::size_t byte : bytes) {
            value = value << 8 | datagram.at(common_header_bytes + byte);
        }
    }
    void gid(ib::Gid& value, std::size_t byte) const {
        std::copy_n(datagram.begin() + common_header_bytes + byte, value.size(), value.begin());
    }
    void addresses(Message& message, std::size_t byte) const {
        int version = 0;
        // With the header's own version before it, which must be 0.
        (*this)(version, {byte, 12});
        if (version != 4 && version != 6) {
            message.source.family = message.destination.family = AF_IB;
            return;
        }
        const auto* const header = datagram.begin() + common_header_bytes + byte;
        message.ip_header.assign(header, header + ip_header_bytes);
        (*this)(message.source.port, {byte + 2, 16});
        gid(message.source.host, byte + 4);
        gid(message.destination.host, byte + 20);
        for (Address* address : {&message.source, &message.destination}) {
            address->family = version == 4 ? AF_INET : AF_INET6;
            if (version == 4) {
                address->host =
                    ib::ipv4_mapped_gid(static_cast<std::uint32_t>(ib::interface_id(address->host)));
            }
        }
    }
};

// The service id is the port space and the port. The rest opens the private data.
template <typename MaybeConstMessage, typename Codec>
void visit_addressing(MaybeConstMessage& message, const Codec& field, std::size_t ip_header) {
    field(message.port_space, {8, 48});
    field(message.destination.port, {14, 16});
    field.addresses(message, ip_header);
}

template <typename MaybeConstMessage, typename Codec>
void visit_request(MaybeConstMessage& message, const Codec& field) {
    visit_addressing(message, field, 140);
    field(message.ece_vendor, {5, 24});
    field(message.node_guid, {16, 64});
    field(message.qpn, {32, 24});
    field(message.responder_resources, {35, 8});
    field(message.initiator_depth, {39, 8});
    field.constant(response_timeout_code, {43, 5});
    field(message.transport, {43, 2, 5});
    field(message.flow_control, {43, 1, 7});
    field(message.psn, {44, 24});
    field.constant(response_timeout_code, {47, 5});
    field(message.retry_count, {47, 3, 5});
    field.constant(default_pkey, {48, 16});
    field(message.mtu, {50, 4});
    field(message.rnr_retry_count, {50, 3, 5});
    field.constant(most_retries, {51, 4});
    field(message.srq, {51, 1, 4});
    field.constant(message.transport == transport_type::xrc ? 1 : 0, {51, 3, 5});
    field(message.local_lid, {52, 16});
    field(message.remote_lid, {54, 16});
    field.gid(message.local_gid, 56);
    field.gid(message.remote_gid, 72);
    field(message.traffic_class, {92, 8});
    field(message.service_level, {94, 4});
    field(message.ack_timeout, {95, 5});
}

template <typename MaybeConstMessage, typename Codec>
void visit_reply(MaybeConstMessage& message, const Codec& field) {
    field(message.qpn, {12, 24});
    field(message.xrc_qpn, {16, 24});
    field.scattered(message.ece_vendor, {15, 19, 23});
    field(message.psn, {20, 24});
    field(message.responder_resources, {24, 8});
    field(message.initiator_depth, {25, 8});
    field.constant(adapter_ack_delay_code, {26, 5});
    field(message.flow_control, {26, 1, 7});
    field(message.rnr_retry_count, {27, 3});
    field(message.srq, {27, 1, 3});
    field(message.node_guid, {28, 64});
}

// Calls `field` for each field of the message's kind, but for the private data.
template <typename MaybeConstMessage, typename Codec>
void visit_fields(MaybeConstMessage& message, const Codec& field) {
    const MessageKind kind = message.kind;
    field(message.local_id, {0, 32});
    if (kind == MessageKind::request) {
        visit_request(message, field);
    } else if (kind == MessageKind::service_request) {
        field.constant(default_pkey, {4, 16});
        visit_addressing(message, field, 16);
    } else if (kind == MessageKind::service_reply) {
        field(message.reason, {4, 8});
        field(message.qpn, {8, 24});
        field(message.qkey, {20, 32});
    } else {
        field(message.remote_id, {4, 32});
    }
    if (kind == MessageKind::reply) {
        visit_reply(message, field);
    } else if (kind == MessageKind::reject) {
        field(message.subject, {8, 2});
        field(message.reason, {10, 16});
    } else if (kind == MessageKind::receipt) {
        field(message.subject, {8, 2});
        field.constant(receipt_timeout_code, {9, 5});
    } else if (kind == MessageKind::disconnect_request) {
        field(message.qpn, {8, 24});
    }
}

std::size_t index_of(MessageKind kind) {
    return static_cast<std::size_t>(kind) - static_cast<std::size_t>(MessageKind::request);
}

}  // namespace

std::size_t private_data_room(const Message& message) {
    constexpr std::array<std::size_t, 9> rooms{92, 222, 148, 196, 224, 220, 224, 216, 136};
    const bool is_request =
        message.kind == MessageKind::request || message.kind == MessageKind::service_request;
    return rooms.at(index_of(message.kind)) -
           (is_request && message.source.family != AF_IB ? ip_header_bytes : 0);
}

const char* name_of(MessageKind kind) {
    constexpr std::array names{"REQ", "MRA", "REJ", "REP", "RTU", "DREQ", "DREP", "SIDR_REQ", "SIDR_REP"};
    return names.at(index_of(kind));
}

Datagram encode(const Message& message) {
    Datagram datagram{};
    std::copy(datagram_start.begin(), datagram_start.end(), datagram.begin());
    put_bits(datagram, 64, 64, message.local_id);  // as the transaction id
    put_bits(datagram, 128, 16, static_cast<std::uint16_t>(message.kind));
    put_bits(datagram, 160, 32, message.ece_options);  // as the attribute modifier
    visit_fields(message, Encoder{datagram});
    std::copy(message.private_data.begin(), message.private_data.end(),
              datagram.end() - private_data_room(message));
    return datagram;
}

std::optional<Message> decode(const Datagram& datagram) {
    Message message;
    message.kind = static_cast<MessageKind>(get_bits(datagram, 128, 16));
    if (!std::equal(datagram_start.begin(), datagram_start.end(), datagram.begin()) ||
        message.kind < MessageKind::request || message.kind > MessageKind::service_reply) {
        return std::nullopt;
    }
    message.ece_options = static_cast<std::uint32_t>(get_bits(datagram, 160, 32));
    visit_fields(message, Decoder{datagram});
    message.private_data.assign(datagram.end() - private_data_room(message), datagram.end());
    return message;
}

}  // namespace hcasim::host::cm
