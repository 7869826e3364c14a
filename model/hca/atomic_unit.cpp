#include "model/hca/atomic_unit.h"

#include <algorithm>
#include <utility>

namespace hcasim::model {

namespace {

constexpr std::uint64_t line_in_page(std::uint64_t address) {
    return address % 4096 / 64;
}

}  // namespace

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
        const std::optional<std::uint64_t> address = locate(qp, headers);
        if (!address) {
            return Scatter::Outcome::fault;
        }
        waiting_ = &arrival;
        arrival.latch->expect();
        if (arrival.early.value && arrival.early.address == *address) {
            arrival.operand = arrival.early.value;
            compute();
        } else {
            // A key has changed under them if any are left, and this atomic may now be on their words.
            std::fill(early_operands_.begin(), early_operands_.end(), EarlyOperand{});
            locks_.assign(early_operands_.empty() ? 1 : 0, {qp.number, line_in_page(*address)});
            dma_.read(*address, sizeof(std::uint64_t), [this](const DmaResult& read) { on_operand(read); });
        }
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

std::optional<std::uint64_t> AtomicUnit::locate(const QueuePair& qp, const ib::Headers& headers) {
    translation_.clear();
    const Segment word{headers.address, sizeof(std::uint64_t), headers.rkey};
    if (!memory_.translate(qp.accessor(), word, access::remote_atomic, translation_) ||
        translation_.extents.size() != 1) {
        return std::nullopt;
    }
    return translation_.extents.front().address;
}

bool AtomicUnit::read_early(const QueuePair& qp, const ib::Headers& headers, RequestId request) {
    const bool is_atomic = headers.transport != ib::Transport::ud && ib::is_atomic(headers.operation);
    const std::optional<std::uint64_t> address = is_atomic ? locate(qp, headers) : std::nullopt;
    if (!address || *address % sizeof(std::uint64_t) != 0) {
        return false;
    }
    const WordLock wanted{qp.number, line_in_page(*address)};
    if (std::any_of(locks_.begin(), locks_.end(), [&](const WordLock& held) {
            return held.qpn == wanted.qpn || held.line == wanted.line;
        })) {
        return false;
    }
    locks_.push_back(wanted);
    EarlyOperand* early = &early_operands_.emplace_back(EarlyOperand{*address});
    waiting_->latch->expect();
    dma_.read(*address, sizeof(std::uint64_t), [this, early, request](const DmaResult& read) {
        if (read.data != nullptr) {
            early->value = load<std::uint64_t>(read.data);
        }
        trace(stage::atomic_fetch, request, since(read.issued), read.size);
        waiting_->latch->arrive();
    });
    return true;
}

EarlyOperand AtomicUnit::take_early_operand() {
    if (early_operands_.empty()) {
        return {};
    }
    const EarlyOperand early = early_operands_.front();
    early_operands_.pop_front();
    return early;
}

void AtomicUnit::on_operand(const DmaResult& read) {
    locks_.clear();
    if (read.data != nullptr) {
        waiting_->operand = load<std::uint64_t>(read.data);
    }
    trace(stage::atomic_fetch, waiting_->request(), since(read.issued), read.size);
    compute();
}

void AtomicUnit::compute() {
    const Time ended = now() + cycles(parameters().hca.atomic_execute);
    trace(stage::atomic_execute, waiting_->request(), {now(), now(), ended});
    timer_.fire_by(ended);
}

}  // namespace hcasim::model
