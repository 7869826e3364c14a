// A completion channel, or a context's file of asynchronous events. A read returns one record.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>

#include "host/kernel/file.h"

namespace hcasim::host {

class EventSource;

class EventFile final : public File {
public:
    enum class Kind { completions, asynchronous };

    explicit EventFile(Kind kind, bool on_kernel_path = false)
        : kind_(kind), on_kernel_path_(on_kernel_path) {}

    Kind kind() const { return kind_; }
    CallResult read(const Caller& caller, UserAddress buffer, std::size_t size) override;
    CallResult write(const Caller& caller, UserAddress buffer, std::size_t size) override;
    std::optional<int> handler_core() const override;

    // `source` is null for an event of a port or of the device. `core` took the interrupt.
    void push(std::uint64_t element, std::uint32_t type, EventSource* source, int core = 0);
    void withdraw(const EventSource& source);
    // A completion channel's context has been closed.
    void hang_up();

    // The latest objects to be destroyed after events of theirs were read, in case the program hangs over it.
    struct Departure {
        std::uint64_t user_handle;
        std::uint32_t events_read;
    };
    const std::deque<Departure>& departures() const { return departures_; }
    void note_departure(const Departure& departure);

private:
    struct Event {
        std::uint64_t element;
        std::uint32_t type;
        EventSource* source;
        int core;
    };

    Kind kind_;
    bool on_kernel_path_;
    bool is_hung_up_ = false;
    std::deque<Event> events_;
    std::deque<Departure> departures_;
};

// One object's events on one file. Those still unread go when the object does, and libibverbs waits until the
// program has acknowledged the others.
class EventSource {
public:
    // Events are dropped if there is no file, or once it is closed.
    EventSource(std::weak_ptr<EventFile> file, std::uint64_t user_handle)
        : file_(std::move(file)), user_handle_(user_handle) {}
    EventSource(const EventSource&) = delete;
    EventSource& operator=(const EventSource&) = delete;
    ~EventSource();

    void raise(std::uint32_t type = 0, int core = 0);
    std::uint32_t events_read() const { return read_; }
    std::uint64_t user_handle() const { return user_handle_; }
    std::shared_ptr<EventFile> file() const { return file_.lock(); }

private:
    friend class EventFile;

    std::weak_ptr<EventFile> file_;
    std::uint64_t user_handle_;
    std::uint32_t raised_ = 0;
    std::uint32_t read_ = 0;
};

}  // namespace hcasim::host
