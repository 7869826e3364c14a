#include "exercise.h"

int prepare([[maybe_unused]] ibv_cq* cq) {
    return 0;  // TODO, in the second step: moderate the CQ.
}

int collect(ibv_cq* cq, ibv_wc* completions, int capacity) {
    // TODO, in the first step: sleep, rather than spin.
    int found = 0;
    while (found == 0) {
        found = ibv_poll_cq(cq, capacity, completions);
    }
    return found;
}
