#include "tools/cli/output_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "hcasim/error.h"

namespace hcasim::cli {
namespace {

[[noreturn]] void refuse_output(const std::string& path, int error) {
    throw config::Error("cannot write " + path + ": " + std::generic_category().message(error));
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
    struct stat own = {};
    if (stat(path_.c_str(), &own) != 0) {
        const std::string directory = path_.substr(0, path_.rfind('/') + 1) + ".";
        if (errno != ENOENT || path_.empty() || access(directory.c_str(), W_OK) != 0) {
            refuse_output(path_, errno);
        }
        return;
    }
    if (S_ISDIR(own.st_mode) || access(path_.c_str(), W_OK) != 0) {
        refuse_output(path_, S_ISDIR(own.st_mode) ? EISDIR : errno);
    }
}

void OutputFile::write(const std::string& text) const {
    std::ofstream file(path_, std::ios::binary);
    if (!(file << text).flush()) {
        refuse_output(path_, errno);
    }
}

std::optional<OutputFile> claim_output_file(const Arguments& arguments, const std::string& option,
                                            FileClaims& claims) {
    const std::optional<std::string> path = arguments.value(option);
    if (!path) {
        return std::nullopt;
    }
    claims.write(*path, "--" + option);
    return OutputFile(*path);
}

}  // namespace hcasim::cli
