// A fresh directory that goes, with all that is in it, when the object does.
#pragma once

#include <string>
#include <vector>

namespace hcasim::test {

class TemporaryDirectory {
public:
    TemporaryDirectory();
    ~TemporaryDirectory();
    TemporaryDirectory(const TemporaryDirectory&) = delete;
    TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

    const std::string& path() const { return path_; }
    std::string file(const std::string& name) const { return path_ + "/" + name; }
    // Makes the directories on the way, and returns the file's path.
    std::string write(const std::string& name, const std::string& content) const;
    std::string read(const std::string& name) const;
    // The names at the top, sorted.
    std::vector<std::string> entries() const;

private:
    std::string path_;
};

}  // namespace hcasim::test
