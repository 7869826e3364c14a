#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

// Reads `length` remote bytes into `destination`, which nobody has registered, and returns whether it
// succeeded. Destinations recur, not always with the same length, and stay allocated until finish() has
// returned.
bool fetch(ibv_qp* qp, void* destination, std::uint32_t length, std::uint64_t remote_address,
           std::uint32_t rkey);

// Gives back whatever fetch() has kept.
void finish();
