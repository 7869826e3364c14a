#include "exercise.h"

void build_store([[maybe_unused]] const Link& link, [[maybe_unused]] const std::vector<Item>& items) {
    // TODO: lay the items out in link.memory, so that a client can tell where a key must be.
}

std::uint64_t get_by_read([[maybe_unused]] const Link& link, [[maybe_unused]] std::uint64_t key) {
    return 0;  // TODO: fetch that part of the server's memory, and look for the key in it.
}

void get_by_rpc([[maybe_unused]] const Link& link, [[maybe_unused]] const std::uint64_t* keys,
                [[maybe_unused]] std::uint64_t* values, [[maybe_unused]] int count) {
    // TODO: send each key, and collect the answers.
}

void answer_rpcs([[maybe_unused]] const Link& link, [[maybe_unused]] int count) {
    // TODO: take each request, look its key up, and answer.
}
