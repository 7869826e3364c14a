#include "model/hca/record_watch.h"

#include <algorithm>
#include <utility>

#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"

namespace hcasim::model {

namespace {

// All three are assumed, as the card's polling is not documented. The last lets a simulation run out of
// events.
constexpr Time shortest_pause = std::chrono::microseconds(1);
constexpr int quiet_time_per_pause = 16;
constexpr Time longest_watch = std::chrono::hours(1);

}  // namespace

RecordWatch::RecordWatch(Scheduler& scheduler, DmaEngine& dma, std::function<void(ReceiveQueue&)> on_change)
    : scheduler_(scheduler),
      dma_(dma),
      on_change_(std::move(on_change)),
      timer_(scheduler, [this] { serve_next(); }) {}

void RecordWatch::watch(ReceiveQueue& queue) {
    if (!std::exchange(queue.watched, true)) {
        look({&queue, scheduler_.now()});
    }
}

void RecordWatch::look(Look due) {
    if (due.queue->retired) {
        return;
    }
    if (due.has_changed) {
        due.queue->watched = false;
        on_change_(*due.queue);
        return;
    }
    const BusAddress record = due.queue->doorbell_record;
    dma_.watch(record, sizeof(card::ReceiveRecord),
               [this, due = std::move(due)](const DmaResult& read) { on_record(due, read); });
}

void RecordWatch::on_record(Look next, const DmaResult& read) {
    if (read.is_changing) {
        next.has_changed = true;
        look(std::move(next));
        return;
    }
    const Time quiet = read.answered - next.watched_since;
    if (read.data == nullptr || quiet > longest_watch) {
        next.queue->watched = false;
        return;
    }
    next.has_changed = load<card::ReceiveRecord>(read.data).posted() != next.queue->posted;
    const Time pause = next.has_changed ? Time{} : std::max(shortest_pause, quiet / quiet_time_per_pause);
    timer_.fire_by(looks_.emplace(read.answered + pause, std::move(next))->first);
}

void RecordWatch::serve_next() {
    auto due = looks_.extract(looks_.begin());
    if (!looks_.empty()) {
        timer_.fire_by(looks_.begin()->first);
    }
    look(std::move(due.mapped()));
}

}  // namespace hcasim::model
