#include "tools/trace/pcap_writer.h"

#include <cmath>

namespace hcasim::trace {
namespace {

constexpr std::uint32_t pcap_nanosecond_magic = 0xa1b23c4d;
constexpr std::uint32_t pcap_snap_length = 65535;
// Wireshark refuses the link type for bare InfiniBand, and takes such packets inside Endace's records.
constexpr std::uint32_t link_type_erf = 197;
constexpr std::uint32_t erf_header_size = 16;
constexpr std::uint8_t erf_type_infiniband = 21;
constexpr std::uint8_t erf_varying_length = 0x04;

}  // namespace

PcapWriter::PcapWriter(const std::string& path) : file_("capture", path) {
    put_little_endian(pcap_nanosecond_magic, 4);
    put_little_endian(2, 2);  // version 2.4
    put_little_endian(4, 2);
    put_little_endian(0, 8);  // time zone and accuracy
    put_little_endian(pcap_snap_length, 4);
    put_little_endian(link_type_erf, 4);
    flush();
}

void PcapWriter::record(const Probe& probe) {
    const Evidence& packet = probe.evidence;
    if (packet.kind != Evidence::Kind::packet || packet.size > pcap_snap_length - erf_header_size ||
        !file_.is_open()) {
        return;
    }
    const auto seconds = std::chrono::floor<std::chrono::seconds>(probe.started);
    const Time fraction = probe.started - seconds;
    const std::size_t record_size = erf_header_size + packet.size;
    put_little_endian(seconds.count(), 4);
    put_little_endian(std::chrono::floor<std::chrono::nanoseconds>(fraction).count(), 4);
    put_little_endian(record_size, 4);
    put_little_endian(record_size, 4);

    // Seconds as a binary fraction, with 32 bits on either side of the point.
    put_little_endian(static_cast<std::uint64_t>(std::ldexp(to_ns(fraction) / 1e9, 32)), 4);
    put_little_endian(seconds.count(), 4);
    put_big_endian(erf_type_infiniband, 1);
    put_big_endian(erf_varying_length, 1);
    put_big_endian(record_size, 2);
    put_big_endian(0, 2);  // packets lost by the capture
    put_big_endian(packet.size, 2);
    pending_.append(reinterpret_cast<const char*>(packet.data), packet.size);
    if (pending_.size() >= TraceFile::batch_size) {
        flush();
    }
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

void PcapWriter::put_big_endian(std::uint64_t value, int bytes) {
    for (int index = bytes - 1; index >= 0; --index) {
        pending_ += static_cast<char>(value >> 8 * index);
    }
}

void PcapWriter::flush() {
    file_.append(pending_);
    pending_.clear();
}

}  // namespace hcasim::trace
