#include "model/pcie/store_queue.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace hcasim::model {

StoreQueue::StoreQueue(Scheduler& scheduler, std::function<Time(const Store&)> send)
    : clock_(scheduler), send_(std::move(send)), timer_(scheduler, [this] { serve(); }) {}

bool StoreQueue::is_later(const Store& one, const Store& other) {
    return one.time != other.time ? one.time > other.time : one.order > other.order;
}

void StoreQueue::add(Time time, std::uint32_t source, std::uint64_t offset, const std::uint8_t* data,
                     std::size_t size) {
    time = std::max(time, clock_.now());
    for (std::size_t done = 0; done < size; done += max_size) {
        const auto piece = static_cast<std::uint32_t>(std::min(size - done, max_size));
        auto copy = pool_.take();
        std::memcpy(copy->data(), data + done, piece);
        future_.push_back({time, stores_made_++, source, offset + done, piece, std::move(copy)});
        std::push_heap(future_.begin(), future_.end(), is_later);
        timer_.fire_by(std::max(time, free_));
    }
}

void StoreQueue::serve() {
    const Time now = clock_.now();
    while (!future_.empty() && future_.front().time <= now) {
        std::pop_heap(future_.begin(), future_.end(), is_later);
        Fifo<Store>& queue = waiting_[future_.back().source];
        if (queue.empty()) {
            turns_.push(&queue);
        }
        queue.push(std::move(future_.back()));
        future_.pop_back();
    }

    Fifo<Store>* queue = turns_.pop();
    free_ = now + send_(queue->pop());
    if (!queue->empty()) {
        turns_.push(queue);
    }
    if (!turns_.empty()) {
        timer_.fire_by(free_);
    } else if (!future_.empty()) {
        timer_.fire_by(std::max(future_.front().time, free_));
    }
}

}  // namespace hcasim::model
