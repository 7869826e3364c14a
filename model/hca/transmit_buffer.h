// The room for packets on their way to the wire. When it runs out, the processing units wait, in turn.
#pragma once

#include <cstdint>

#include "model/sim/fifo.h"
#include "model/sim/latch.h"

namespace hcasim::model {

class TransmitBuffer {
public:
    explicit TransmitBuffer(std::int64_t size) : room_(size) {}

    // The last packet may overdraw it.
    bool has_room() const { return room_ > 0; }
    void take(std::uint32_t bytes) { room_ -= bytes; }

    void wait_for_room(Latch& latch) {
        latch.expect();
        waiting_.push(&latch);
    }

    void release(std::uint32_t bytes) {
        room_ += bytes;
        while (has_room() && !waiting_.empty()) {
            waiting_.pop()->arrive();
        }
    }

private:
    std::int64_t room_;
    Fifo<Latch*> waiting_;
};

}  // namespace hcasim::model
