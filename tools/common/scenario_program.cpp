#include "tools/common/scenario_program.h"

#include <unistd.h>

#include "hcasim/error.h"
#include "host/installation.h"
#include "tools/common/quoting.h"

namespace hcasim {

std::string scenario_program(std::string_view name) {
    std::string path = host::library_directory() / "scenarios" / name;
    if (access(path.c_str(), X_OK) != 0) {
        throw config::Error("the scenario's program, " + path + ", is missing");
    }
    return path;
}

Words self_starting_command(std::string_view name) {
    return {scenario_program(name), "--rsh", shell_line({host::own_program(), "rsh"}, Unprintable::kept)};
}

}  // namespace hcasim
