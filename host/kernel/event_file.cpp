#include "host/kernel/event_file.h"

#include <rdma/ib_user_verbs.h>

#include <algorithm>

namespace hcasim::host {

CallResult EventFile::read(const Caller& caller, UserAddress buffer, std::size_t size) {
    const char* const verb = kind_ == Kind::completions ? "ibv_get_cq_event" : "ibv_get_async_event";
    if (is_hung_up_) {
        return CallResult(verb, {EIO, "the channel's context has been closed"});
    }
    if (events_.empty()) {
        return CallResult::nothing_yet();
    }
    // A completion's record is the first field of an asynchronous event's.
    const std::size_t record_size =
        kind_ == Kind::completions ? sizeof(ib_uverbs_comp_event_desc) : sizeof(ib_uverbs_async_event_desc);
    if (size < record_size) {
        return CallResult(verb, {EINVAL, fmt::format("a read of {} bytes has no room for an event of {}",
                                                     size, record_size)});
    }
    const Event event = events_.front();
    events_.pop_front();
    if (event.source != nullptr) {
        ++event.source->read_;
    }
    if (events_.empty()) {
        announce_drained();
    }
    // As in Linux, the event counts as read even if it cannot be stored.
    const ib_uverbs_async_event_desc record{event.element, event.type, 0};
    if (!caller.memory->write(buffer, &record, record_size)) {
        return CallResult(verb, {EFAULT, fmt::format("the event cannot be stored at {:#x}", buffer)});
    }
    return CallResult(record_size);
}

CallResult EventFile::write(const Caller& /*caller*/, UserAddress /*buffer*/, std::size_t /*size*/) {
    return CallResult("write", {EBADF, "a file of verbs events is open only for reading"});
}

std::optional<int> EventFile::handler_core() const {
    return on_kernel_path_ && !events_.empty() ? std::optional(events_.front().core) : std::nullopt;
}

void EventFile::push(std::uint64_t element, std::uint32_t type, EventSource* source, int core) {
    events_.push_back({element, type, source, core});
    announce_readable();
}

void EventFile::withdraw(const EventSource& source) {
    const auto is_from_source = [&](const Event& event) { return event.source == &source; };
    events_.erase(std::remove_if(events_.begin(), events_.end(), is_from_source), events_.end());
    if (events_.empty() && !is_hung_up_) {
        announce_drained();
    }
}

void EventFile::hang_up() {
    is_hung_up_ = true;
    announce_readable();
}

void EventFile::note_departure(const Departure& departure) {
    constexpr std::size_t most = 64;
    departures_.push_front(departure);
    departures_.resize(std::min(departures_.size(), most));
}

EventSource::~EventSource() {
    const auto file = file_.lock();
    if (file && read_ > 0) {
        file->note_departure({user_handle_, read_});
    }
    if (file && raised_ != read_) {
        file->withdraw(*this);
    }
}

void EventSource::raise(std::uint32_t type, int core) {
    if (const auto file = file_.lock()) {
        ++raised_;
        file->push(user_handle_, type, this, core);
    }
}

}  // namespace hcasim::host
