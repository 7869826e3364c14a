// An open /dev/infiniband/rdma_cm: it takes commands, and holds the events of its identifiers.
#pragma once

#include <deque>
#include <vector>

#include "hcasim/incident.h"
#include "host/kernel/cm/acknowledgements.h"
#include "host/kernel/cm/identifier.h"
#include "host/kernel/file.h"

namespace hcasim::host::cm {

class Manager;

struct EventDetails {
    decltype(rdma_ucm_event_resp::param) parameters;
    rdma_ucm_ece ece;
};

class EventChannel final : public File {
public:
    explicit EventChannel(Manager& manager) : manager_(manager) {}
    EventChannel(const EventChannel&) = delete;
    EventChannel& operator=(const EventChannel&) = delete;
    ~EventChannel() override;

    CallResult write(const Caller& caller, UserAddress buffer, std::size_t size) override;
    bool is_listening() const override;

    // The program hears nothing more of a new connection until it has accepted it.
    void report(Identifier& identifier, Event event, int status = 0, const EventDetails& details = {});
    void report_request(Identifier& listener, const Identifier& made, const EventDetails& details);
    void report_join(Identifier& identifier, std::uint32_t membership, int status,
                     const rdma_ucm_ud_param& parameters);

    // Null if there is no event. librdmacm waits until every event that was taken has been acknowledged.
    const rdma_ucm_event_resp* next_event() const;
    void take_event();

    // Drops an identifier's unread events. Returns the new connections that the program now never hears of.
    std::vector<std::uint32_t> withdraw(const Identifier& identifier);
    void withdraw_join(std::uint32_t membership);
    // Moves an identifier, with its unread events.
    void hand_over(Identifier& identifier, EventChannel& heir);

    // If a thread that waits at `futex` is in librdmacm, waiting for acknowledgements of this channel's
    // events.
    std::optional<incident::Setback> explain_wait(AddressSpace& memory, int descriptor,
                                                  UserAddress futex) const;

    Acknowledgements acknowledgements;

private:
    struct Entry {
        Identifier* owner;
        rdma_ucm_event_resp event;

        bool is(Event kind) const { return event.event == static_cast<std::uint32_t>(kind); }
        bool is_of_group() const { return is(Event::multicast_join) || is(Event::multicast_error); }
    };

    void push(Identifier& owner, std::uint64_t user_handle, std::uint32_t number, Event event, int status,
              const EventDetails& details);
    template <typename Predicate>
    std::vector<Entry> extract(Predicate matches);

    Manager& manager_;
    std::deque<Entry> events_;
};

}  // namespace hcasim::host::cm
