#pragma once

#include <string>
#include <string_view>

#include "hcasim/time.h"

namespace hcasim::host {

// Writes one line to stderr, marked as ours. Control characters in it are shown, not obeyed.
void say(std::string_view line);

// Such as "1.25 us".
std::string describe(Time time);
// Such as "SIGSEGV".
std::string signal_name(int signal);

// Throws std::system_error with errno if `result` is negative, and otherwise returns it.
int checked(long result, const char* what);

}  // namespace hcasim::host
