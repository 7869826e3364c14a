#include "test/support/temporary_directory.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace hcasim::test {

TemporaryDirectory::TemporaryDirectory()
    : path_(std::filesystem::temp_directory_path() / "hcasim-test-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) {
        throw std::system_error(errno, std::generic_category(), "cannot make " + path_);
    }
}

TemporaryDirectory::~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryDirectory::write(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories(std::filesystem::path(file(name)).parent_path());
    std::ofstream stream(file(name), std::ios::binary);
    if (!(stream << content << std::flush)) {
        throw std::runtime_error("cannot write " + file(name));
    }
    return file(name);
}

std::string TemporaryDirectory::read(const std::string& name) const {
    const std::ifstream stream(file(name), std::ios::binary);
    if (!stream) {
        throw std::runtime_error("cannot read " + file(name));
    }
    std::ostringstream content;
    content << stream.rdbuf();
    return content.str();
}

std::vector<std::string> TemporaryDirectory::entries() const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(path_)) {
        names.push_back(entry.path().filename());
    }
    std::sort(names.begin(), names.end());
    return names;
}

}  // namespace hcasim::test
