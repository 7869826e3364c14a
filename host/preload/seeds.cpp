// Two libraries under MPI draw numbers from a process id, which differs from run to run, and then let them
// decide who connects to whom and which socket is served first. Here they draw from simulated facts.
#include <cstdint>

#include "hcasim/dice.h"
#include "host/preload/syscall.h"
#include "host/preload/thread.h"

namespace hcasim::preload {
namespace {

// No two calls of a run have the same process and number.
std::uint64_t draw() {
    static std::atomic<std::uint64_t> draws{0};
    std::uint64_t stream = 0;
    if (process.block != nullptr) {
        stream = Dice(settings().image_number).roll();
    } else {
        raw(SYS_getrandom, &stream, sizeof stream, 0);
    }
    return Dice(stream + draws++).roll();
}

}  // namespace
}  // namespace hcasim::preload

// UCX's.
HCASIM_EXPORT std::uint64_t ucs_generate_uuid(std::uint64_t /*seed*/) {
    return hcasim::preload::draw();
}

// libevent's. Its state is one number, and a seed of 0 asks for any.
HCASIM_EXPORT std::uint32_t evutil_weakrand_seed_(std::uint32_t* state, std::uint32_t seed) {
    *state = seed != 0 ? seed : static_cast<std::uint32_t>(hcasim::preload::draw());
    return *state;
}
