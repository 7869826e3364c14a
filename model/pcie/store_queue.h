// The cores' stores on their way to the root complex. One passes at a time. Those of one source stay in
// order, and sources take turns, so a core that posts little does not wait for another's whole backlog.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <unordered_map>
#include <vector>

#include "hcasim/platform/pool.h"
#include "hcasim/platform/scheduler.h"
#include "model/sim/fifo.h"

namespace hcasim::model {

class StoreQueue {
public:
    static constexpr std::size_t max_size = 256;
    using Data = std::array<std::uint8_t, max_size>;

    struct Store {
        Time time{};  // when it left its core
        std::uint64_t order = 0;
        std::uint32_t source = 0;
        std::uint64_t offset = 0;
        std::uint32_t size = 0;
        Pool<Data>::Handle data;
    };

    // `send` returns how long the store holds up the next.
    StoreQueue(Scheduler& scheduler, std::function<Time(const Store&)> send);

    // `time` may lie ahead of the model.
    void add(Time time, std::uint32_t source, std::uint64_t offset, const std::uint8_t* data,
             std::size_t size);

private:
    static bool is_later(const Store& one, const Store& other);
    void serve();

    const Scheduler& clock_;
    std::function<Time(const Store&)> send_;
    Pool<Data> pool_;
    std::vector<Store> future_;  // a heap, as threads run ahead by different amounts
    std::uint64_t stores_made_ = 0;
    std::unordered_map<std::uint32_t, Fifo<Store>> waiting_;  // by source
    Fifo<Fifo<Store>*> turns_;                                // those of them that are not empty
    Time free_{};
    Timer timer_;
};

}  // namespace hcasim::model
