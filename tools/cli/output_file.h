// A file for the result of a long job. It is checked first, and written whole at the end, so a job that fails
// leaves an earlier file as it was.
#pragma once

#include <optional>
#include <string>

#include "tools/cli/arguments.h"
#include "tools/cli/file_claims.h"

namespace hcasim::cli {

class OutputFile {
public:
    // Throws config::Error if the path cannot be written.
    explicit OutputFile(std::string path);

    void write(const std::string& text) const;

private:
    std::string path_;
};

// The file that `option` names, if it is given.
std::optional<OutputFile> claim_output_file(const Arguments& arguments, const std::string& option,
                                            FileClaims& claims);

}  // namespace hcasim::cli
