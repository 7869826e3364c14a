// Accesses to a program's memory that fail, rather than crash, where the program's own would fault.
#pragma once

#include <ucontext.h>

#include <cstdint>

extern "C" {
void hcasim_guarded_begin();
bool hcasim_guarded_load(std::uint64_t address, unsigned size, std::uint64_t* value);
bool hcasim_guarded_store(std::uint64_t address, unsigned size, std::uint64_t value);
void hcasim_guarded_failure();
}

namespace hcasim::preload::machine {

// For the handler of a fault. Returns whether it was in one of these accesses, which then returns false.
inline bool fail_guarded_access(ucontext_t& context) {
    greg_t& place = context.uc_mcontext.gregs[REG_RIP];
    const auto failure = reinterpret_cast<greg_t>(&hcasim_guarded_failure);
    if (place < reinterpret_cast<greg_t>(&hcasim_guarded_begin) || place >= failure) {
        return false;
    }
    place = failure;
    return true;
}

}  // namespace hcasim::preload::machine
