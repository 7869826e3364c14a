// What the parsers of both families share: which requests a QP may make, and the segments that follow the
// family's own.
#pragma once

#include <cstdint>

#include "model/transport/send_request.h"

namespace hcasim::model {

class WqeParser {
public:
    // Empties the request.
    WqeParser(const std::uint8_t* wqe, Service service, SendRequest& request);
    virtual ~WqeParser() = default;

    // Call it once the control segment is in the request. That says that the WQE has `claimed` bytes.
    void parse(std::uint32_t claimed, std::uint32_t at_hand);

protected:
    // Takes the segments before the remote address. Returns false if the WQE ends within them.
    virtual bool parse_own_segments() = 0;
    // The length that a data segment stands for.
    virtual std::uint32_t length_of(std::uint32_t byte_count) const { return byte_count; }

    template <typename Layout>
    bool take(Layout& layout) {
        if (size_ - position_ < sizeof layout) {
            return false;
        }
        layout = load<Layout>(wqe_ + position_);
        position_ += sizeof layout;
        return true;
    }

    const Service service;
    SendRequest& request;

private:
    incident::Flaw find_flaw();
    bool is_allowed() const;
    bool parse_remote_segments();
    incident::Flaw parse_data();
    incident::Flaw check_length();
    incident::Flaw truncated() const { return {incident::Flaw::Reason::truncated_wqe, size_}; }

    const std::uint8_t* wqe_;
    std::uint32_t size_ = 0;
    std::uint32_t position_ = card::wqe_unit;
    std::uint64_t length_ = 0;
};

}  // namespace hcasim::model
