#include "host/preload/calls/descriptor_wait.h"

#include <sys/epoll.h>

#include "host/preload/syscall.h"
#include "host/preload/thread.h"

namespace hcasim::preload {
namespace {

// Handing a set over costs as much as several vain tries.
constexpr int parkings_before_handing_over = 3;
constexpr int most_sets_of_sets = 64;

int sets_of_sets = 0;

}  // namespace

DescriptorWait::~DescriptorWait() {
    sets_of_sets -= is_watched_ && may_hold_sets_ ? 1 : 0;
}

// A signalfd is ready only for its own process, and a look from elsewhere would take it off an epoll set's
// list.
bool DescriptorWait::begin_set() {
    if (parkings_++ != parkings_before_handing_over || process.has_signalfd ||
        (may_hold_sets_ && sets_of_sets >= most_sets_of_sets)) {
        return false;
    }
    set_ = raw(SYS_epoll_create1, EPOLL_CLOEXEC);
    is_watched_ = !failed(set_);
    return is_watched_;
}

void DescriptorWait::add(int number, std::uint32_t events) {
    epoll_event event{events, {}};
    is_watched_ =
        is_watched_ && (number < 0 || !failed(raw(SYS_epoll_ctl, set_, EPOLL_CTL_ADD, number, &event)));
}

void DescriptorWait::finish_set() {
    is_watched_ = is_watched_ && hand_over_set(slot_index(*thread.slot), static_cast<int>(set_));
    raw(SYS_close, set_);
    sets_of_sets += is_watched_ && may_hold_sets_ ? 1 : 0;
}

std::uint32_t DescriptorWait::wakers() const {
    return protocol::wake_on_io | (is_watched_ ? protocol::wake_on_ready_set : 0U);
}

}  // namespace hcasim::preload
