// The symbols and lines of one program or library, as elfutils reads them.
#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <memory>
#include <string>

#include "hcasim/origin.h"

namespace hcasim::host {

class ObjectFile {
public:
    // A file that cannot be read has no symbols.
    explicit ObjectFile(const std::string& path);

    // `offset` counts from the start of the file.
    CodeSite site_at(std::uint64_t offset) const;

private:
    std::uint64_t address_at(std::uint64_t offset) const;

    std::string name_;
    std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
    Dwfl_Module* module_ = nullptr;
};

// Whether it is in one of the small functions by which headers offer the verbs, and so says nothing of the
// program.
bool is_in_wrapper(const CodeSite& site);

}  // namespace hcasim::host
