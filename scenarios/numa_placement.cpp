// A 64-byte RDMA WRITE, with one thing at a time moved to a NUMA node away from the adapter.
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "hcasim/dv.h"
#include "meter.h"
#include "session.h"
#include "timing.h"

namespace scenario::numa_placement {
namespace {

const Story story{"numa-placement",
                  "Must a driver allocate a QP's control structure on the adapter's NUMA node?",
                  "A thread about rdmavt on the linux-rdma list, which gave no data. Neugebauer et al., "
                  "pcie-bench: a 64-byte DMA read takes 53 to 107 ns more from the other socket.",
                  "the distance between the sockets (host.numa_distance), within the published range, and "
                  "the cache lines that a post misses.",
                  "how many crossings each placement adds to a request, and how much of that a stream hides.",
                  "the model has no CPU cache. A post finds the control structure in the cache, apart from "
                  "the lines that a row, or driver.control_misses, says that it misses.",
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
void measure(const Session& session, Variant& variant, const Placement* placement,
             std::uint32_t missed_lines = 0) {
    const auto place = [&](void (*how)(int), auto what) {
        if (placement != nullptr) {
            how(placement->*what);
        }
    };
    place(run_on, &Placement::thread);
    const Device device = session.open();
    if (const hcasimdv_ops* direct = hcasimdv_query(device.context.get()); missed_lines > 0) {
        if (direct == nullptr) {
            variant.skipped = "only hcasim's provider can be told to miss the cache";
            return;
        }
        check_verb(direct->set_control_misses(device.context.get(), missed_lines), "set_control_misses");
    }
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
    variant.restates("post_ns", {"driver.doorbell", "host.numa_distance"});
    variant.restates("rate_mpps", {"hca.clock", "hca.process_wqe", "hca.process_segment"});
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

std::string cause_in(const Report& report) {
    constexpr double telling_ns = 15;
    const double rings = report["rings-far"]["extra_ns"];
    const double payload = report["payload-far"]["extra_ns"];
    const double thread = report["thread-far"]["extra_ns"];
    if (std::max({rings, payload, thread}) < telling_ns) {
        return sentence("No placement matters here: the worst adds {} ns.",
                        {std::max({rings, payload, thread})});
    }
    return sentence(
               "What crosses between the sockets is DMA and MMIO. Far rings add {} ns, a far payload {} ns, "
               "and a far thread {} ns. The adapter never reads the control structure. ",
               {rings, payload, thread}) +
           sentence(
               "Only the posting core does, and each cache line of it that a post misses adds {} ns if it is "
               "far from that core.",
               {(report["control-far/4"]["post_ns"] - report["all-near"]["post_ns"]) / 4});
}

std::string prediction_in(const Report& report) {
    const auto kept = [&](const char* name) {
        return 100 * report[name]["rate_mpps"] / report["all-near"]["rate_mpps"];
    };
    return sentence("A stream keeps {}% of its rate with far rings, and {}% with a far payload. ",
                    {kept("rings-far"), kept("payload-far")}) +
           sentence(
               "A far control structure leaves it {}% if a post misses one line, and {}% if it misses four.",
               {kept("control-far/1"), kept("control-far/4")});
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
    struct Move {
        const char* name;
        int Placement::*thing;
        std::uint32_t missed_lines = 0;
    };
    for (const Move& move :
         {Move{"control-far", &Placement::control}, Move{"control-far/1", &Placement::control, 1},
          Move{"control-far/2", &Placement::control, 2}, Move{"control-far/4", &Placement::control, 4},
          Move{"rings-far", &Placement::rings}, Move{"payload-far", &Placement::payload},
          Move{"thread-far", &Placement::thread}}) {
        Variant& variant = report.add(move.name);
        if (!can_place) {
            variant.skipped = obstacle;
            continue;
        }
        Placement placement = all_near;
        placement.*move.thing = far;
        measure(session, variant, &placement, move.missed_lines);
        variant.metrics.set("extra_ns", variant["latency_ns"] - base["latency_ns"]);
        variant.restated.erase("rate_mpps");
        if (move.thing == &Placement::control) {
            variant.restates("extra_ns", {"host.numa_distance"});
        }
    }
    report.findings = {
        "Latency runs from the post of a lone request to its completion. The rate is a stream's. In "
        "control-far/N, each post misses N cache lines of the control structure.",
        "The thread is about rdmavt, where the CPU does the adapter's work and touches the QP for each "
        "packet. The answer for this adapter does not carry over to it. Take the cost of a missed line, once "
        "for each packet."};
    report.cause = cause_in(report);
    report.prediction = prediction_in(report);
}

}  // namespace
}  // namespace scenario::numa_placement

int main(int argc, char** argv) {
    using namespace scenario::numa_placement;
    return scenario::run_scenario(argc, argv, story, run_variants);
}
