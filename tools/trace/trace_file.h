// A file that is a whole document after every write, so that it opens however the run ends: each write
// puts a closing text after the body, and the next one overwrites it. A pipe gets its closing text only once.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace hcasim::trace {

// Every failure is a std::system_error that names the path.
class TraceFile {
public:
    // How much a writer collects before it appends.
    static constexpr std::size_t batch_size = std::size_t{64} * 1024;

    // `kind`, such as "trace", is what messages call the file.
    TraceFile(const char* kind, std::string path, std::string interim_closing = "");
    ~TraceFile();
    TraceFile(const TraceFile&) = delete;
    TraceFile& operator=(const TraceFile&) = delete;

    void append(std::string_view body);
    // `closing` must not be shorter than the interim one.
    void close(std::string_view closing);
    // False after close(), and after a failure.
    bool is_open() const { return descriptor_ >= 0; }

private:
    bool write_all(std::string_view first, std::string_view second = {}) const;
    bool write_interim_closing() const;
    [[noreturn]] void fail();

    const char* kind_;
    std::string path_;
    std::string interim_closing_;
    int descriptor_;
    bool rewritable_ = false;
    off_t body_size_ = 0;
};

}  // namespace hcasim::trace
