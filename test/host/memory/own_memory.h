#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <memory>

#include "host/memory/address_space.h"

namespace hcasim::test {

// The test plays the program, so DMA goes to its own memory.
inline std::shared_ptr<host::AddressSpace> own_address_space() {
    return std::make_shared<host::AddressSpace>(getpid(),
                                                host::UniqueFd(open("/proc/self/mem", O_RDWR | O_CLOEXEC)));
}

inline host::UserAddress user_address(const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer);
}

class Pages {
public:
    explicit Pages(std::size_t size) : size_(size), data_(map(nullptr, size, 0)) {}
    Pages(const Pages&) = delete;
    Pages& operator=(const Pages&) = delete;
    ~Pages() { munmap(data_, size_); }

    std::uint8_t* data() const { return data_; }
    host::UserAddress address() const { return user_address(data_); }
    // Puts a fresh mapping at the same address.
    void replace(std::size_t offset, std::size_t size) const { map(data_ + offset, size, MAP_FIXED); }

private:
    static std::uint8_t* map(void* address, std::size_t size, int flags) {
        return static_cast<std::uint8_t*>(mmap(address, size, PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0));
    }

    std::size_t size_;
    std::uint8_t* data_;
};

}  // namespace hcasim::test
