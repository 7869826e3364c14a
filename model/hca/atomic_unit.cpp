#include "model/hca/atomic_unit.h"

#include <utility>

namespace hcasim::model {

AtomicUnit::AtomicUnit(const sc_core::sc_module_name& name, const Site& site, const MemoryTable& memory,
                       DmaEngine& dma, Scatter& scatter)
    : Module(name, site, Block::scatter, 1),
      memory_(memory),
      dma_(dma),
      scatter_(scatter),
      timer_(site.scheduler, [this] { waiting_->latch->arrive(); }) {}

Scatter::Outcome AtomicUnit::execute(const QueuePair& qp, Arrival& arrival) {
    const ib::Headers& headers = arrival.headers;
    const Segments word{{headers.address, sizeof(std::uint64_t), headers.rkey}};
    if (!std::exchange(arrival.has_operand, true)) {
        translation_.clear();
        if (!memory_.translate(qp.accessor(), word.front(), access::remote_atomic, translation_) ||
            translation_.extents.size() != 1) {
            return Scatter::Outcome::fault;
        }
        waiting_ = &arrival;
        arrival.latch->expect();
        dma_.read(translation_.extents.front().address, sizeof(std::uint64_t),
                  [this](const DmaResult& read) { on_operand(read); });
        return Scatter::Outcome::wait;
    }
    if (!arrival.operand) {
        return Scatter::Outcome::fault;
    }
    const bool add = headers.operation == ib::Operation::fetch_add;
    if (!add && *arrival.operand != headers.compare) {
        return Scatter::Outcome::written;
    }
    const std::uint64_t result = headers.swap_or_add + (add ? *arrival.operand : 0);
    return scatter_.write(arrival, {qp.accessor(), word, 0, access::remote_atomic}, &result, sizeof result);
}

void AtomicUnit::on_operand(const DmaResult& read) {
    if (read.data != nullptr) {
        waiting_->operand = load<std::uint64_t>(read.data);
    }
    const Time ended = now() + cycles(parameters().hca.atomic_execute);
    trace(stage::atomic_fetch, waiting_->request(), since(read.issued), read.size);
    trace(stage::atomic_execute, waiting_->request(), {now(), now(), ended});
    timer_.fire_by(ended);
}

}  // namespace hcasim::model
