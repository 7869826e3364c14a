// Finds the threads whose descriptors are ready, so that a thousand that wait need not each try again.
#pragma once

#include <unordered_map>
#include <vector>

#include "host/unique_fd.h"

namespace hcasim::host {

struct Thread;

class ReadySets {
public:
    // `set` is an epoll set. It is not kept if descriptors are scarce.
    void watch(Thread& thread, UniqueFd set);
    void forget(const Thread& thread);
    bool watches(const Thread& thread) const { return sets_.count(&thread) != 0; }

    std::vector<Thread*> ready() const;

private:
    UniqueFd all_;
    std::unordered_map<const Thread*, UniqueFd> sets_;
};

}  // namespace hcasim::host
