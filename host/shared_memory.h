#pragma once

#include <fcntl.h>
#include <sys/mman.h>

#include "host/messages.h"
#include "host/unique_fd.h"

namespace hcasim::host {

// Zeroed memory that has no name, and so cannot be left behind.
inline UniqueFd make_memory_file(const char* label, std::size_t size) {
    UniqueFd file(checked(memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING), "cannot make shared memory"));
    checked(ftruncate(file.get(), static_cast<off_t>(size)), "cannot size shared memory");
    // A program that shrank it would crash us with SIGBUS.
    fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
    return file;
}

inline void* checked_mapping(void* address) {
    checked(address == MAP_FAILED ? -1 : 0, "cannot map shared memory");
    return address;
}

inline void* map_memory_file(const UniqueFd& file, std::size_t size) {
    return checked_mapping(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0));
}

template <class Object>
class SharedMemory {
public:
    explicit SharedMemory(const char* label)
        : file_(make_memory_file(label, sizeof(Object))),
          object_(static_cast<Object*>(map_memory_file(file_, sizeof(Object)))) {}
    ~SharedMemory() { munmap(object_, sizeof(Object)); }
    SharedMemory(const SharedMemory&) = delete;
    SharedMemory& operator=(const SharedMemory&) = delete;

    Object* operator->() const { return object_; }
    int descriptor() const { return file_.get(); }

private:
    UniqueFd file_;
    Object* object_;
};

}  // namespace hcasim::host
