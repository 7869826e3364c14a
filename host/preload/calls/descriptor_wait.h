// A wait for descriptors. At first the thread tries again whenever any descriptor of the run may have
// changed. If that keeps being in vain, it tells the simulator which ones it waits for.
#pragma once

#include <cstdint>

namespace hcasim::preload {

class DescriptorWait {
public:
    // A set that holds other sets counts against the kernel's limits on the program's own, so those are
    // rationed.
    explicit DescriptorWait(bool may_hold_sets) : may_hold_sets_(may_hold_sets) {}
    ~DescriptorWait();
    DescriptorWait(const DescriptorWait&) = delete;
    DescriptorWait& operator=(const DescriptorWait&) = delete;

    // Call it before each parking. `list` calls add() for each descriptor.
    template <class List>
    std::uint32_t wakers(List list) {
        if (begin_set()) {
            list();
            finish_set();
        }
        return wakers();
    }
    // `events` are those of poll.
    void add(int number, std::uint32_t events);

private:
    bool begin_set();
    void finish_set();
    std::uint32_t wakers() const;

    bool may_hold_sets_;
    int parkings_ = 0;
    long set_ = -1;
    bool is_watched_ = false;
};

}  // namespace hcasim::preload
