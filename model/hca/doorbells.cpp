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
    if (offset >= mlx4::bar_bytes || offset % buffer_size + transaction.get_data_length() > buffer_size) {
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
    const auto page = static_cast<std::uint32_t>(store->offset / mlx4::uar_page_bytes);
    if (page < mlx4::uar_count) {
        on_uar_store(page, *store);
    } else {
        on_blueflame_store(page - mlx4::uar_count, *store);
    }
}

QueuePair* Doorbells::find_qp(std::uint32_t uar, std::uint32_t qpn, Time stored) const {
    QueuePair* qp = qps_.find(qpn);
    // A platform need not say when a store left its core.
    const Time rung = stored != Time{} ? stored : now();
    return qp != nullptr && qp->context.uar == uar && fetch_.hears(*qp, rung) ? qp : nullptr;
}

void Doorbells::on_uar_store(std::uint32_t uar, const Store& store) {
    using mlx4::CqDoorbell;
    using mlx4::EqDoorbell;
    using mlx4::SendDoorbell;
    const auto offset = static_cast<std::uint32_t>(store.offset % mlx4::uar_page_bytes);
    const std::uint32_t eq = (offset - EqDoorbell::first_offset) / EqDoorbell::spacing;

    if (offset == SendDoorbell::offset && store.size == sizeof(SendDoorbell)) {
        if (QueuePair* qp = find_qp(uar, load<SendDoorbell>(store.data.data()).qpn(), store.stored)) {
            tally(&Activity::doorbells);
            trace(stage::doorbell, fetch_.on_doorbell(*qp), since(store.stored), store.size);
        }
    } else if (offset == CqDoorbell::offset && store.size == sizeof(CqDoorbell)) {
        trace(stage::cq_doorbell, RequestId::none, since(store.stored), store.size);
        cqs_.on_doorbell(uar, load<CqDoorbell>(store.data.data()));
    } else if (uar < mlx4::first_user_uar && eq < EqDoorbell::per_page && store.size == sizeof(EqDoorbell)) {
        trace(stage::eq_doorbell, RequestId::none, since(store.stored), store.size);
        eqs_.on_doorbell(uar * EqDoorbell::per_page + eq, load<EqDoorbell>(store.data.data()));
    }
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

    const auto control = load<mlx4::ControlSegment>(buffer.data.data());
    const std::uint32_t size = std::clamp(mlx4::ceil_div(control.bytes(), mlx4::wqe_chunk) * mlx4::wqe_chunk,
                                          mlx4::wqe_chunk, buffer_size);
    if ((~buffer.filled & words_before(size)) != 0) {
        return;
    }
    buffer.filled = 0;
    QueuePair* qp = find_qp(uar, control.qpn(), buffer.stored);
    if (qp == nullptr) {
        return;
    }
    // The WQE is also in the ring, so the copy may always be treated as a doorbell.
    const auto distance = static_cast<std::int16_t>(control.counter() - qp->fetch.next_wqe);
    const RequestId request = send_id(qp->number, qp->fetch.next_wqe + distance);
    const bool taken = parameters().hca.blueflame && control.bytes() <= size &&
                       fetch_.on_blueflame(*qp, buffer.data.data(), size);
    tally(&Activity::blueflame_writes);
    trace(taken ? stage::blueflame : stage::blueflame_as_doorbell, request, since(buffer.stored), size);
    if (!taken && distance >= 0) {
        fetch_.on_doorbell(*qp);
    }
}

}  // namespace hcasim::model
