// Where hcasim's own files are. The build tree has the layout of an installation, and either may be moved.
#pragma once

#include <filesystem>

namespace hcasim::host {

inline std::filesystem::path own_program() {
    return std::filesystem::read_symlink("/proc/self/exe");
}

inline std::filesystem::path library_directory() {
    return own_program().parent_path().parent_path() / "lib/hcasim";
}

}  // namespace hcasim::host
