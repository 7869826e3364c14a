#include "model/hca/msix_table.h"

#include <cstring>
#include <utility>

namespace hcasim::model {

namespace {

// The bytes that `transaction` names among `registers`, which start at `base`. Null if it names others.
template <typename Registers>
std::uint8_t* bytes_among(Registers& registers, std::uint64_t base,
                          const tlm::tlm_generic_payload& transaction) {
    const std::uint64_t offset = transaction.get_address() - base;
    const bool inside =
        offset < sizeof registers && transaction.get_data_length() <= sizeof registers - offset;
    return inside ? reinterpret_cast<std::uint8_t*>(registers.data()) + offset : nullptr;
}

}  // namespace

MsixTable::MsixTable(const sc_core::sc_module_name& name, const Site& site, DmaEngine& dma)
    : Module(name, site, Block::msix), dma_(dma) {
    for (std::uint32_t vector = 0; vector < entries_.size(); ++vector) {
        entries_[vector] = {msix_address, vector, 0};
    }
    socket.register_b_transport(this, &MsixTable::b_transport);
    socket.register_nb_transport_fw(this, &MsixTable::nb_transport_fw);
}

void MsixTable::raise(std::uint32_t vector, RequestId request) {
    const card::MsixEntry& entry = entries_.at(vector);
    if (entry.masked()) {
        pending_[vector] = request;
    } else {
        dma_.interrupt(entry.address, entry.data, {stage::msix, Block::msix, request});
    }
}

void MsixTable::b_transport(tlm::tlm_generic_payload& transaction, sc_core::sc_time& /*delay*/) {
    transaction.set_response_status(access(transaction));
    for (const auto& [vector, request] : std::exchange(pending_, {})) {
        raise(vector, request);
    }
}

tlm::tlm_response_status MsixTable::access(const tlm::tlm_generic_payload& transaction) {
    const std::uint32_t size = transaction.get_data_length();
    if (transaction.get_byte_enable_ptr() != nullptr) {
        return tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
    }
    std::array<std::uint8_t, card::limits::msix_vectors / 8> pending_bits{};
    for (const auto& [vector, request] : pending_) {
        pending_bits[vector / 8] |= 1U << vector % 8;
    }
    std::uint8_t* in_table = bytes_among(entries_, card::MsixEntry::table_offset, transaction);
    const std::uint8_t* readable =
        in_table != nullptr ? in_table
                            : bytes_among(pending_bits, card::MsixEntry::pending_offset, transaction);
    if (readable == nullptr) {
        return tlm::TLM_ADDRESS_ERROR_RESPONSE;
    }
    if (transaction.is_read()) {
        std::memcpy(transaction.get_data_ptr(), readable, size);
    } else if (transaction.is_write() && in_table != nullptr) {
        std::memcpy(in_table, transaction.get_data_ptr(), size);
    } else {
        return tlm::TLM_COMMAND_ERROR_RESPONSE;
    }
    return tlm::TLM_OK_RESPONSE;
}

}  // namespace hcasim::model
