// A completion channel, or a context's file of asynchronous events. A read returns one record.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>

#include "runtime/kernel/file.h"

namespace hcasim::runtime {

class EventSource;

class EventFile final : public File {
public:
    enum class Kind { completions, asynchronous };

    explicit EventFile(Kind kind) : kind_(kind) {}

    Kind kind() const { return kind_; }
    CallResult read(const Caller& caller, UserAddress buffer, std::size_t size) override;

    // `source` is null for an event of a port or of the device.
    void push(std::uint64_t element, std::uint32_t type, EventSource* source);
    void withdraw(const EventSource& source);

private:
    struct Event {
        std::uint64_t element;
        std::uint32_t type;
        EventSource* source;
    };

    Kind kind_;
    std::deque<Event> events_;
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

    void raise(std::uint32_t type = 0);
    std::uint32_t events_read() const { return read_; }

private:
    friend class EventFile;

    std::weak_ptr<EventFile> file_;
    std::uint64_t user_handle_;
    std::uint32_t raised_ = 0;
    std::uint32_t read_ = 0;
};

}  // namespace hcasim::runtime
