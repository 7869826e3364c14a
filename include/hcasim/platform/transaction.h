// What the adapter's TLM-2.0 sockets have in common. All speak the base protocol, and their extensions may be
// ignored.
#pragma once

#include <cstdint>
#include <tlm>

namespace hcasim::model {

// A platform need not bind these.
using OptionalInitiatorSocket =
    tlm::tlm_initiator_socket<32, tlm::tlm_base_protocol_types, 1, sc_core::SC_ZERO_OR_MORE_BOUND>;
using OptionalTargetSocket =
    tlm::tlm_target_socket<32, tlm::tlm_base_protocol_types, 1, sc_core::SC_ZERO_OR_MORE_BOUND>;

template <typename Self>
struct CopyableExtension : tlm::tlm_extension<Self> {
    tlm::tlm_extension_base* clone() const override { return new Self(static_cast<const Self&>(*this)); }
    void copy_from(const tlm::tlm_extension_base& other) override {
        static_cast<Self&>(*this) = static_cast<const Self&>(other);
    }
};

// A payload that owns its extension. Its lifetime is its owner's business, so releasing it does nothing.
template <typename Extension>
class Transaction : public tlm::tlm_generic_payload, private tlm::tlm_mm_interface {
public:
    Transaction() {
        set_mm(this);
        acquire();
        set_extension(&extension_);
    }
    ~Transaction() override { clear_extension(&extension_); }

    void prepare(tlm::tlm_command command, std::uint64_t address, std::uint8_t* data, std::uint32_t size) {
        set_command(command);
        set_address(address);
        set_data_ptr(data);
        set_data_length(size);
        set_streaming_width(size);
        set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
        extension_ = {};
    }

    Extension& extension() { return extension_; }

private:
    void free(tlm::tlm_generic_payload* /*payload*/) override {}

    Extension extension_;
};

}  // namespace hcasim::model
