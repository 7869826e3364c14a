// What a probe knows of the program that it came from. All text here is the user's, and may hold any bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace hcasim {

// Unlike Linux's ids, its numbers are the same on every run.
struct ProgramThread {
    int node = 0;
    int process = 0;  // counts the run's processes from 1
    int number = 0;   // counts the process's threads from 0
    std::string name;
};

struct CodeSite {
    std::string object;         // the file name of the program or library; empty for generated code
    std::uint64_t address = 0;  // as the object's symbols have it
    // As far as the object has symbols and lines.
    std::string function;
    std::string file;
    int line = 0;
};

// What it points to lives as long as the process, so its address may serve as its identity.
struct ProgramOrigin {
    const ProgramThread* thread = nullptr;
    int core = 0;
    const CodeSite* site = nullptr;
    std::optional<std::uint64_t> wr_id{};
    const std::string* label = nullptr;  // of a span
};

}  // namespace hcasim
