#include "tools/cli/file_claims.h"

#include <sys/stat.h>

#include <filesystem>

#include "hcasim/error.h"

namespace hcasim::cli {
namespace {

// Equal for two ways to name one file, whether or not it exists yet. Empty for a device or a pipe.
std::string file_identity(std::filesystem::path path) {
    struct stat status = {};
    const auto numbers = [&] { return std::to_string(status.st_dev) + ":" + std::to_string(status.st_ino); };
    if (stat(path.c_str(), &status) == 0) {
        return S_ISREG(status.st_mode) ? numbers() : "";
    }
    // Writing through a link that leads nowhere makes the file at its end.
    constexpr int most_links = 40;
    std::error_code failure;
    for (int links = 0; links < most_links && std::filesystem::is_symlink(path, failure); ++links) {
        path = path.parent_path() / std::filesystem::read_symlink(path, failure);
    }
    return stat((path.parent_path() / ".").c_str(), &status) == 0 ? numbers() + "/" + path.filename().string()
                                                                  : path.string();
}

}  // namespace

bool names_descriptor(const std::string& path) {
    return path == "/dev/stdout" || path == "/dev/stderr" || path.rfind("/dev/fd/", 0) == 0 ||
           path.rfind("/proc/self/fd/", 0) == 0;
}

FileClaims::FileClaims() {
    read("/dev/stdin", "the standard input");
    streams_.emplace(file_identity("/dev/stdout"), "the standard output");
    streams_.emplace(file_identity("/dev/stderr"), "the standard error");
}

void FileClaims::read(const config::Profile& profile) {
    for (const std::string& path : profile.files()) {
        read(path, "the profile " + path);
    }
}

void FileClaims::claim(const std::string& path, const Claim& wanted) {
    const std::string identity = file_identity(path);
    if (identity.empty()) {
        return;
    }
    const auto refuse = [](const std::string& writer, const std::string& other) {
        throw config::Error(writer + " names the same file as " + other);
    };
    // Whoever asks for /dev/stdout by name means it.
    if (const auto stream = streams_.find(identity);
        stream != streams_.end() && wanted.writes && !names_descriptor(path)) {
        refuse(wanted.role, stream->second);
    }
    const auto [earlier, is_new] = claims_.emplace(identity, wanted);
    if (!is_new && wanted.writes) {
        refuse(wanted.role, earlier->second.role);
    } else if (!is_new && earlier->second.writes) {
        refuse(earlier->second.role, wanted.role);
    }
}

}  // namespace hcasim::cli
