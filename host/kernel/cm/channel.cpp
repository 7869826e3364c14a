#include "host/kernel/cm/channel.h"

#include <algorithm>

#include "host/kernel/cm/commands.h"
#include "host/kernel/cm/manager.h"

namespace hcasim::host::cm {

EventChannel::~EventChannel() {
    manager_.destroy_all_of(*this);
}

bool EventChannel::is_listening() const {
    return manager_.has_listener_on(*this);
}

CallResult EventChannel::write(const Caller& caller, UserAddress buffer, std::size_t size) {
    return execute_command(manager_, *this, caller, buffer, size);
}

std::optional<incident::Setback> EventChannel::explain_wait(AddressSpace& memory, int descriptor,
                                                            UserAddress futex) const {
    const Acknowledgements::Debt* debt = acknowledgements.awaited_at(memory, descriptor, futex);
    if (debt == nullptr) {
        return std::nullopt;
    }
    return incident::Setback{manager_.adapter.lid, "cm-events-owed",
                             fmt::format("{} waits for an event that was not acknowledged ({} read in all): "
                                         "call rdma_ack_cm_event before it",
                                         debt->call, debt->events_read)};
}

void EventChannel::push(Identifier& owner, std::uint64_t user_handle, std::uint32_t number, Event event,
                        int status, const EventDetails& details) {
    events_.push_back({&owner,
                       {user_handle, number, static_cast<std::uint32_t>(event),
                        static_cast<std::uint32_t>(status), details.parameters, 0, details.ece}});
    announce_readable();
}

void EventChannel::report(Identifier& identifier, Event event, int status, const EventDetails& details) {
    if (identifier.user_handle != 0) {
        push(identifier, identifier.user_handle, identifier.number, event, status, details);
    }
}

void EventChannel::report_request(Identifier& listener, const Identifier& made, const EventDetails& details) {
    ++listener.unread_requests;
    push(listener, listener.user_handle, made.number, Event::connect_request, 0, details);
}

void EventChannel::report_join(Identifier& identifier, std::uint32_t membership, int status,
                               const rdma_ucm_ud_param& parameters) {
    EventDetails details{};
    details.parameters.ud = parameters;
    push(identifier, identifier.memberships.at(membership).user_handle, membership,
         status == 0 ? Event::multicast_join : Event::multicast_error, status, details);
}

const rdma_ucm_event_resp* EventChannel::next_event() const {
    return events_.empty() ? nullptr : &events_.front().event;
}

void EventChannel::take_event() {
    const Entry& entry = events_.front();
    ++entry.owner->events_read;
    if (entry.is(Event::connect_request)) {
        --entry.owner->unread_requests;
    } else if (entry.is_of_group()) {
        ++entry.owner->memberships.at(entry.event.id).events_read;
    }
    events_.pop_front();
    if (events_.empty()) {
        announce_drained();
    }
}

template <typename Predicate>
std::vector<EventChannel::Entry> EventChannel::extract(Predicate matches) {
    const auto first = std::stable_partition(events_.begin(), events_.end(),
                                             [&](const Entry& entry) { return !matches(entry); });
    std::vector<Entry> extracted(first, events_.end());
    events_.erase(first, events_.end());
    if (events_.empty() && !extracted.empty()) {
        announce_drained();
    }
    return extracted;
}

std::vector<std::uint32_t> EventChannel::withdraw(const Identifier& identifier) {
    std::vector<std::uint32_t> unseen;
    for (const Entry& entry : extract([&](const Entry& entry) { return entry.owner == &identifier; })) {
        if (entry.is(Event::connect_request)) {
            unseen.push_back(entry.event.id);
        }
    }
    return unseen;
}

void EventChannel::withdraw_join(std::uint32_t membership) {
    extract([&](const Entry& entry) { return entry.is_of_group() && entry.event.id == membership; });
}

void EventChannel::hand_over(Identifier& identifier, EventChannel& heir) {
    identifier.channel = &heir;
    for (const Entry& entry : extract([&](const Entry& entry) { return entry.owner == &identifier; })) {
        // A new connection that nobody has heard of yet goes with its listener.
        Identifier* made = entry.is(Event::connect_request) ? manager_.find(entry.event.id) : nullptr;
        if (made != nullptr && made->channel == this) {
            hand_over(*made, heir);
        }
        heir.events_.push_back(entry);
        heir.announce_readable();
    }
}

}  // namespace hcasim::host::cm
