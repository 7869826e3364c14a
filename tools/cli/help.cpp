#include "tools/cli/help.h"

#include <algorithm>

namespace hcasim::cli {
namespace {

std::string help_row(const std::string& term, std::size_t width, const std::string& text) {
    return "  " + term + std::string(std::max(width, term.size() + 2) - term.size(), ' ') + text + "\n";
}

std::string example_text(const Example& example) {
    return "  # " + example.purpose + "\n  " + example.command + "\n";
}

}  // namespace

std::string overview_page(const std::vector<Subcommand>& subcommands) {
    constexpr std::size_t name_width = 11;
    std::string page =
        "hcasim runs unmodified verbs programs on a simulated ConnectX adapter: an mlx4, or an mlx5.\n"
        "The times that they print are those of the simulated hardware.\n\n"
        "Usage: hcasim SUBCOMMAND [options] ...\n"
        "       hcasim --version\n\n"
        "Subcommands:\n";
    for (const Subcommand& subcommand : subcommands) {
        page += help_row(subcommand.name, name_width, subcommand.summary);
    }
    page += "\nExamples:\n";
    for (const Subcommand& subcommand : subcommands) {
        page += example_text(subcommand.examples.at(0)) + "\n";
    }
    return page +
           "`hcasim SUBCOMMAND --help` has the options and more examples.\n"
           "hcasim exits as the program does; with 125 if it fails itself, 126 if the program\n"
           "cannot be run, and 127 if it is not found.\n";
}

std::string help_page(const Subcommand& subcommand) {
    constexpr std::size_t option_width = 23;
    std::string page;
    for (const std::string& form : subcommand.forms) {
        page += (page.empty() ? "Usage: hcasim " : "       hcasim ") + subcommand.name + " " + form + "\n";
    }
    page += "\n" + subcommand.description + "\n\nOptions:\n";
    for (const Option& option : subcommand.options) {
        page += help_row("--" + option.name + (option.may_be_bare() ? "" : " ") + option.value_name,
                         option_width, option.help);
    }
    page += help_row("-h, --help", option_width, "show this page") + "\nExamples:";
    for (const Example& example : subcommand.examples) {
        page += "\n" + example_text(example);
    }
    return page;
}

}  // namespace hcasim::cli
