// What crosses the adapter's two TLM-2.0 sockets. Both speak the base protocol.
//
// BAR 2 takes blocking writes, whose delay says when they arrive. DMA uses the non-blocking interface, and
// expects reads not to pass writes. A fetch from the adapter's own tables in host memory has no address that
// the model knows, so it travels as TLM_IGNORE_COMMAND with a length, and only takes time.
#pragma once

#include <cstdint>
#include <tlm>

#include "hcasim/time.h"

namespace hcasim::model {

// An MSI-X message is a write of the vector's number, as four bytes, to this address.
inline constexpr std::uint64_t msix_address = 0xfee00000;

// Either side may ignore this.
struct PcieExtension final : tlm::tlm_extension<PcieExtension> {
    Time stored{};           // MMIO: when the store left the core
    bool interrupt = false;  // DMA: tells an MSI-X message from memory that has the same address
    bool landed = false;     // DMA: a debug transaction has already carried out this write

    tlm::tlm_extension_base* clone() const override { return new PcieExtension(*this); }
    void copy_from(const tlm::tlm_extension_base& other) override {
        *this = static_cast<const PcieExtension&>(other);
    }
};

// A payload that owns its extension. Its lifetime is its owner's business, so releasing it does nothing.
class PcieTransaction : public tlm::tlm_generic_payload, private tlm::tlm_mm_interface {
public:
    PcieTransaction() {
        set_mm(this);
        acquire();
        set_extension(&extension_);
    }
    ~PcieTransaction() override { clear_extension(&extension_); }

    void prepare(tlm::tlm_command command, std::uint64_t address, std::uint8_t* data, std::uint32_t size) {
        set_command(command);
        set_address(address);
        set_data_ptr(data);
        set_data_length(size);
        set_streaming_width(size);
        set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
        extension_ = {};
    }

    PcieExtension& pcie() { return extension_; }

private:
    void free(tlm::tlm_generic_payload* /*payload*/) override {}

    PcieExtension extension_;
};

}  // namespace hcasim::model
