// The help pages, made from what the subcommands say about themselves.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/subcommand.h"

namespace hcasim::cli {

std::string overview_page(const std::vector<Subcommand>& subcommands);
std::string help_page(const Subcommand& subcommand);

}  // namespace hcasim::cli
