// --fault jitter: the host takes a random while over a call.
#pragma once

#include "hcasim/dice.h"
#include "host/preload/thread.h"

namespace hcasim::preload {

// The draw depends on the seed, the place and the time, so it needs no state that a fork would have to split.
inline void add_jitter() {
    const auto most = static_cast<std::uint64_t>(settings().jitter.count());
    if (most != 0) {
        const std::uint64_t place =
            std::uint64_t{thread.slot->core} << 32 | static_cast<std::uint32_t>(settings().node);
        const std::uint64_t stream = Dice(Dice(settings().seed).roll() ^ place).roll();
        now() += Time(Dice(stream ^ static_cast<std::uint64_t>(now().count())).below(most + 1));
    }
}

}  // namespace hcasim::preload
