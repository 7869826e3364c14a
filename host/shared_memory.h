#pragma once

#include <fcntl.h>
#include <sys/mman.h>

#include "host/messages.h"
#include "host/unique_fd.h"

namespace hcasim::host {

// One zeroed object in memory that has no name, and so cannot be left behind.
template <class Object>
class SharedMemory {
public:
    explicit SharedMemory(const char* label)
        : file_(checked(memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING), "cannot make shared memory")) {
        checked(ftruncate(file_.get(), sizeof(Object)), "cannot size shared memory");
        // A program that shrank it would crash us with SIGBUS.
        fcntl(file_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
        void* address = mmap(nullptr, sizeof(Object), PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
        checked(address == MAP_FAILED ? -1 : 0, "cannot map shared memory");
        object_ = static_cast<Object*>(address);
    }
    ~SharedMemory() { munmap(object_, sizeof(Object)); }
    SharedMemory(const SharedMemory&) = delete;
    SharedMemory& operator=(const SharedMemory&) = delete;

    Object* operator->() const { return object_; }
    int descriptor() const { return file_.get(); }

private:
    UniqueFd file_;
    Object* object_ = nullptr;
};

}  // namespace hcasim::host
