// Why a verb fails. It needs no heap, so the preload, the provider and the kernel stand-in can share checks.
#pragma once

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdint>
#include <cstdio>

namespace hcasim {

// Keeps the first check that fails.
struct Objection {
    explicit operator bool() const { return reason[0] != '\0'; }

    // The reason names the field and its limit, or the cause, as a clause without a full stop.
    [[gnu::format(printf, 4, 5)]] Objection& unless(bool holds, int number, const char* format, ...) {
        if (!holds && !*this) {
            error = number;
            std::va_list values;
            va_start(values, format);
            std::vsnprintf(reason.data(), reason.size(), format, values);
            va_end(values);
        }
        return *this;
    }

    Objection& unless_within(const char* field, long long value, long long least, long long most) {
        unless(value >= least, EINVAL, "%s is %lld, under the minimum of %lld", field, value, least);
        return unless(value <= most, EINVAL, "%s is %lld, over the limit of %lld", field, value, most);
    }

    Objection& unless_among(const char* field, unsigned long long flags, unsigned long long allowed,
                            int number = EINVAL) {
        return unless((flags & ~allowed) == 0, number, "%s has the bits %#llx, outside the supported %#llx",
                      field, flags & ~allowed, allowed);
    }

    std::int32_t error = 0;  // stays 0 for a wrong value that the verb accepts
    std::array<char, 220> reason{};
};

// An objection that was raised in a program's process, on its way to the simulator.
struct Complaint {
    std::array<char, 32> verb{};
    Objection objection;
};

}  // namespace hcasim
