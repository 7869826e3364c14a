// What libibverbs expects to find behind the public structs that a provider allocates.
#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace hcasim::provider {
class Context;
}

namespace hcasim::provider::abi {

struct Mr : ibv_mr {
    int kind = 0;  // an ordinary region
    int access = 0;
};

struct Qp : ibv_qp {
    std::array<std::byte, sizeof(ibv_qp_ex) - sizeof(ibv_qp)> extended_operations{};
    std::uint32_t valid_extensions = 0;
    void* xrc_domain = nullptr;
};

Context& context_of(ibv_context* context);

// Keep a range from being copied on write after a fork, if the program has called ibv_fork_init.
extern "C" int ibv_dontfork_range(void* base, std::size_t size);
extern "C" int ibv_dofork_range(void* base, std::size_t size);

}  // namespace hcasim::provider::abi
