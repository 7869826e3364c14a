// A directory of the tree that stands in for sysfs. It is made when it is first named.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace hcasim::host {

// Everything throws std::system_error if it cannot be written.
class SysfsDirectory {
public:
    explicit SysfsDirectory(std::filesystem::path path);

    SysfsDirectory operator/(const std::string& name) const { return SysfsDirectory(path_ / name); }

    void attribute(const std::string& name, const std::string& value) const { file(name, value + '\n'); }
    void file(const std::string& name, const std::string& contents) const;
    // The last of `values` fills the table.
    void table(std::size_t length, const std::vector<std::string>& values) const;
    void link(const std::string& name, const SysfsDirectory& target) const;

private:
    std::filesystem::path path_;
};

}  // namespace hcasim::host
