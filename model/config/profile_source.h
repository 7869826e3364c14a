// Finds the text of a profile, among the built-in ones or on disk.
#pragma once

#include <string>
#include <string_view>

namespace hcasim::config {

struct ProfileSource {
    std::string name;      // for messages: the built-in name, or the path
    std::string identity;  // the same however the path was spelt
    std::string text;
    bool is_file = false;
};

// A built-in name wins over a file of that name. A relative path starts at the directory of the file
// `referrer`, or at the working directory if that is empty. Throws Error.
ProfileSource find_profile_source(std::string_view name_or_path, const std::string& referrer);

}  // namespace hcasim::config
