#include "provider/mapping.h"

#include <sys/mman.h>

#include "hcasim/mlx4/doorbell.h"
#include "provider/errors.h"
#include "provider/private_abi.h"

namespace hcasim::provider {

Mapping::Mapping(std::size_t size, Use use, int flags, int descriptor, std::uint32_t offset) : size_(size) {
    void* pages = mmap(nullptr, size, use == Use::read_only ? PROT_READ : PROT_READ | PROT_WRITE, flags,
                       descriptor, offset);
    require(pages != MAP_FAILED, errno,
            "mmap of the driver's buffer failed; see ulimit -v and vm.max_map_count");
    data_ = static_cast<std::uint8_t*>(pages);
}

Mapping Mapping::for_dma(std::size_t size) {
    Mapping mapping(size, Use::read_write, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(abi::ibv_dontfork_range(mapping.data_, size) == 0, ENOMEM,
            "madvise of the driver's buffer failed, which ibv_fork_init asks for");
    mapping.kept_from_children_ = true;
    return mapping;
}

Mapping Mapping::of_device(int command_fd, std::uint32_t offset, Use use) {
    return {mlx4::uar_page_bytes, use, MAP_SHARED, command_fd, offset};
}

Mapping::~Mapping() {
    if (kept_from_children_) {
        abi::ibv_dofork_range(data_, size_);
    }
    if (data_ != nullptr) {
        munmap(data_, size_);
    }
}

}  // namespace hcasim::provider
