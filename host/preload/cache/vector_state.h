// All the registers of the floating-point and vector units, up to those of AVX-512.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstdint>

namespace hcasim::preload {

struct alignas(64) VectorState {
    static constexpr std::uint32_t x87_to_avx512 = 0xe7;

    void save() {
        if (__builtin_cpu_supports("avx")) {
            asm volatile("xsave64 %0" : "+m"(*this) : "a"(x87_to_avx512), "d"(0));
        } else {
            asm volatile("fxsave64 %0" : "+m"(*this));
        }
    }

    void restore() const {
#define HCASIM_XMM_REGISTERS                                                                          \
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", \
        "xmm12", "xmm13", "xmm14", "xmm15"
        if (__builtin_cpu_supports("avx")) {
            asm volatile("xrstor64 %0" : : "m"(*this), "a"(x87_to_avx512), "d"(0) : HCASIM_XMM_REGISTERS);
        } else {
            asm volatile("fxrstor64 %0" : : "m"(*this) : HCASIM_XMM_REGISTERS);
        }
#undef HCASIM_XMM_REGISTERS
    }

    _libc_fpstate legacy{};
    std::uint64_t parts_in_use = 0;
    std::array<std::uint64_t, 271> rest{};
};

}  // namespace hcasim::preload
