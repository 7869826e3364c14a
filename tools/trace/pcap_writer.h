// Streams each packet, as it leaves its adapter, to a capture that Wireshark decodes as InfiniBand or as
// RoCE. If the file's name ends in .pcapng it has that format, in which each packet's comment names its
// request.
#pragma once

#include <string>

#include "tools/trace/output.h"
#include "tools/trace/trace_file.h"

namespace hcasim::trace {

class PcapWriter : public Output {
public:
    explicit PcapWriter(const std::string& path, bool is_ethernet = false);

    void record(const Probe& probe) override;
    void finish(const RunEnd& end) override;

private:
    // Returns the size that the record would have with the whole packet.
    std::size_t make_record(const Probe& probe);
    void put_record(std::size_t whole_size);
    void put_packet_block(const Probe& probe, std::size_t whole_size);
    void put_padding();
    void put_little_endian(std::uint64_t value, int bytes);

    void flush();

    TraceFile file_;
    bool has_blocks_;
    bool is_ethernet_;
    std::string record_;
    std::string pending_;  // only whole records, so that a capture that breaks off still opens
};

}  // namespace hcasim::trace
