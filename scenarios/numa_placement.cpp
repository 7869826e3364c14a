// A 64-byte RDMA WRITE, with one thing at a time moved to a NUMA node away from the adapter.
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "meter.h"
#include "session.h"
#include "timing.h"

namespace scenario::numa_placement {
namespace {

const Story story{
    "numa-placement",
    "Must a driver allocate a QP's control structure on the adapter's NUMA node?",
    "A thread about rdmavt on the linux-rdma list, which gave no data. Neugebauer et al., pcie-bench: a "
    "64-byte DMA read takes 53 to 107 ns more from the other socket.",
    "No: the adapter never reads the control structure. Only the posting core does, and from its cache. What "
    "crosses between sockets is DMA and MMIO. Far rings delay the WQE's read and the CQE's write, a far "
    "payload its own read, and a far thread its doorbell and its look at the CQE.",
    "the distance between the sockets (host.numa_distance), within the published range.",
    "how many crossings each placement adds to a request, and how much of that a stream hides.",
    "a busy QP's control structure stays in the cache. The model has no CPU cache, so that row's zero is "
    "this assumption, which driver.control_misses lifts.",
    {"dma_reads"}};

constexpr int mask_bits = 64;

// The NUMA node of each thing.
struct Placement {
    int control;
    int rings;
    int payload;
    int thread;
};

// Reads a list such as "0-7,16-23".
std::vector<int> numbers_in(const std::string& path) {
    std::vector<int> numbers;
    std::ifstream file(path);
    for (std::string range; std::getline(file, range, ',');) {
        int first = -1;
        int last = -1;
        char dash = 0;
        std::istringstream(range) >> first >> dash >> last;
        for (int number = first; number >= 0 && number <= std::max(first, last); ++number) {
            numbers.push_back(number);
        }
    }
    return numbers;
}

std::vector<int> cores_of(int node) {
    return numbers_in("/sys/devices/system/node/node" + std::to_string(node) + "/cpulist");
}

void run_on(int node) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (const int core : cores_of(node)) {
        CPU_SET(core, &cores);
    }
    check(sched_setaffinity(0, sizeof cores, &cores) == 0, "sched_setaffinity");
}

// For the pages that are first touched, or pinned, from now on.
void allocate_on(int node) {
    const std::uint64_t mask = std::uint64_t{1} << node;
    check(syscall(SYS_set_mempolicy, MPOL_BIND, &mask, mask_bits + 1) == 0, "set_mempolicy");
}

// The provider takes the structure from the heap, whose pages were touched long ago.
void move_to(int node, const ibv_qp& control) {
    const auto address = reinterpret_cast<std::uintptr_t>(&control);
    const std::uintptr_t offset = address % sysconf(_SC_PAGESIZE);
    const std::uint64_t mask = std::uint64_t{1} << node;
    check(syscall(SYS_mbind, address - offset, offset + sizeof control, MPOL_BIND, &mask, mask_bits + 1,
                  MPOL_MF_MOVE) == 0,
          "mbind");
}

// With no placement, everything goes where the system puts it.
void measure(const Session& session, Variant& variant, const Placement* placement) {
    const auto place = [&](void (*how)(int), auto what) {
        if (placement != nullptr) {
            how(placement->*what);
        }
    };
    place(run_on, &Placement::thread);
    const Device device = session.open();
    place(allocate_on, &Placement::payload);
    const Buffer buffer(device, 64);
    place(allocate_on, &Placement::rings);
    Connection connection(device);
    session.connect(connection, buffer);
    place(allocate_on, &Placement::thread);
    if (placement != nullptr) {
        move_to(placement->control, *connection.qp);
    }

    ibv_sge payload = buffer.sge(0, 64);
    ibv_send_wr write = connection.request(IBV_WR_RDMA_WRITE, &payload, 1, IBV_SEND_SIGNALED);
    const double rate = stream(connection, write, session.scaled(2000));
    const int samples = session.scaled(25);
    Meter meter(device);
    const LoneTimes times = time_alone(connection, samples, [&] { connection.post(write); });
    meter.stop(variant, samples);
    variant.metrics.set("rate_mpps", rate);
    variant.metrics.set("post_ns", times.post_ns);
    variant.metrics.set("latency_ns", times.latency_ns);
}

// Returns -1 if there is none.
int node_other_than(int near) {
    for (const int node : numbers_in("/sys/devices/system/node/online")) {
        if (node != near && node < mask_bits && !cores_of(node).empty()) {
            return node;
        }
    }
    return -1;
}

void run_variants(const Session& session, Report& report) {
    const auto attached = numbers_in("/sys/class/infiniband/" + report.device + "/device/numa_node");
    const int near = attached.empty() || attached.front() >= mask_bits ? -1 : attached.front();
    const int far = node_other_than(near);
    const char* obstacle = near < 0 ? "the device is on no NUMA node" : "the host has one NUMA node";
    const bool can_place = near >= 0 && far >= 0 && !cores_of(near).empty();

    const Placement all_near{near, near, near, near};
    Variant& base = report.add("all-near");
    measure(session, base, can_place ? &all_near : nullptr);
    for (const auto& [name, thing] : {std::pair{"control-far", &Placement::control},
                                      {"rings-far", &Placement::rings},
                                      {"payload-far", &Placement::payload},
                                      {"thread-far", &Placement::thread}}) {
        Variant& variant = report.add(name);
        if (!can_place) {
            variant.skipped = obstacle;
            continue;
        }
        Placement placement = all_near;
        placement.*thing = far;
        measure(session, variant, &placement);
        variant.metrics.set("extra_ns", variant.metrics.find("latency_ns").value_or(0) -
                                            base.metrics.find("latency_ns").value_or(0));
    }
    report.findings = {
        "Latency runs from the post of a lone request to its completion. The rate is a stream's."};
}

}  // namespace
}  // namespace scenario::numa_placement

int main(int argc, char** argv) {
    using namespace scenario::numa_placement;
    return scenario::run_scenario(argc, argv, story, run_variants);
}
