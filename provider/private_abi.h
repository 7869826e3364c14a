// What libibverbs expects to find behind the public structs that a provider allocates.
#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace hcasim::provider {
class UserContext;
}

namespace hcasim::provider::abi {

struct Mr : ibv_mr {
    int kind = 0;  // an ordinary region
    int access = 0;
};

struct Qp : ibv_qp {
    // Makes ibv_qp_to_qp_ex accept this QP. The caller may fill in the operations up to wr_abort.
    ibv_qp_ex& extend();

    std::array<std::byte, offsetof(ibv_qp_ex, wr_abort) + sizeof(void*) - sizeof(ibv_qp)>
        extended_operations{};
    // Operations of later releases, and then, at a place that therefore varies, the library's flags.
    std::array<std::uint64_t, 16> private_words{};
};

UserContext& context_of(ibv_context* context);

// Keep a range from being copied on write after a fork, if the program has called ibv_fork_init.
extern "C" int ibv_dontfork_range(void* base, std::size_t size);
extern "C" int ibv_dofork_range(void* base, std::size_t size);

}  // namespace hcasim::provider::abi
