// A queue that grows as needed and then stops allocating. An unused one owns no memory.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace hcasim::model {

template <typename Item>
class Fifo {
public:
    bool empty() const { return size_ == 0; }
    std::size_t size() const { return size_; }

    Item& operator[](std::size_t index) { return slots_[(head_ + index) & mask_]; }
    const Item& operator[](std::size_t index) const { return slots_[(head_ + index) & mask_]; }
    Item& front() { return slots_[head_]; }
    const Item& front() const { return slots_[head_]; }
    Item& back() { return (*this)[size_ - 1]; }

    void push(Item item) {
        if (slots_.empty() || size_ > mask_) {
            grow();
        }
        (*this)[size_++] = std::move(item);
    }

    Item pop() {
        Item item = std::move(front());
        head_ = (head_ + 1) & mask_;
        --size_;
        return item;
    }

    Item pop_back() { return std::move((*this)[--size_]); }

private:
    [[gnu::noinline]] void grow() {
        std::vector<Item> larger(slots_.empty() ? 2 : 2 * slots_.size());
        for (std::size_t index = 0; index < size_; ++index) {
            larger[index] = std::move((*this)[index]);
        }
        slots_ = std::move(larger);
        head_ = 0;
        mask_ = slots_.size() - 1;
    }

    std::vector<Item> slots_;
    std::size_t head_ = 0;
    std::size_t size_ = 0;
    std::size_t mask_ = 0;
};

}  // namespace hcasim::model
