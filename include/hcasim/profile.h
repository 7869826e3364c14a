// A profile gives every parameter a value, and remembers where each value came from.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hcasim/registry.h"

namespace hcasim::config {

inline constexpr int profile_format = 1;
inline constexpr std::string_view default_profile = "cx3-qdr";

struct Setting {
    const Declaration* declaration = nullptr;
    std::string value;  // as it was written
    Origin origin = Origin::assumed;
    std::string source;  // the document or the fit behind the value, if its profile names one
};

class Profile {
public:
    // The declared defaults.
    Profile();

    // Throws Error if the value does not suit the parameter.
    void set(const Setting& setting);
    // Takes "key=value", as --set does.
    void set(std::string_view assignment);
    void describe(std::string description) { description_ = std::move(description); }
    void note_file(std::string path) { files_.push_back(std::move(path)); }

    const Parameters& parameters() const { return parameters_; }
    // One for each declaration, in the same order.
    const std::vector<Setting>& settings() const { return settings_; }
    const std::string& description() const { return description_; }
    // The files that it was loaded from: its own, and those that it extends.
    const Names& files() const { return files_; }

private:
    Parameters parameters_;
    std::vector<Setting> settings_;
    std::string description_;
    Names files_;
};

Names builtin_profile_names();

// Takes the name of a built-in profile, or a path. Throws Error with file, line and cause.
Profile load_profile(std::string_view name_or_path);

// A profile file that loads to the same settings, with each parameter's meaning, kind and range.
std::string to_toml(const Profile& profile);
// The same, but with only `keys` and the values that differ from the default profile's.
std::string changes_to_toml(const Profile& profile, const Names& keys);

}  // namespace hcasim::config
