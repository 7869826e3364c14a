#include "tools/cli/sweep_files.h"

#include <filesystem>
#include <optional>
#include <set>

#include "tools/cli/output_options.h"
#include "tools/cli/subcommand.h"
#include "tools/sweep/batch.h"

namespace hcasim::cli {
namespace {

// A run whose command line is wrong will say so itself, and touches no file.
std::optional<Arguments> arguments_of_run(const sweep::Run& run) {
    static const Subcommand pair = pair_subcommand();
    static const Subcommand launch = launch_subcommand();
    const Subcommand& subcommand = run.arguments.front() == launch.name ? launch : pair;
    Words command_line = run.arguments;
    command_line.insert(command_line.begin(), "hcasim");
    try {
        return Arguments(command_line, subcommand.options, subcommand.operands);
    } catch (const config::Error&) {
        return std::nullopt;
    }
}

// A pipe can be read only once, and that is the run's to do.
Words files_of_profile(const std::string& name) {
    if (std::error_code failure; !std::filesystem::is_regular_file(name, failure)) {
        return {};
    }
    try {
        return config::load_profile(name).files();
    } catch (const config::Error&) {
        return {name};
    }
}

}  // namespace

FileClaims claim_files_of_runs(const Arguments& arguments, const std::vector<sweep::Run>& runs) {
    FileClaims claims;
    std::set<std::string> profiles;
    for (std::size_t index = 0; index < runs.size(); ++index) {
        const std::string whose = " of run " + std::to_string(index + 1);
        if (const auto directory = arguments.value("merge")) {
            claims.read(sweep::result_path(*directory, runs[index]), "the result" + whose);
        }
        const std::optional<Arguments> own = arguments_of_run(runs[index]);
        if (!own) {
            continue;
        }
        if (const auto profile = own->value("profile"); profile && profiles.insert(*profile).second) {
            for (const std::string& path : files_of_profile(*profile)) {
                claims.read(path, "the profile " + path);
            }
        }
        claim_command_files(claims, *own);
        claim_recordings(claims, *own, whose);
    }
    return claims;
}

}  // namespace hcasim::cli
