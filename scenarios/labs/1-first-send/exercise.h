#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

// Both concern the first `length` bytes of `memory`, return what the verb does, and lead to a completion that
// carries `id`.
int post_receive(ibv_qp* qp, const ibv_mr* memory, std::uint32_t length, std::uint64_t id);
int post_send(ibv_qp* qp, const ibv_mr* memory, std::uint32_t length, std::uint64_t id);
