#pragma once

#include <vector>

#include "link.h"

// Each end has 1 MiB of memory. Its QP takes 128 sends, of up to 64 bytes inline, and 128 receives.

// Neither is ever 0. A key that is not in the store has the value 0.
struct Item {
    std::uint64_t key;
    std::uint64_t value;
};

// The server calls this first, with 10,000 items whose keys are random. The client starts once it has
// returned.
void build_store(const Link& link, const std::vector<Item>& items);

// The client calls this while the server sleeps.
std::uint64_t get_by_read(const Link& link, std::uint64_t key);

// The client asks for the values of `count` keys, in one request for each key. Meanwhile the server answers
// as many. Both are called several times.
void get_by_rpc(const Link& link, const std::uint64_t* keys, std::uint64_t* values, int count);
void answer_rpcs(const Link& link, int count);
