#include "host/kernel/uverbs/command.h"

#include <rdma/ib_user_verbs.h>

#include <algorithm>

#include "host/kernel/driver/adapter.h"

namespace hcasim::host {
namespace {

void check_locked_memory(const KernelAdapter& adapter, const AddressSpace& space, UserAddress address,
                         std::size_t size) {
    const auto limit = static_cast<std::uint64_t>(adapter.parameters.os.memlock);
    if (limit == 0) {
        return;
    }
    const std::uint64_t wanted = (address % page_bytes + size + page_bytes - 1) / page_bytes * page_bytes;
    const std::uint64_t locked = adapter.memory.pinned_bytes(space);
    if (wanted > limit - std::min(locked, limit)) {
        refuse_for(adapter, ENOMEM, incident::LockedMemoryExceeded{adapter.lid, wanted, locked, limit});
    }
}

}  // namespace

UverbsCommand::UverbsCommand(KernelAdapter& adapter, const Caller& caller, UserAddress buffer,
                             std::size_t size)
    : adapter_(adapter), caller_(caller) {
    constexpr std::size_t longest = 2 * 8 * 65536;  // two counts of 16 bits, in words of 8 bytes
    ib_uverbs_cmd_hdr header{};
    require(size >= sizeof header && size <= longest, EINVAL, "a command has {} to {} bytes, not {}",
            sizeof header, longest, size);
    body_.resize(size);
    require(caller.memory->read(buffer, body_.data(), size), EFAULT, "the command at {:#x} cannot be read",
            buffer);
    header = field<ib_uverbs_cmd_hdr>(0, EINVAL);
    body_.erase(body_.begin(), body_.begin() + sizeof header);

    code_ = header.command;
    require((code_ & ~(IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_CMD_COMMAND_MASK)) == 0, EINVAL,
            "the command's number {:#x} has unknown flags", code_);
    if (extended()) {
        parse_extended_header(header.in_words, header.out_words);
    } else {
        require(std::size_t{header.in_words} * 4 == size, EINVAL,
                "in_words is {}, but the command has {} bytes", header.in_words, size);
        core_response_bytes_ = std::size_t{header.out_words} * 4;
        response_ = body_.size() >= sizeof response_ ? field<UserAddress>(0, EINVAL) : 0;
    }
    result_ = CallResult(size, adapter.costs.uverbs_command());
}

bool UverbsCommand::extended() const {
    return (code_ & IB_USER_VERBS_CMD_FLAG_EXTENDED) != 0;
}

void UverbsCommand::parse_extended_header(std::size_t in_words, std::size_t out_words) {
    const auto header = field<ib_uverbs_ex_cmd_hdr>(0, EINVAL);
    body_.erase(body_.begin(), body_.begin() + sizeof header);
    core_request_bytes_ = in_words * 8;
    response_ = header.response;
    core_response_bytes_ = out_words * 8;
    driver_response_bytes_ = std::size_t{header.provider_out_words} * 8;
    require(core_request_bytes_ + std::size_t{header.provider_in_words} * 8 == body_.size(), EINVAL,
            "in_words and provider_in_words do not add up to the command's {} bytes", body_.size());
    require(header.cmd_hdr_reserved == 0, EINVAL, "cmd_hdr_reserved is not 0");
    require((response_ != 0) == (core_response_bytes_ + driver_response_bytes_ != 0), EINVAL,
            "the response has an address without a size, or a size without an address");
}

void UverbsCommand::store_response(const void* core, std::size_t core_size, const void* driver,
                                   std::size_t driver_size) {
    std::size_t driver_offset = core_size;
    if (extended()) {
        driver_offset = core_response_bytes_;
        core_size = std::min(core_size, core_response_bytes_);
        driver_size = std::min(driver_size, driver_response_bytes_);
    } else {
        require(core_size + driver_size <= core_response_bytes_, ENOSPC,
                "out_words leaves {} bytes for a response of {}", core_response_bytes_,
                core_size + driver_size);
    }
    AddressSpace& memory = *caller_.memory;
    require(memory.write(response_, core, core_size) &&
                (driver_size == 0 || memory.write(response_ + driver_offset, driver, driver_size)),
            EFAULT, "the response cannot be stored at {:#x}", response_);
}

void UverbsCommand::open(std::shared_ptr<File> file) {
    result_.opened = std::move(file);
    result_.descriptor_address = response_;
}

Pin UverbsCommand::pin(UserAddress address, std::size_t size, MemoryUse use, PostFilter* filter) {
    check_locked_memory(adapter_, *caller_.memory, address, size);
    Pin pinned = adapter_.memory.pin(caller_.memory, address, size, use, filter);
    require(static_cast<bool>(pinned), ENOMEM,
            "a length of {} bytes does not fit in the bus addresses that are left", size);
    result_.cost += adapter_.costs.pinning(size);
    return pinned;
}

Pin UverbsCommand::pin_aligned(UserAddress address, std::size_t size, std::size_t alignment, MemoryUse use,
                               PostFilter* filter) {
    require(address % alignment == 0, EINVAL, "the driver's buffer at {:#x} is not aligned to {} bytes",
            address, alignment);
    require(caller_.memory->has_readable_ends(address, size), EFAULT,
            "the driver's buffer of {} bytes at {:#x} is not mapped", size, address);
    return pin(address, size, use, filter);
}

void UverbsCommand::charge_firmware_command() {
    result_.cost += adapter_.costs.firmware_command();
}

}  // namespace hcasim::host
