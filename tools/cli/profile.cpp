#include <iomanip>
#include <iostream>

#include "model/config/text.h"
#include "tools/cli/fabric_options.h"
#include "tools/cli/subcommand.h"

namespace hcasim::cli {
namespace {

void list_profiles() {
    constexpr int name_width = 12;
    for (const std::string& name : config::builtin_profile_names()) {
        std::cout << std::left << std::setw(name_width) << name << ' '
                  << config::load_profile(name).description()
                  << (name == config::default_profile ? " (default)\n" : "\n");
    }
}

int execute_profile(const Arguments& arguments) {
    Words names = arguments.values("profile");
    names.insert(names.end(), arguments.operands().begin(), arguments.operands().end());
    if (arguments.has("list")) {
        if (!names.empty() || arguments.has("set")) {
            throw config::Error("--list takes neither a profile nor --set");
        }
        list_profiles();
        return 0;
    }
    if (names.size() > 1) {
        throw config::Error("profile prints one profile, and '" + names[1] + "' is a second");
    }
    const std::string name = names.empty() ? std::string(config::default_profile) : names.front();
    const config::Profile profile = chosen_profile(name, arguments);
    std::cout << "# An hcasim profile. Save it, edit it, and pass it to --profile.\n"
              << "# Built-in profiles: " << config::join(config::builtin_profile_names(), ", ") << "\n"
              << config::to_toml(profile);
    return 0;
}

}  // namespace

Subcommand profile_subcommand() {
    Subcommand profile;
    profile.name = "profile";
    profile.summary = "print the parameters of the simulated hardware";
    profile.forms = {"[NAME|FILE] [--set KEY=VALUE]...", "--list"};
    profile.description =
        "Prints every parameter with its value, meaning, range and origin, as a file that\n"
        "--profile loads. Without a name, it prints the default profile.";
    profile.options = {
        {"profile", "NAME|FILE", "another way to name the profile"},
        {"set", "KEY=VALUE", "change one parameter"},
        {"list", "", "list the built-in profiles"},
    };
    profile.examples = {
        {"hcasim profile > mine.toml", "Save every parameter, to edit and to pass to --profile"},
        {"hcasim profile mine.toml --set host.call_gap=2us", "Check a file, and see what a run would use"},
    };
    profile.execute = execute_profile;
    return profile;
}

}  // namespace hcasim::cli
