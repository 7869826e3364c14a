// Accesses to a program's memory that fail, rather than crash, where the program's own would fault.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstdint>

#include "host/preload/syscall.h"

extern "C" {
void hcasim_guarded_begin();
bool hcasim_guarded_load(std::uint64_t address, unsigned size, std::uint64_t* value);
bool hcasim_guarded_store(std::uint64_t address, unsigned size, std::uint64_t value);
void hcasim_guarded_failure();
long hcasim_guarded_call(const hcasim::preload::Syscall& call, hcasim::preload::CallHandler handler,
                         void** frame);
void hcasim_guarded_call_ends();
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

// Likewise, for a fault in the handler of a system call, which then returns EFAULT.
bool fail_guarded_call(const siginfo_t& info, ucontext_t& context);

}  // namespace hcasim::preload::machine
