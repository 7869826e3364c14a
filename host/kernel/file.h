// An open file that the kernel stand-in serves. The program holds the reading end of a pipe in its place,
// which is readable whenever this file is and never writable, so poll and epoll work. The file ends with the
// last close.
#pragma once

#include <cerrno>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "hcasim/origin.h"
#include "host/kernel/refusal.h"
#include "host/memory/address_space.h"
#include "host/protocol/driver_event.h"
#include "host/unique_fd.h"

namespace hcasim::host {

class File;

// Equal only within one process, until it changes its user, groups or capabilities.
struct Credentials {
    std::uint64_t process = 0;
    std::uint32_t changes = 0;
};

// The thread that makes a call. The model's time is the thread's.
struct Caller {
    std::shared_ptr<AddressSpace> memory;
    int core = 0;
    std::function<std::shared_ptr<File>(int descriptor)> file_of;  // null if it is not one of ours
    Credentials credentials{};
};

// A call has no way to fail without a reason.
class CallResult {
public:
    explicit CallResult(std::size_t bytes = 0, Time spent = {})
        : cost(spent), value_(static_cast<std::int64_t>(bytes)) {}
    // `call` is the function that the program knows, such as "ibv_create_qp".
    CallResult(std::string_view call, const Refusal& refusal, Time spent = {});
    CallResult(const DiagnosedRefusal& refusal, Time spent) : cost(spent), value_(-refusal.error) {}
    // Blocks the caller until the file is readable, and then repeats the call, unless the descriptor is
    // non-blocking.
    static CallResult nothing_yet();

    // As the system call returns it.
    std::int64_t value() const { return value_; }
    // A sentence on why it was refused, if that is yet to be reported.
    const std::string& failure() const { return failure_; }

    Time cost;  // beyond that of a plain system call
    // A file that the call opened. The caller gets a descriptor for it, stored as 32 bits at this address.
    std::shared_ptr<File> opened;
    UserAddress descriptor_address = 0;

private:
    std::int64_t value_;
    std::string failure_;
};

class File {
public:
    // Throws std::system_error if the simulator has run out of descriptors.
    File();
    virtual ~File() = default;

    virtual CallResult read(const Caller& caller, UserAddress buffer, std::size_t size);
    virtual CallResult write(const Caller& caller, UserAddress buffer, std::size_t size);
    // Returns 0 if the range may be mapped. The program then maps plain memory in its place.
    virtual CallResult map(std::uint64_t offset, std::size_t size);
    // Nothing in `event` or `bytes` can be trusted. Its times may lie ahead of the model.
    virtual void replay(const DriverEvent& /*event*/, const std::uint8_t* /*bytes*/,
                        const ProgramOrigin& /*origin*/) {}
    // If whoever reads next is the kernel's handler of an interrupt, the core that took it.
    virtual std::optional<int> handler_core() const { return std::nullopt; }
    // Whether clients may connect through it, so that waiting for it for ever is no hang.
    virtual bool is_listening() const { return false; }

    int stand_in() const { return stand_in_.get(); }
    // Called each time there is something new to read.
    std::function<void()> on_readable;
    Credentials opener;  // of a device file

protected:
    // Each is an edge for epoll.
    void announce_readable();
    void announce_drained();

private:
    UniqueFd stand_in_;
    UniqueFd writing_end_;
};

}  // namespace hcasim::host
