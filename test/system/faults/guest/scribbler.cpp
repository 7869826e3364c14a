// Writes random bytes over everything that it shares with the adapter, and with `all` also over what it
// shares with the simulator, while it keeps posting.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "hcasim/dice.h"
#include "host/protocol/protocol.h"
#include "test/kit/endpoint.h"

namespace {

struct Span {
    std::uint8_t* start = nullptr;
    std::size_t size = 0;
};

bool marks_rings = false;

// The mark shows as the flag "dc".
std::vector<Span> shared_spans(bool with_simulator) {
    std::vector<Span> spans;
    std::ifstream maps("/proc/self/smaps");
    Span span;
    for (std::string line; std::getline(maps, line);) {
        void* start = nullptr;
        void* end = nullptr;
        if (std::sscanf(line.c_str(), "%p-%p rw", &start, &end) == 2) {
            span.start = static_cast<std::uint8_t*>(start);
            span.size = static_cast<std::uint8_t*>(end) - span.start;
        }
        if (line.find("hcasim-process") != std::string::npos) {
            auto& slot = reinterpret_cast<hcasim::protocol::ProcessBlock*>(span.start)->slots[0];
            if (with_simulator) {
                spans.push_back({reinterpret_cast<std::uint8_t*>(&slot.journal), sizeof slot.journal});
                spans.push_back(
                    {reinterpret_cast<std::uint8_t*>(&slot), offsetof(hcasim::protocol::Slot, journal)});
            }
            span = {};
        } else if (line.rfind("VmFlags:", 0) == 0 && line.find(" dc") != std::string::npos && span.size > 0) {
            spans.push_back(span);
        }
    }
    return spans;
}

}  // namespace

// A driver calls this for its rings and records. That of libibverbs does nothing on a kernel as new as ours.
extern "C" int ibv_dontfork_range(void* start, std::size_t size) {
    return marks_rings ? madvise(start, size, MADV_DONTFORK) : 0;
}

GUEST_CASE(scribbles) {
    marks_rings = true;
    const char* seed = std::getenv("SEED");
    hcasim::Dice dice(seed != nullptr ? std::strtoull(seed, nullptr, 0) : 1);
    for (int life = 0; life < 8; ++life) {
        guest::Loopback pair;
        const std::vector<Span> spans = shared_spans(argument == "all");
        guest::report("spans", static_cast<std::int64_t>(spans.size()));
        std::fflush(stdout);
        for (int step = 0; step < 100; ++step) {
            pair.far.post_receive();
            pair.near.post(step % 2 == 0 ? IBV_WR_SEND : IBV_WR_RDMA_READ);
            for (int stroke = 0; stroke < 1 << life; ++stroke) {
                const Span& span = spans.at(dice.below(spans.size()));
                span.start[dice.below(span.size)] = static_cast<std::uint8_t>(dice.roll());
            }
            usleep(5);
        }
    }
}
