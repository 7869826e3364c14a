#include "host/kernel/sysfs/directory.h"

#include <algorithm>
#include <fstream>

namespace hcasim::host {

SysfsDirectory::SysfsDirectory(std::filesystem::path path) : path_(std::move(path)) {
    std::filesystem::create_directories(path_);
}

void SysfsDirectory::file(const std::string& name, const std::string& contents) const {
    std::ofstream stream(path_ / name);
    if (!(stream << contents << std::flush)) {
        throw std::system_error(errno, std::generic_category(), "cannot write " + (path_ / name).string());
    }
}

// The copies are links to one file, which is quicker to make.
void SysfsDirectory::table(std::size_t length, const std::vector<std::string>& values) const {
    const std::filesystem::path filler = path_ / std::to_string(values.size() - 1);
    for (std::size_t index = 0; index < length; ++index) {
        std::error_code no_links;
        if (index >= values.size()) {
            std::filesystem::create_hard_link(filler, path_ / std::to_string(index), no_links);
        }
        if (index < values.size() || no_links) {
            attribute(std::to_string(index), values[std::min(index, values.size() - 1)]);
        }
    }
}

void SysfsDirectory::link(const std::string& name, const SysfsDirectory& target) const {
    std::filesystem::create_directory_symlink(target.path_.lexically_relative(path_), path_ / name);
}

}  // namespace hcasim::host
