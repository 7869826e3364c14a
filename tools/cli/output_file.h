// A file for the result of a long job. It is checked first, and written whole at the end, so a job that fails
// leaves an earlier file as it was.
#pragma once

#include <string>
#include <vector>

namespace hcasim::cli {

class OutputFile {
public:
    // Throws config::Error if the path cannot be written, or is one of `inputs`.
    OutputFile(std::string path, const std::vector<std::string>& inputs);

    void write(const std::string& text) const;

private:
    std::string path_;
};

}  // namespace hcasim::cli
