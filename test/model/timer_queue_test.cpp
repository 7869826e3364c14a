#include "hcasim/platform/timer_queue.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace hcasim::model {
namespace {

struct QueuedItem {
    Time due = never;
    std::uint32_t place_ = 0;  // NOLINT(readability-identifier-naming)
};

TEST(TimerQueue, AgreesWithASortedSet) {
    std::mt19937 random(1);
    for (const std::size_t count : {1, 2, 7, 300}) {
        std::vector<QueuedItem> items(count);
        TimerQueue<QueuedItem> queue;
        std::set<std::pair<Time, std::size_t>> sorted;
        for (int step = 0; step < 20'000; ++step) {
            for (; !sorted.empty() && random() % 3 == 0; sorted.erase(sorted.begin())) {
                ASSERT_EQ(queue.first_due(), sorted.begin()->first);
                ASSERT_EQ(&queue.take_first(), &items[sorted.begin()->second]);
                items[sorted.begin()->second].due = never;
            }
            const std::size_t rank = random() % count;
            QueuedItem& item = items[rank];
            Time due(random() % 50);
            if (sorted.erase({item.due, rank}) == 0) {
                queue.add(item, due, rank);
            } else if (due < item.due) {
                queue.bring_forward(item, due, rank);
            } else {
                queue.remove(item);
                due = never;
            }
            item.due = due;
            if (due != never) {
                sorted.emplace(due, rank);
            }
            ASSERT_EQ(queue.first_due(), sorted.empty() ? never : sorted.begin()->first);
        }
    }
}

}  // namespace
}  // namespace hcasim::model
