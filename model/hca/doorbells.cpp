#include "model/hca/doorbells.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace hcasim::model {

namespace {

// The bits of Buffer::filled for the first `bytes` bytes.
std::uint64_t words_before(std::uint32_t bytes) {
    return bytes >= 256 ? UINT64_MAX : (std::uint64_t{1} << bytes / 4) - 1;
}

}  // namespace

Doorbells::Doorbells(const sc_core::sc_module_name& name, const Site& site, const QpTable& qps,
                     WqeFetch& fetch, CompletionQueues& cqs, EventQueues& eqs)
    : Module(name, site, Block::doorbell),
      family_(family_of(site.parameters)),
      qps_(qps),
      fetch_(fetch),
      cqs_(cqs),
      eqs_(eqs),
      timer_(site.scheduler, [this] { serve(); }) {
    socket.bind(static_cast<tlm::tlm_fw_transport_if<>&>(*this));
}

void Doorbells::b_transport(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay) {
    if (!transaction.is_write()) {
        transaction.set_response_status(tlm::TLM_COMMAND_ERROR_RESPONSE);
        return;
    }
    const std::uint64_t offset = transaction.get_address();
    if (offset >= family_.traits.bar_bytes ||
        offset % buffer_size + transaction.get_data_length() > buffer_size) {
        transaction.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
        return;
    }
    auto store = pool_.take();
    const auto* extension = transaction.get_extension<PcieExtension>();
    store->arrival = Scheduler::time_after(delay);
    store->stored = extension != nullptr ? extension->stored : now();
    store->offset = offset;
    store->size = transaction.get_data_length();
    std::memcpy(store->data.data(), transaction.get_data_ptr(), store->size);
    stores_.push(std::move(store));
    timer_.fire_by(stores_.front()->arrival);
    transaction.set_response_status(tlm::TLM_OK_RESPONSE);
}

void Doorbells::serve() {
    const auto store = stores_.pop();
    if (!stores_.empty()) {
        timer_.fire_by(stores_.front()->arrival);
    }
    const Ringing ringing = family_.decode_store(store->offset, store->data.data(), store->size);
    switch (ringing.kind) {
        case Ringing::Kind::send:
            if (QueuePair* qp = find_qp(ringing.uar, ringing.wqe.qpn, store->stored)) {
                tally(&Activity::doorbells);
                trace(stage::doorbell, fetch_.on_doorbell(*qp, ringing.wqe), since(store->stored),
                      store->size);
            }
            return;
        case Ringing::Kind::blueflame_part:
            return on_blueflame_store(ringing.uar, *store);
        case Ringing::Kind::cq:
            trace(stage::cq_doorbell, RequestId::none, since(store->stored), store->size);
            return cqs_.on_doorbell(ringing.uar, ringing.arming);
        case Ringing::Kind::eq:
            trace(stage::eq_doorbell, RequestId::none, since(store->stored), store->size);
            return eqs_.on_doorbell(ringing.arming);
        case Ringing::Kind::nothing:
            return;
    }
}

QueuePair* Doorbells::find_qp(std::uint32_t uar, std::uint32_t qpn, Time stored) const {
    QueuePair* qp = qps_.find(qpn);
    // A platform need not say when a store left its core.
    const Time rung = stored != Time{} ? stored : now();
    return qp != nullptr && qp->context.uar == uar && fetch_.hears(*qp, rung) ? qp : nullptr;
}

void Doorbells::on_blueflame_store(std::uint32_t uar, const Store& store) {
    Buffer& buffer = buffers_[store.offset / buffer_size];
    const auto start = static_cast<std::uint32_t>(store.offset % buffer_size);
    const std::uint64_t words = words_before(start + store.size) & ~words_before(start);
    // Writing a word twice means that the previous WQE was never completed.
    if (buffer.filled == 0 || (buffer.filled & words) != 0) {
        buffer.filled = 0;
        buffer.stored = store.stored;
    }
    buffer.filled |= words;
    std::memcpy(buffer.data.data() + start, store.data.data(), store.size);

    const WqeHead head = family_.head_of(buffer.data.data());
    const std::uint32_t size = std::min(head.chunks() * card::wqe_chunk, buffer_size);
    if ((~buffer.filled & words_before(size)) != 0) {
        return;
    }
    buffer.filled = 0;
    if (QueuePair* qp = find_qp(uar, head.qpn, buffer.stored)) {
        const auto [request, is_taken] = fetch_.on_blueflame(*qp, buffer.data.data(), size);
        tally(&Activity::blueflame_writes);
        trace(is_taken ? stage::blueflame : stage::blueflame_as_doorbell, request, since(buffer.stored),
              size);
    }
}

}  // namespace hcasim::model
