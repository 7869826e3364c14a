#include "model/config/profile_source.h"

#include <filesystem>
#include <system_error>

#include "hcasim/error.h"
#include "hcasim/profile.h"
#include "model/config/encoding.h"
#include "model/config/input_file.h"
#include "model/config/text.h"

namespace hcasim::config {
namespace {

struct BuiltinProfile {
    std::string_view name;
    std::string_view text;
};

const std::vector<BuiltinProfile>& builtin_profiles() {
    static const std::vector<BuiltinProfile> table = {
#include "builtin_profiles.inc"
    };
    return table;
}

constexpr std::size_t profile_limit_mib = 1;

}  // namespace

Names builtin_profile_names() {
    Names names;
    for (const BuiltinProfile& builtin : builtin_profiles()) {
        names.emplace_back(builtin.name);
    }
    return names;
}

ProfileSource find_profile_source(std::string_view name_or_path, const std::string& referrer) {
    for (const BuiltinProfile& builtin : builtin_profiles()) {
        if (builtin.name == name_or_path) {
            return {std::string(builtin.name), std::string(builtin.name), std::string(builtin.text)};
        }
    }
    const std::filesystem::path path = std::filesystem::path(referrer).parent_path() / name_or_path;
    std::error_code failure;
    const bool meant_as_path =
        name_or_path.find('/') != std::string_view::npos || path.extension() == ".toml";
    if (!meant_as_path && !std::filesystem::exists(path, failure)) {
        throw Error(unknown_name("profile", name_or_path, builtin_profile_names()));
    }
    // A pipe, such as the shell's <(...), has no canonical path.
    const std::filesystem::path canonical = std::filesystem::canonical(path, failure);
    return {path, failure ? path : canonical,
            to_utf8(read_input_file(path, "the profile", profile_limit_mib), path), true};
}

}  // namespace hcasim::config
