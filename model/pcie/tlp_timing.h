// How long a transfer occupies one direction of a PCIe link. TLPs are counted, not simulated, and as if
// every transfer were aligned, so that no time depends on an address.
#pragma once

#include <algorithm>
#include <cstdint>

#include "hcasim/parameters.h"
#include "model/sim/rate.h"

namespace hcasim::model {

class TlpTiming {
public:
    // Framing, sequence number and LCRC, and a header of four or three words.
    static constexpr std::uint32_t request_overhead = 24;
    static constexpr std::uint32_t completion_overhead = 20;

    explicit TlpTiming(const config::PcieParameters& pcie)
        : rate_(lane_rate(pcie.generation) * static_cast<double>(pcie.lanes) * pcie.efficiency),
          max_payload_(static_cast<std::uint32_t>(pcie.max_payload)),
          max_read_request_(static_cast<std::uint32_t>(pcie.max_read_request)),
          max_completion_(
              std::min({max_payload_, max_read_request_, static_cast<std::uint32_t>(pcie.max_completion)})) {}

    std::uint32_t read_requests(std::uint32_t bytes) const { return pieces(bytes, max_read_request_); }

    Time read_request_time(std::uint32_t bytes) const {
        return rate_.time_for(read_requests(bytes) * request_overhead);
    }
    Time completion_time(std::uint32_t bytes) const {
        return data_time(bytes, max_completion_, completion_overhead);
    }
    Time longest_completion() const { return completion_time(max_completion_); }
    Time write_time(std::uint32_t bytes) const { return data_time(bytes, max_payload_, request_overhead); }
    // A core's stores leave in pieces of at most `piece` bytes.
    Time store_time(std::uint32_t bytes, std::uint32_t piece) const {
        return data_time(bytes, piece, request_overhead);
    }

private:
    static double lane_rate(std::int64_t generation) {
        const auto doubling = static_cast<double>(1 << ((generation - 1) % 2));
        return (generation <= 2 ? 2.5e9 * 8 / 10 : 8e9 * 128 / 130) * doubling / 8;
    }
    static std::uint32_t pieces(std::uint32_t bytes, std::uint32_t piece) {
        return bytes <= piece ? 1 : (bytes + piece - 1) / piece;
    }
    Time data_time(std::uint32_t bytes, std::uint32_t piece, std::uint32_t overhead) const {
        return rate_.time_for((bytes + 3) / 4 * 4 + pieces(bytes, piece) * overhead);
    }

    Rate rate_;
    std::uint32_t max_payload_;
    std::uint32_t max_read_request_;
    std::uint32_t max_completion_;
};

}  // namespace hcasim::model
