#include "host/kernel/file.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "host/messages.h"

namespace hcasim::host {
namespace {

// O_NONBLOCK on the stand-in is the program's to choose, so we take only what is there.
void keep_in_pipe(int descriptor, int kept) {
    int count = 0;
    char token = 0;
    ioctl(descriptor, FIONREAD, &count);
    while (count > kept && read(descriptor, &token, 1) == 1) {
        --count;
    }
}

}  // namespace

CallResult::CallResult(std::string_view call, const Refusal& refusal, Time spent)
    : cost(spent),
      value_(-refusal.error()),
      failure_(fmt::format("{} failed with {}: {}", call, strerrorname_np(refusal.error()), refusal.what())) {
}

CallResult CallResult::nothing_yet() {
    CallResult result;
    result.value_ = -EAGAIN;
    return result;
}

File::File() {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
    stand_in_ = UniqueFd(ends[0]);
    writing_end_ = UniqueFd(ends[1]);
    // A user's pipes share a budget of pages.
    fcntl(stand_in(), F_SETPIPE_SZ, 2 * getpagesize());
}

CallResult File::read(const Caller& /*caller*/, UserAddress /*buffer*/, std::size_t /*size*/) {
    return CallResult("read", {EINVAL, "this file cannot be read"});
}

CallResult File::write(const Caller& /*caller*/, UserAddress /*buffer*/, std::size_t /*size*/) {
    return CallResult("write", {EINVAL, "this file cannot be written"});
}

CallResult File::map(std::uint64_t /*offset*/, std::size_t /*size*/) {
    return CallResult("mmap", {ENODEV, "this file cannot be mapped"});
}

void File::announce_readable() {
    checked(::write(writing_end_.get(), "", 1), "write");
    keep_in_pipe(stand_in(), 1);
    if (on_readable) {
        on_readable();
    }
}

void File::announce_drained() {
    keep_in_pipe(stand_in(), 0);
}

}  // namespace hcasim::host
