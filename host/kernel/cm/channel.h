// An open /dev/infiniband/rdma_cm: it takes commands, and holds the events of its identifiers.
#pragma once

#include <deque>
#include <vector>

#include "host/kernel/cm/identifier.h"
#include "host/kernel/file.h"

namespace hcasim::host::cm {

class Manager;

using EventParameters = decltype(rdma_ucm_event_resp::param);

class EventChannel final : public File {
public:
    explicit EventChannel(Manager& manager) : manager_(manager) {}
    EventChannel(const EventChannel&) = delete;
    EventChannel& operator=(const EventChannel&) = delete;
    ~EventChannel() override;

    CallResult write(const Caller& caller, UserAddress buffer, std::size_t size) override;
    bool is_listening() const override;

    // The program hears nothing more of a new connection until it has accepted it.
    void report(Identifier& identifier, Event event, int status = 0, const EventParameters& parameters = {});
    void report_request(Identifier& listener, const Identifier& made, const EventParameters& parameters);
    void report_join(Identifier& identifier, std::uint32_t membership, const rdma_ucm_ud_param& parameters);

    // Null if there is no event. librdmacm waits until every event that was taken has been acknowledged.
    const rdma_ucm_event_resp* next_event() const;
    void take_event();

    // Drops an identifier's unread events. Returns the new connections that the program now never hears of.
    std::vector<std::uint32_t> withdraw(const Identifier& identifier);
    void withdraw_join(std::uint32_t membership);
    // Moves an identifier, with its unread events.
    void hand_over(Identifier& identifier, EventChannel& heir);

private:
    struct Entry {
        Identifier* owner;
        rdma_ucm_event_resp event;

        bool is(Event kind) const { return event.event == static_cast<std::uint32_t>(kind); }
    };

    void push(Identifier& owner, std::uint64_t user_handle, std::uint32_t number, Event event, int status,
              const EventParameters& parameters);
    template <typename Predicate>
    std::vector<Entry> extract(Predicate matches);

    Manager& manager_;
    std::deque<Entry> events_;
};

}  // namespace hcasim::host::cm
