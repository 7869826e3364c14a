// Keeps the outputs of a command from overwriting its inputs or each other, however their paths are spelt.
#pragma once

#include <map>
#include <string>

#include "hcasim/profile.h"

namespace hcasim::cli {

// Such as /dev/stdout.
bool names_descriptor(const std::string& path);

// A `role` is what a message calls the file, such as "--trace". A clash throws config::Error.
class FileClaims {
public:
    // Starts with the standard streams, where the shell has led them to files.
    FileClaims();

    void read(const std::string& path, const std::string& role) { claim(path, {role, false}); }
    void read(const config::Profile& profile);
    void write(const std::string& path, const std::string& role) { claim(path, {role, true}); }

private:
    struct Claim {
        std::string role;
        bool writes = false;
    };

    void claim(const std::string& path, const Claim& wanted);

    std::map<std::string, Claim> claims_;         // by the file's identity
    std::map<std::string, std::string> streams_;  // likewise, the names of the standard outputs
};

}  // namespace hcasim::cli
