#include "host/preload/waiting.h"

namespace hcasim::preload {

bool park(std::uint32_t wakers, Time deadline) {
    protocol::Request request;
    request.call = protocol::Call::wait;
    request.wakers = wakers;
    request.until = deadline;
    return ask(request).signalled != 0;
}

}  // namespace hcasim::preload
