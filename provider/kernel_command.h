// Commands to the kernel, by write() in the stable ABI of <rdma/ib_user_verbs.h> and <rdma/mlx4-abi.h>.
// A request and a response are each a core part and then the driver's part. All of these throw on a refusal.
#pragma once

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx4-abi.h>

#include <cstddef>
#include <cstdint>

namespace hcasim::provider {

// The bytes of a struct. The ABI's structs end in flexible arrays, so C++ cannot nest them.
class Part {
public:
    Part() = default;
    template <typename Struct>
    Part(Struct* value) : data_(value), size_(sizeof(Struct)) {}

    void* data() const { return data_; }
    std::size_t size() const { return size_; }

private:
    void* data_ = nullptr;
    std::size_t size_ = 0;
};

struct CommandMessage {
    Part core{};
    Part driver{};
};

// Fills in the request's first field, the address of the response, if there is a response.
void execute(ibv_context* context, std::uint32_t command, CommandMessage request,
             CommandMessage response = {});
void execute_extended(ibv_context* context, std::uint32_t command, CommandMessage request,
                      CommandMessage response = {});

inline std::uint64_t address_of(const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer);
}

// Destroying an object waits until the program has acknowledged each event that it has read.
template <typename Object>
void await_acknowledgements(Object& object, const std::uint32_t& acknowledged, std::uint32_t read) {
    pthread_mutex_lock(&object.mutex);
    while (acknowledged != read) {
        pthread_cond_wait(&object.cond, &object.mutex);
    }
    pthread_mutex_unlock(&object.mutex);
}

}  // namespace hcasim::provider
