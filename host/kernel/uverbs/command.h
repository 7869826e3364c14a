// One write() to the device file, in the uverbs ABI: its request, its response and its cost.
// A request and a response each have a core part, which the driver's own part follows.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "hcasim/parameters.h"
#include "host/kernel/file.h"
#include "host/kernel/uverbs/reasons.h"
#include "host/memory/bus_memory.h"

namespace hcasim::host {

struct KernelAdapter;

class UverbsCommand {
public:
    // Refuses a command whose header does not describe it.
    UverbsCommand(KernelAdapter& adapter, const Caller& caller, UserAddress buffer, std::size_t size);

    // With the flag of an extended command, if it is one.
    std::uint32_t code() const { return code_; }
    const Caller& caller() const { return caller_; }
    const CallResult& result() const { return result_; }

    template <typename Core>
    Core request() const {
        return field<Core>(0, ENOSPC);
    }

    // An extended command says for itself how many bytes its core part has.
    template <typename Driver>
    Driver driver_request(std::size_t core_bytes) const {
        return field<Driver>(extended() ? core_request_bytes_ : core_bytes, EFAULT);
    }

    template <typename Core>
    void respond(const Core& core) {
        store_response(&core, sizeof core, nullptr, 0);
    }

    template <typename Core, typename Driver>
    void respond(const Core& core, const Driver& driver) {
        store_response(&core, sizeof core, &driver, sizeof driver);
    }

    // An extended response is cut to what the caller knows of. This is how much that is.
    std::size_t core_response_room() const { return core_response_bytes_; }
    std::size_t driver_response_room() const { return driver_response_bytes_; }

    // The file's descriptor becomes the first word of the response.
    void open(std::shared_ptr<File> file);

    Pin pin(UserAddress address, std::size_t size, MemoryUse use, PostFilter* filter = nullptr);
    // For a ring or a doorbell record.
    Pin pin_aligned(UserAddress address, std::size_t size, std::size_t alignment, MemoryUse use,
                    PostFilter* filter = nullptr);
    void charge(Time span) { result_.cost += span; }
    void charge_firmware_command();
    // For time that passes even if the command is then refused.
    void wait(Time span) { waited_ += span; }
    Time waited() const { return waited_; }

private:
    template <typename Field>
    Field field(std::size_t offset, int error_if_short) const {
        require(offset + sizeof(Field) <= body_.size(), error_if_short, "the command is {} bytes too short",
                offset + sizeof(Field) - body_.size());
        Field value;
        std::memcpy(&value, body_.data() + offset, sizeof value);
        return value;
    }

    bool extended() const;
    void parse_extended_header(std::size_t in_words, std::size_t out_words);
    void store_response(const void* core, std::size_t core_size, const void* driver, std::size_t driver_size);

    KernelAdapter& adapter_;
    const Caller& caller_;
    std::uint32_t code_ = 0;
    std::vector<std::uint8_t> body_;
    std::size_t core_request_bytes_ = 0;
    UserAddress response_ = 0;
    std::size_t core_response_bytes_ = 0;  // of a plain command, the driver's part too
    std::size_t driver_response_bytes_ = 0;
    CallResult result_;
    Time waited_{};
};

}  // namespace hcasim::host
