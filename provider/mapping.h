// Whole pages that the adapter shares with us.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace hcasim::provider {

class Mapping {
public:
    enum class Use { read_write, read_only };

    // Zeroed memory, for the kernel to pin.
    static Mapping for_dma(std::size_t size);
    // A page of the adapter's registers.
    static Mapping of_device(int command_fd, std::uint32_t offset, Use use = Use::read_write);

    Mapping() = default;
    Mapping(Mapping&& other) noexcept { swap(other); }
    Mapping& operator=(Mapping&& other) noexcept {
        swap(other);
        return *this;
    }
    ~Mapping();

    std::uint8_t* data() const { return data_; }

private:
    Mapping(std::size_t size, Use use, int flags, int descriptor, std::uint32_t offset);
    void swap(Mapping& other) noexcept {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        std::swap(kept_from_children_, other.kept_from_children_);
    }

    std::uint8_t* data_ = nullptr;
    std::size_t size_ = 0;
    bool kept_from_children_ = false;
};

}  // namespace hcasim::provider
