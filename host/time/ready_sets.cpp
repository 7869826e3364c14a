#include "host/time/ready_sets.h"

#include <sys/epoll.h>
#include <sys/resource.h>

namespace hcasim::host {

void ReadySets::watch(Thread& thread, UniqueFd set) {
    forget(thread);
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (!set || static_cast<rlim_t>(set.get()) > limit.rlim_cur / 2) {
        return;
    }
    if (!all_) {
        all_ = UniqueFd(epoll_create1(EPOLL_CLOEXEC));
    }
    if (epoll_event event{EPOLLIN, {&thread}}; epoll_ctl(all_.get(), EPOLL_CTL_ADD, set.get(), &event) == 0) {
        sets_[&thread] = std::move(set);
    }
}

void ReadySets::forget(const Thread& thread) {
    if (const auto found = sets_.find(&thread); found != sets_.end()) {
        epoll_ctl(all_.get(), EPOLL_CTL_DEL, found->second.get(), nullptr);
        sets_.erase(found);
    }
}

std::vector<Thread*> ReadySets::ready() const {
    std::vector<Thread*> threads;
    if (sets_.empty()) {
        return threads;
    }
    static std::vector<epoll_event> events;
    events.resize(std::max(events.size(), sets_.size()));
    const int count = epoll_wait(all_.get(), events.data(), static_cast<int>(events.size()), 0);
    for (int index = 0; index < count; ++index) {
        threads.push_back(static_cast<Thread*>(events[index].data.ptr));
    }
    return threads;
}

}  // namespace hcasim::host
