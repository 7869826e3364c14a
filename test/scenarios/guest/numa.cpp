// Where pages land, by each of the means that programs use.
#include <numa.h>
#include <numaif.h>
#include <sched.h>
#include <sys/mman.h>

#include <cerrno>
#include <thread>

#include "test/kit/guest.h"

namespace guest {
namespace {

constexpr std::size_t numa_page = 4096;

char* fresh_pages(std::size_t count = 1) {
    void* pages =
        mmap(nullptr, count * numa_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED);
    return static_cast<char*>(pages);
}

char* touched(void* place) {
    *static_cast<volatile char*>(place) = 1;
    return static_cast<char*>(place);
}

int node_of(void* place) {
    int node = -1;
    REQUIRE(get_mempolicy(&node, nullptr, 0, place, MPOL_F_NODE | MPOL_F_ADDR) == 0);
    return node;
}

}  // namespace

GUEST_CASE(first_touch) {
    char* pages = fresh_pages(4);
    touched(pages);
    std::thread([&] {
        REQUIRE(numa_run_on_node(1) == 0);
        unsigned core = 0;
        unsigned node = 0;
        REQUIRE(getcpu(&core, &node) == 0);
        report("thread_node", node);
        touched(pages);
        touched(pages + numa_page);
    }).join();
    touched(pages + numa_page);
    touched(pages + 2 * numa_page);
    report("before", node_of(pages));
    report("by_thread", node_of(pages + numa_page));
    report("after", node_of(pages + 2 * numa_page));
}

GUEST_CASE(policies) {
    REQUIRE(numa_available() == 0);
    report("nodes", numa_num_configured_nodes());
    report("default", node_of(touched(fresh_pages())));
    char* bound = touched(numa_alloc_onnode(numa_page, 1));
    report("alloc_onnode", node_of(bound));
    numa_free(bound, numa_page);
    report("remapped", node_of(touched(fresh_pages())));

    char* woven = static_cast<char*>(numa_alloc_interleaved(2 * numa_page));
    report("interleaved", node_of(touched(woven)) + node_of(touched(woven + numa_page)));

    const unsigned long second = 2;
    void* old = touched(fresh_pages());
    REQUIRE(mbind(old, numa_page, MPOL_BIND, &second, 64, 0) == 0);
    report("bound_too_late", node_of(old));
    REQUIRE(mbind(old, numa_page, MPOL_BIND, &second, 64, MPOL_MF_MOVE) == 0);
    report("moved", node_of(old));
    const int first = 0;
    int status = -1;
    REQUIRE(move_pages(0, 1, &old, &first, &status, 0) == 0);
    report("moved_back", status);

    const unsigned long absent = 4;
    report("absent_node", mbind(old, numa_page, MPOL_BIND, &absent, 64, 0) != 0 ? errno : 0);
    numa_set_preferred(1);
    report("preferred", node_of(touched(fresh_pages())));
}

}  // namespace guest
