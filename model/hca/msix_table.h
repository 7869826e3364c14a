// BAR 0: the table from which an interrupt takes its address and data. A masked vector's interrupt stays
// pending until it is unmasked. An access takes effect during its call.
#pragma once

#include <tlm_utils/passthrough_target_socket.h>

#include <array>
#include <cstdint>
#include <map>

#include "hcasim/card/limits.h"
#include "hcasim/card/msix.h"
#include "model/hca/dma_engine.h"

namespace hcasim::model {

class MsixTable final : public Module {
public:
    tlm_utils::passthrough_target_socket_optional<MsixTable> socket{"socket"};

    MsixTable(const sc_core::sc_module_name& name, const Site& site, DmaEngine& dma);

    void raise(std::uint32_t vector, RequestId request);

private:
    void b_transport(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay);
    tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& transaction, tlm::tlm_phase& /*phase*/,
                                       sc_core::sc_time& delay) {
        b_transport(transaction, delay);
        return tlm::TLM_COMPLETED;
    }
    tlm::tlm_response_status access(const tlm::tlm_generic_payload& transaction);

    DmaEngine& dma_;
    std::array<card::MsixEntry, card::limits::msix_vectors> entries_;
    std::map<std::uint32_t, RequestId> pending_;
};

}  // namespace hcasim::model
