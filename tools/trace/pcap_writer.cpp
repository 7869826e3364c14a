#include "tools/trace/pcap_writer.h"

#include <cmath>
#include <filesystem>

#include "hcasim/ib/headers.h"
#include "hcasim/request_name.h"
#include "tools/trace/roce_frame.h"

namespace hcasim::trace {
namespace {

constexpr std::uint32_t pcap_nanosecond_magic = 0xa1b23c4d;
constexpr std::uint32_t pcap_snap_length = 65535;
constexpr std::uint32_t link_type_ethernet = 1;
// Wireshark refuses the link type for bare InfiniBand, and takes such packets inside Endace's records.
constexpr std::uint32_t link_type_erf = 197;
constexpr std::uint32_t erf_header_size = 16;
constexpr std::uint8_t erf_type_infiniband = 21;
constexpr std::uint8_t erf_varying_length = 0x04;

constexpr std::uint32_t section_block = 0x0a0d0d0a;
constexpr std::uint32_t interface_block = 1;
constexpr std::uint32_t packet_block = 6;
constexpr std::uint32_t byte_order_magic = 0x1a2b3c4d;
constexpr std::uint16_t comment_option = 1;
constexpr std::uint16_t resolution_option = 9;

// A trace may have kept only the headers.
std::size_t size_on_wire(const Probe& probe) {
    return std::max<std::size_t>(probe.bytes, probe.evidence.size);
}

std::size_t padded(std::size_t size) {
    return (size + 3) / 4 * 4;
}

}  // namespace

PcapWriter::PcapWriter(const std::string& path, bool is_ethernet)
    : file_("capture", path),
      has_blocks_(std::filesystem::path(path).extension() == ".pcapng"),
      is_ethernet_(is_ethernet) {
    const std::uint32_t link_type = is_ethernet ? link_type_ethernet : link_type_erf;
    using Words = std::initializer_list<std::uint32_t>;
    constexpr std::uint32_t unknown = UINT32_MAX;
    constexpr std::uint32_t nanoseconds = 9;
    // Version 2.4, with no time zone or accuracy.
    const Words file_header = {pcap_nanosecond_magic, 2 | 4 << 16, 0, 0, pcap_snap_length, link_type};
    // Each block has its size at both ends. The section has version 1.0.
    const Words first_blocks = {section_block,
                                28,
                                byte_order_magic,
                                1,
                                unknown,
                                unknown,
                                28,
                                interface_block,
                                28,
                                link_type,
                                pcap_snap_length,
                                resolution_option | 1 << 16,
                                nanoseconds,
                                28};
    for (const std::uint32_t word : has_blocks_ ? first_blocks : file_header) {
        put_little_endian(word, 4);
    }
    flush();
}

void PcapWriter::record(const Probe& probe) {
    const Evidence& packet = probe.evidence;
    if (packet.kind != Evidence::Kind::packet || size_on_wire(probe) > pcap_snap_length - erf_header_size ||
        !file_.is_open()) {
        return;
    }
    const std::size_t whole_size = make_record(probe);
    if (has_blocks_) {
        put_packet_block(probe, whole_size);
    } else {
        const auto seconds = std::chrono::floor<std::chrono::seconds>(probe.started);
        put_little_endian(seconds.count(), 4);
        put_little_endian(std::chrono::floor<std::chrono::nanoseconds>(probe.started - seconds).count(), 4);
        put_record(whole_size);
    }
    if (pending_.size() >= TraceFile::batch_size) {
        flush();
    }
}

void PcapWriter::put_packet_block(const Probe& probe, std::size_t whole_size) {
    const std::string comment = probe.request != RequestId::none ? name_of(probe.request) : "none";
    const std::size_t size = 36 + padded(record_.size()) + padded(comment.size());
    const std::uint64_t ns = std::chrono::floor<std::chrono::nanoseconds>(probe.started).count();
    put_little_endian(packet_block, 4);
    put_little_endian(size, 4);
    put_little_endian(0, 4);  // the interface
    put_little_endian(ns >> 32, 4);
    put_little_endian(ns, 4);
    put_record(whole_size);
    put_padding();
    put_little_endian(comment_option, 2);
    put_little_endian(comment.size(), 2);
    pending_ += comment;
    put_padding();
    put_little_endian(size, 4);
}

// Both formats have the two sizes just before it.
void PcapWriter::put_record(std::size_t whole_size) {
    put_little_endian(record_.size(), 4);
    put_little_endian(whole_size, 4);
    pending_ += record_;
}

std::size_t PcapWriter::make_record(const Probe& probe) {
    const Evidence& packet = probe.evidence;
    if (is_ethernet_) {
        RoceFrame frame = roce_frame(packet, size_on_wire(probe));
        record_ = std::move(frame.bytes);
        return frame.size;
    }
    // Seconds as a binary fraction, with 32 bits on either side of the point. Only this field is
    // little-endian.
    const auto seconds = std::chrono::floor<std::chrono::seconds>(probe.started);
    const auto fraction = static_cast<std::uint32_t>(std::ldexp(to_ns(probe.started - seconds) / 1e9, 32));
    record_.resize(erf_header_size);
    auto* cursor = reinterpret_cast<std::uint8_t*>(record_.data());
    ib::detail::put(cursor, __builtin_bswap64(static_cast<std::uint64_t>(seconds.count()) << 32 | fraction),
                    8);
    ib::detail::put(cursor, erf_type_infiniband << 8 | erf_varying_length, 2);
    ib::detail::put(cursor, erf_header_size + packet.size, 2);
    ib::detail::put(cursor, 0, 2);  // packets lost by the capture
    ib::detail::put(cursor, size_on_wire(probe), 2);
    record_.append(reinterpret_cast<const char*>(packet.data), packet.size);
    return erf_header_size + size_on_wire(probe);
}

void PcapWriter::put_padding() {
    pending_.resize(padded(pending_.size()));
}

void PcapWriter::finish(const RunEnd& /*end*/) {
    if (file_.is_open()) {
        flush();
        file_.close("");
    }
}

void PcapWriter::put_little_endian(std::uint64_t value, int bytes) {
    for (int index = 0; index < bytes; ++index) {
        pending_ += static_cast<char>(value >> 8 * index);
    }
}

void PcapWriter::flush() {
    file_.append(pending_);
    pending_.clear();
}

}  // namespace hcasim::trace
