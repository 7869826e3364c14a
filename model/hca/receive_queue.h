// An RQ or an SRQ, as far as the adapter has read it.
#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstdint>
#include <optional>

#include "hcasim/firmware.h"
#include "hcasim/probe.h"
#include "model/sim/fifo.h"
#include "model/sim/latch.h"
#include "model/transport/segments.h"

namespace hcasim::model {

struct ReceiveRequest {
    RequestId id = RequestId::none;
    std::uint16_t index = 0;  // what its CQE says: an RQ's WQE counter, or an SRQ's slot
    std::uint64_t length = 0;
    Segments segments;
};

struct ReceiveQueue : boost::intrusive_ref_counter<ReceiveQueue, boost::thread_unsafe_counter> {
    std::uint32_t number = 0;  // the QPN or SRQN
    bool shared = false;
    WorkRing ring;
    BusAddress doorbell_record = 0;
    std::uint32_t pd = 0;
    std::optional<std::uint32_t> xrc_domain;
    std::uint32_t xrc_cqn = 0;
    std::uint16_t limit = 0;
    bool retired = false;

    std::uint16_t posted = 0;   // as the doorbell record last said
    Time posted_as_of{-1};      // when that read was issued
    std::uint32_t fetched = 0;  // WQEs, free-running
    std::uint32_t next_slot = 0;
    Fifo<ReceiveRequest> cached;
    bool fetching = false;
    bool fetch_again = false;
    bool watched = false;
    Latch* waiter = nullptr;

    std::uint16_t unfetched() const { return static_cast<std::uint16_t>(posted - fetched); }
    std::size_t known() const { return cached.size() + unfetched(); }
};

using ReceiveQueuePtr = boost::intrusive_ptr<ReceiveQueue>;

}  // namespace hcasim::model
