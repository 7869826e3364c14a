#include "host/memory/page_placement.h"

#include <algorithm>
#include <array>
#include <boost/icl/interval_map.hpp>
#include <fstream>
#include <sstream>

#include "host/memory/address_space.h"

namespace hcasim::host {
namespace {

using PageRun = boost::icl::right_open_interval<UserAddress>;

// Larger mappings are reservations, such as a sanitizer's, and would take minutes to look through.
constexpr UserAddress largest_searched_mapping = UserAddress{16} << 30;

PageHome home_from(UserAddress start, NumaMask nodes) {
    const bool is_interleaved = (nodes & (nodes - 1)) != 0;
    return {std::max<NumaMask>(nodes, 1), is_interleaved ? start : 0};
}

std::ifstream process_file(pid_t pid, const char* name) {
    return std::ifstream("/proc/" + std::to_string(pid) + "/" + name);
}

std::uint64_t page_faults_of(pid_t pid) {
    std::string line;
    std::getline(process_file(pid, "stat"), line, '\0');
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    std::array<std::string, 7> before_minor_faults;
    for (std::string& field : before_minor_faults) {
        fields >> field;
    }
    std::uint64_t faults = 0;
    fields >> faults;
    return faults;
}

// Calls visit(run) for each run of pages in the range that are all `touched`, or all not.
template <typename Visit>
void for_each_page_run(const AddressSpace& space, UserAddress start, UserAddress end, bool touched,
                       Visit visit) {
    if (end - start > largest_searched_mapping) {
        return touched ? void() : visit(PageRun(start, end));
    }
    const std::vector<bool> pages = space.touched_pages(start, (end - start) / page_bytes);
    for (auto first = pages.begin(); (first = std::find(first, pages.end(), touched)) != pages.end();) {
        const auto past = std::find(first, pages.end(), !touched);
        visit(PageRun(start + (first - pages.begin()) * page_bytes,
                      start + (past - pages.begin()) * page_bytes));
        first = past;
    }
}

}  // namespace

int PageHome::node_at(std::uint64_t address) const {
    NumaMask left = nodes;
    if (origin != 0) {
        for (auto skipped = (address - origin) / page_bytes % __builtin_popcount(nodes); skipped > 0;
             --skipped) {
            left &= left - 1;
        }
    }
    return __builtin_ctz(left);
}

int PinnedHomes::node_at(std::uint64_t address) const {
    const auto run = std::partition_point(runs_.begin(), runs_.end(),
                                          [&](const Run& other) { return other.end <= address; });
    return run != runs_.end() ? run->home.node_at(address) : 0;
}

// insert() fills only the gaps of a run, and set() replaces all of it.
struct PagePlacement::Homes
    : boost::icl::interval_map<UserAddress, PageHome, boost::icl::partial_enricher, std::less,
                               boost::icl::inplace_identity, boost::icl::inter_section, PageRun> {};

PagePlacement::PagePlacement(const AddressSpace& space) : space_(space), homes_(std::make_unique<Homes>()) {}

PagePlacement::~PagePlacement() = default;

void PagePlacement::set_toucher(NumaMask nodes) {
    if (has_toucher() && nodes != toucher_) {
        settle_touched_pages();
    }
    toucher_ = nodes;
}

void PagePlacement::settle_touched_pages() {
    const std::uint64_t faults = page_faults_of(space_.pid());
    if (std::exchange(faults_when_settled_, faults) == faults) {
        return;
    }
    std::ifstream mappings = process_file(space_.pid(), "maps");
    for (std::string line; std::getline(mappings, line);) {
        UserAddress start = 0;
        UserAddress end = 0;
        char dash = 0;
        std::string rights;
        std::istringstream(line) >> std::hex >> start >> dash >> end >> rights;
        if (rights.rfind("rw", 0) == 0) {
            for_each_page_run(space_, start, end, true, [&](const PageRun& run) {
                homes_->insert({run, home_from(run.lower(), toucher_)});
            });
        }
    }
}

void PagePlacement::bind(std::uint64_t start, std::uint64_t end, NumaMask nodes, bool move) {
    const auto place = [&](const PageRun& run) { homes_->set({run, home_from(start, nodes)}); };
    if (move) {
        place(PageRun(start, end));
    } else {
        for_each_page_run(space_, start, end, false, place);
    }
}

void PagePlacement::forget(std::uint64_t start, std::uint64_t end) {
    homes_->erase(PageRun(start, end));
}

PinnedHomes PagePlacement::pin(std::uint64_t start, std::uint64_t end) {
    const PageRun pages(start - start % page_bytes, (end + page_bytes - 1) / page_bytes * page_bytes);
    PinnedHomes pinned;
    if (pages.lower() < pages.upper()) {
        homes_->insert({pages, home_from(pages.lower(), toucher_)});
        const auto [first, past] = homes_->equal_range(pages);
        std::for_each(first, past, [&](const auto& run) { pinned.append(run.first.upper(), run.second); });
    }
    return pinned;
}

int PagePlacement::node_at(std::uint64_t address) const {
    const auto run = homes_->find(address);
    return (run != homes_->end() ? run->second : home_from(0, toucher_)).node_at(address);
}

}  // namespace hcasim::host
