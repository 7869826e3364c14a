// The frame of a guest program: named cases, checks, and the clock.
#pragma once

#include <cstdint>
#include <string>

namespace guest {

// GUEST_CASE(name) { ... } defines what `guest name [ARGUMENT]` does. Under `hcasim pair` the server has no
// argument, and the client has the server's address.
#define GUEST_CASE(name)                                                   \
    static void case_##name([[maybe_unused]] const std::string& argument); \
    static const bool has_##name = guest::add_case(#name, case_##name);    \
    static void case_##name([[maybe_unused]] const std::string& argument)

#define REQUIRE(condition) guest::require(static_cast<bool>(condition), #condition, __FILE__, __LINE__)

bool add_case(const char* name, void (*body)(const std::string&));
void require(bool holds, const char* text, const char* file, int line);

std::int64_t now_ns();
void spin_for_ns(std::int64_t span);

// Prints "name value", which a test can read back.
void report(const char* name, std::int64_t value);

}  // namespace guest
