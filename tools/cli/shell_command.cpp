#include "tools/cli/shell_command.h"

#include <boost/algorithm/string/replace.hpp>

namespace hcasim::cli {

host::Command shell_command(std::string script, const std::string& address, int port) {
    boost::replace_all(script, "{server}", address);
    boost::replace_all(script, "{port}", std::to_string(port));
    return {"/bin/sh", "-c", script};
}

}  // namespace hcasim::cli
