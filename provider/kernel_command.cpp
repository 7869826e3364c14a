#include "provider/kernel_command.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <vector>

#include "provider/errors.h"

namespace hcasim::provider {
namespace {

void write_parts(ibv_context* context, std::initializer_list<Part> parts) {
    std::vector<std::byte> bytes;
    for (const Part& part : parts) {
        const auto* first = static_cast<const std::byte*>(part.data());
        bytes.insert(bytes.end(), first, first + part.size());
    }
    const ssize_t written = write(context->cmd_fd, bytes.data(), bytes.size());
    if (written < 0) {
        throw KernelRefusal{errno};
    }
    require(written == static_cast<ssize_t>(bytes.size()), EIO,
            "the device file took only a part of the command");
}

std::uint16_t count_words(std::size_t bytes, std::size_t word_bytes) {
    return static_cast<std::uint16_t>(bytes / word_bytes);
}

void split_answer(const std::vector<std::byte>& answer, const CommandMessage& response) {
    const auto driver_part = answer.begin() + static_cast<std::ptrdiff_t>(response.core.size());
    std::copy(answer.begin(), driver_part, static_cast<std::byte*>(response.core.data()));
    std::copy(driver_part, answer.end(), static_cast<std::byte*>(response.driver.data()));
}

}  // namespace

void execute(ibv_context* context, std::uint32_t command, CommandMessage request, CommandMessage response) {
    std::vector<std::byte> answer(response.core.size() + response.driver.size());
    if (!answer.empty()) {
        const std::uint64_t address = address_of(answer.data());
        std::memcpy(request.core.data(), &address, sizeof address);
    }
    ib_uverbs_cmd_hdr header{command,
                             count_words(sizeof header + request.core.size() + request.driver.size(), 4),
                             count_words(answer.size(), 4)};
    write_parts(context, {&header, request.core, request.driver});
    split_answer(answer, response);
}

void execute_extended(ibv_context* context, std::uint32_t command, CommandMessage request,
                      CommandMessage response) {
    std::vector<std::byte> answer(response.core.size() + response.driver.size());
    ib_uverbs_cmd_hdr header{command | IB_USER_VERBS_CMD_FLAG_EXTENDED, count_words(request.core.size(), 8),
                             count_words(response.core.size(), 8)};
    ib_uverbs_ex_cmd_hdr extension{address_of(answer.data()), count_words(request.driver.size(), 8),
                                   count_words(response.driver.size(), 8), 0};
    write_parts(context, {&header, &extension, request.core, request.driver});
    split_answer(answer, response);
}

}  // namespace hcasim::provider
