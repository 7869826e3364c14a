#include "host/kernel/file.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <system_error>

namespace hcasim::host {
namespace {

// O_NONBLOCK on the eventfd is the program's to choose, and its count the program's to spoil, so we ask
// first.
bool is_ready(int descriptor, short event) {
    pollfd question{descriptor, event, 0};
    return poll(&question, 1, 0) == 1 && (question.revents & event) != 0;
}

}  // namespace

File::File() : stand_in_(eventfd(0, EFD_CLOEXEC)) {
    if (!stand_in_) {
        throw std::system_error(errno, std::generic_category(), "eventfd");
    }
}

void File::announce_readable() {
    if (is_ready(stand_in(), POLLOUT)) {
        eventfd_write(stand_in(), 1);
    }
    if (on_readable) {
        on_readable();
    }
}

void File::announce_drained() {
    eventfd_t count = 0;
    if (is_ready(stand_in(), POLLIN)) {
        eventfd_read(stand_in(), &count);
    }
}

}  // namespace hcasim::host
