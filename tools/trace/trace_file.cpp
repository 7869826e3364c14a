#include "tools/trace/trace_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

namespace hcasim::trace {

TraceFile::TraceFile(const char* kind, std::string path, std::string interim_closing)
    : kind_(kind),
      path_(std::move(path)),
      interim_closing_(std::move(interim_closing)),
      descriptor_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) {
    struct stat status = {};
    if (descriptor_ < 0 || ::fstat(descriptor_, &status) != 0) {
        fail();
    }
    rewritable_ = S_ISREG(status.st_mode);
}

TraceFile::~TraceFile() {
    if (is_open()) {
        ::close(descriptor_);
    }
}

void TraceFile::append(std::string_view body) {
    if (!write_all(body, rewritable_ ? std::string_view(interim_closing_) : "")) {
        fail();
    }
    body_size_ += static_cast<off_t>(body.size());
    if (rewritable_ && ::lseek(descriptor_, body_size_, SEEK_SET) < 0) {
        fail();
    }
}

void TraceFile::close(std::string_view closing) {
    if (!write_all(closing) || ::close(std::exchange(descriptor_, -1)) != 0) {
        fail();
    }
}

// One write for both, so that a kill rarely falls between them.
bool TraceFile::write_all(std::string_view first, std::string_view second) const {
    while (!first.empty() || !second.empty()) {
        const std::array<iovec, 2> pieces{{{const_cast<char*>(first.data()), first.size()},
                                           {const_cast<char*>(second.data()), second.size()}}};
        const ssize_t written = ::writev(descriptor_, pieces.data(), pieces.size());
        if (written >= 0) {
            const std::size_t of_first = std::min(static_cast<std::size_t>(written), first.size());
            first.remove_prefix(of_first);
            second.remove_prefix(static_cast<std::size_t>(written) - of_first);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool TraceFile::write_interim_closing() const {
    return ::lseek(descriptor_, body_size_, SEEK_SET) >= 0 && write_all(interim_closing_) &&
           ::ftruncate(descriptor_, body_size_ + static_cast<off_t>(interim_closing_.size())) == 0;
}

void TraceFile::fail() {
    const int cause = errno;
    // Even a full disk has room for the closing text, as it stood there before the failed write.
    const bool repaired = is_open() && rewritable_ && body_size_ > 0 && write_interim_closing();
    if (is_open()) {
        ::close(std::exchange(descriptor_, -1));
    }
    throw std::system_error(
        cause, std::generic_category(),
        "cannot write " + std::string(repaired ? "the rest of " : "") + "the " + kind_ + " " + path_);
}

}  // namespace hcasim::trace
