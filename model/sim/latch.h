// Lets a stage that has stalled on one or more DMA reads go on when the last has returned.
#pragma once

#include <functional>
#include <utility>

namespace hcasim::model {

class Latch {
public:
    explicit Latch(std::function<void()> resume) : resume_(std::move(resume)) {}

    bool waiting() const { return outstanding_ > 0; }
    void expect() { ++outstanding_; }
    void arrive() {
        if (--outstanding_ == 0) {
            resume_();
        }
    }

private:
    std::function<void()> resume_;
    int outstanding_ = 0;
};

}  // namespace hcasim::model
