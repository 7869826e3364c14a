// Sorts requests by where they were posted, by whom, or by what they are.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "tools/trace/analysis/distribution.h"
#include "tools/trace/analysis/question.h"
#include "tools/trace/analysis/request.h"

namespace hcasim::trace {

struct RequestGroup {
    std::string title;  // printable
    Distribution latency{};
    std::int64_t bytes = 0;
    Time posting{};  // on the cores
};

struct GroupTable {
    Grouping grouping;
    std::vector<RequestGroup> groups;  // sizes in rising order, and others with the most requests first
};

class Grouper {
public:
    explicit Grouper(Grouping grouping) : grouping_(grouping) {}

    void add(const TracedRequest& request);
    GroupTable conclude();

private:
    // A site or a thread, and a number.
    using Key = std::tuple<const void*, std::int64_t>;

    Key key_of(const TracedRequest& request) const;
    std::string title_for(const TracedRequest& request) const;

    Grouping grouping_;
    std::map<Key, RequestGroup> groups_;
};

}  // namespace hcasim::trace
