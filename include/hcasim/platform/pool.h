// Recycles objects, so that the data path does not allocate. A pool must outlive its handles.
#pragma once

#include <memory>
#include <vector>

namespace hcasim::model {

template <typename Item>
class Pool {
public:
    struct GiveBack {
        Pool* pool = nullptr;
        void operator()(Item* item) const { pool->free_.push_back(item); }
    };
    using Handle = std::unique_ptr<Item, GiveBack>;

    // The item is as its last user left it.
    Handle take() {
        if (free_.empty()) {
            free_.push_back(all_.emplace_back(std::make_unique<Item>()).get());
        }
        Handle item(free_.back(), GiveBack{this});
        free_.pop_back();
        return item;
    }

private:
    std::vector<std::unique_ptr<Item>> all_;
    std::vector<Item*> free_;
};

}  // namespace hcasim::model
