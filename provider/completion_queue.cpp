#include "provider/completion_queue.h"

#include <cstddef>
#include <memory>
#include <mutex>

#include "hcasim/mlx4/grants.h"
#include "host/protocol/verb_checks.h"
#include "provider/cqe_reader.h"
#include "provider/errors.h"
#include "provider/kernel_command.h"
#include "provider/queue_pair.h"
#include "provider/shared_receive_queue.h"
#include "provider/verbs.h"

namespace hcasim::provider {
namespace {

constexpr int unknown_queue = -2;

std::uint32_t checked_cq_slots(int entries) {
    enforce(verb_checks::cq_size(entries));
    return mlx4::grant_cq_slots(static_cast<std::uint32_t>(entries));
}

// Frees the WQE that the CQE is for, and returns the id of its request.
std::uint64_t retire_wqe(UserQp& qp, const mlx4::Cqe& cqe) {
    if (cqe.is_send()) {
        // The unsignalled WQEs before it are done too.
        const std::uint32_t tail = qp.sends.tail.load(std::memory_order_relaxed);
        return qp.sends.retire(tail + static_cast<std::uint16_t>(cqe.wqe_index.get() - tail));
    }
    if (qp.srq != nullptr) {
        return static_cast<UserSrq*>(qp.srq)->retire(cqe.wqe_index.get());
    }
    return qp.receives.retire(qp.receives.tail.load(std::memory_order_relaxed));
}

bool is_resize_marker(const mlx4::Cqe& cqe) {
    return cqe.opcode() == static_cast<std::uint8_t>(mlx4::CqeOpcode::resize);
}

}  // namespace

mlx4::Cqe& CqeRing::entry(std::uint32_t index) const {
    const std::size_t end = std::size_t{(index & (slots_ - 1)) + 1} * entry_size_;
    return *reinterpret_cast<mlx4::Cqe*>(memory_.data() + end - sizeof(mlx4::Cqe));
}

const mlx4::Cqe* CqeRing::valid_entry(std::uint32_t index) const {
    const mlx4::Cqe& cqe = entry(index);
    const bool owner = (__atomic_load_n(&cqe.owner_opcode, __ATOMIC_RELAXED) & mlx4::Cqe::owner_flag) != 0;
    if (owner != mlx4::owner_bit(index, slots_)) {
        return nullptr;
    }
    order_loads_from_device();
    return &cqe;
}

void CqeRing::put(std::uint32_t index, mlx4::Cqe cqe) {
    cqe.set_owner_opcode(mlx4::owner_bit(index, slots_), cqe.is_send(), cqe.opcode());
    entry(index) = cqe;
}

UserCq::UserCq(ibv_context* device, int entries, const ibv_comp_channel* events, int vector, bool timestamps)
    : ibv_cq_ex{},
      driver_(abi::context_of(device)),
      ring_(checked_cq_slots(entries), driver_.cqe_size()),
      record_(driver_.records()) {
    ib_uverbs_ex_create_cq request{};
    request.user_handle = address_of(static_cast<ibv_cq_ex*>(this));
    request.cqe = ring_.slots() - 1;
    request.comp_vector = static_cast<std::uint32_t>(vector);
    request.comp_channel = events != nullptr ? events->fd : -1;
    request.flags = timestamps ? IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION : 0;
    mlx4_ib_create_cq buffers{address_of(ring_.data()), address_of(record_.data())};
    ib_uverbs_ex_create_cq_resp response{};
    mlx4_ib_create_cq_resp numbers{};
    execute_extended(device, IB_USER_VERBS_EX_CMD_CREATE_CQ, {&request, &buffers}, {&response, &numbers});
    handle = response.base.cq_handle;
    cqe = static_cast<int>(response.base.cqe);
    cqn_ = numbers.cqn;
}

// False if the entry names no queue that we know.
bool UserCq::complete(const mlx4::Cqe& entry, ibv_wc& completion) {
    if (entry.is_xrc_receive()) {
        UserSrq* srq = driver_.xrc_srqs().find(entry.source_qpn());
        if (srq == nullptr) {
            return false;
        }
        completion.wr_id = srq->retire(entry.wqe_index.get());
    } else if (UserQp* qp = driver_.qps().find(entry.qpn())) {
        completion.wr_id = retire_wqe(*qp, entry);
    } else {
        return false;
    }
    read_cqe(entry, completion);
    return true;
}

int UserCq::poll(int wanted, ibv_wc* completions) {
    const std::lock_guard guard(lock_);
    const std::uint32_t first = consumer_index_.load(std::memory_order_relaxed);
    int found = 0;
    bool failed = false;
    while (found < wanted && !failed) {
        const mlx4::Cqe* entry = ring_.valid_entry(first + found);
        if (entry == nullptr) {
            break;
        }
        failed = !complete(*entry, completions[found++]);
    }
    if (found > 0) {
        consume_up_to(first + found);
    }
    return failed ? unknown_queue : found;
}

int UserCq::start_batch() {
    lock_.lock();
    const int error = advance_batch();
    if (error != 0) {
        lock_.unlock();
    }
    return error;
}

int UserCq::advance_batch() {
    const std::uint32_t index = consumer_index_.load(std::memory_order_relaxed);
    const mlx4::Cqe* entry = ring_.valid_entry(index);
    if (entry == nullptr) {
        return ENOENT;
    }
    consumer_index_.store(index + 1, std::memory_order_relaxed);
    if (!complete(*entry, current_)) {
        return unknown_queue;
    }
    wr_id = current_.wr_id;
    status = current_.status;
    current_timestamp_ = entry->timestamp();
    return 0;
}

// Only now does the adapter learn that the batch's entries are free.
void UserCq::end_batch() {
    consume_up_to(consumer_index_.load(std::memory_order_relaxed));
    lock_.unlock();
}

// Tells the adapter that it may write over the entries before `index`.
void UserCq::consume_up_to(std::uint32_t index) {
    consumer_index_.store(index, std::memory_order_relaxed);
    order_stores_for_device();
    store_whole(record_.data() + offsetof(mlx4::CqRecord, index), mlx4::Be32(index & mlx4::mask_24_bits));
}

void UserCq::arm(mlx4::ArmCommand command) {
    const std::uint32_t sequence = arm_sequence_;
    const std::uint32_t index = consumer_index_;
    store_whole(record_.data() + offsetof(mlx4::CqRecord, arm), mlx4::arm_word(sequence, command, index));
    driver_.ring(mlx4::CqDoorbell::of(cqn_, sequence, command, index));
}

// The index after the last valid entry.
std::uint32_t UserCq::end_index() const {
    std::uint32_t index = consumer_index_;
    while (index - consumer_index_ < ring_.slots() && ring_.valid_entry(index) != nullptr) {
        ++index;
    }
    return index;
}

// The adapter writes at the newest end, so the gaps are closed towards it.
template <typename Predicate>
void UserCq::discard_entries_if(Predicate is_discarded) {
    const std::lock_guard guard(lock_);
    std::uint32_t first_kept = end_index();
    for (std::uint32_t index = first_kept; index != consumer_index_;) {
        const mlx4::Cqe entry = *ring_.valid_entry(--index);
        if (!is_discarded(entry)) {
            ring_.put(--first_kept, entry);
        }
    }
    consume_up_to(first_kept);
}

void UserCq::discard_entries_of(const UserQp& qp) {
    discard_entries_if([&](const mlx4::Cqe& entry) {
        const bool is_own = entry.qpn() == qp.qp_num;
        if (is_own && !entry.is_send() && qp.srq != nullptr) {
            static_cast<UserSrq*>(qp.srq)->retire(entry.wqe_index.get());
        }
        return is_own;
    });
}

void UserCq::discard_entries_of(const UserSrq& srq) {
    discard_entries_if(
        [&](const mlx4::Cqe& entry) { return entry.is_xrc_receive() && entry.source_qpn() == srq.number(); });
}

// The adapter ends the old ring with a marker, and goes on in the new one at the next index. So the entries
// before the marker each move one place on, to join up with those that follow.
void UserCq::resize(int entries) {
    const std::lock_guard guard(lock_);
    const std::uint32_t slots = checked_cq_slots(entries);
    if (slots == ring_.slots()) {
        return;
    }
    const std::uint32_t held = end_index() - consumer_index_;
    enforce(Objection().unless(held < slots, EINVAL,
                               "cqe leaves no room for the %u completions that the CQ holds", held));
    CqeRing resized(slots, driver_.cqe_size());
    ib_uverbs_resize_cq request{};
    request.cq_handle = handle;
    request.cqe = slots - 1;
    mlx4_ib_resize_cq buffers{address_of(resized.data())};
    ib_uverbs_resize_cq_resp response{};
    execute(context, IB_USER_VERBS_CMD_RESIZE_CQ, {&request, &buffers}, {&response});

    for (std::uint32_t index = consumer_index_;; ++index) {
        const mlx4::Cqe* entry = ring_.valid_entry(index);
        if (entry == nullptr || is_resize_marker(*entry)) {
            break;
        }
        resized.put(index + 1, *entry);
    }
    ring_ = std::move(resized);
    cqe = static_cast<int>(response.cqe);
    consume_up_to(consumer_index_ + 1);
}

ibv_cq* verbs::create_cq(ibv_context* context, int entries, ibv_comp_channel* channel, int vector) noexcept {
    return created_by({"ibv_create_cq", context}, [&] {
        return ibv_cq_ex_to_cq(std::make_unique<UserCq>(context, entries, channel, vector, false).release());
    });
}

int verbs::resize_cq(ibv_cq* cq, int entries) noexcept {
    return error_number_of({"ibv_resize_cq", cq->context}, [&] { UserCq::of(cq).resize(entries); });
}

int verbs::modify_cq(ibv_cq* cq, ibv_modify_cq_attr* attributes) noexcept {
    return error_number_of({"ibv_modify_cq", cq->context}, [&] {
        enforce(verb_checks::cq_change(*attributes));
        ib_uverbs_ex_modify_cq request{cq->handle,
                                       attributes->attr_mask,
                                       {attributes->moderate.cq_count, attributes->moderate.cq_period},
                                       0};
        execute_extended(cq->context, IB_USER_VERBS_EX_CMD_MODIFY_CQ, {&request});
    });
}

int verbs::destroy_cq(ibv_cq* cq) noexcept {
    return error_number_of({"ibv_destroy_cq", cq->context}, [&] {
        ib_uverbs_destroy_cq request{0, cq->handle, 0};
        ib_uverbs_destroy_cq_resp response{};
        execute(cq->context, IB_USER_VERBS_CMD_DESTROY_CQ, {&request}, {&response});
        await_acknowledgements(*cq, cq->comp_events_completed, response.comp_events_reported);
        await_acknowledgements(*cq, cq->async_events_completed, response.async_events_reported);
        delete &UserCq::of(cq);
    });
}

int verbs::poll_cq(ibv_cq* cq, int wanted, ibv_wc* completions) noexcept {
    return UserCq::of(cq).poll(wanted, completions);
}

int verbs::req_notify_cq(ibv_cq* cq, int solicited_only) noexcept {
    UserCq::of(cq).arm(solicited_only != 0 ? mlx4::ArmCommand::solicited : mlx4::ArmCommand::any);
    return 0;
}

void verbs::cq_event(ibv_cq* cq) noexcept {
    UserCq::of(cq).count_event();
}

}  // namespace hcasim::provider
