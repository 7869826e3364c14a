// Keeps a child inside the run when its parent clears or rewrites the environment.
#pragma once

#include <string_view>

#include "host/preload/syscall.h"

namespace hcasim::preload {

void remember_environment(char** environment);

// Where the preload lies, with a slash at its end.
std::string_view own_directory();

// Runs execve or execveat, whose argument `index` is the environment, with our variables put back.
long exec_inside_run(const Syscall& call, std::size_t index);

}  // namespace hcasim::preload
