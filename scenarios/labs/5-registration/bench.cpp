// Times fetches into a few recurring buffers, beside READs into memory that is registered already.
#include <algorithm>
#include <array>

#include "exercise.h"
#include "frame.h"

namespace lab {
namespace {

constexpr std::array<std::uint32_t, 2> sizes = {1024, 16384};
constexpr int fetches_of_a_size = 32;

struct alignas(4096) Destination {
    std::array<std::uint8_t, sizes.back()> bytes;
};
std::array<Destination, 4> destinations;

std::uint8_t byte_at(std::size_t offset) {
    return 1 + offset % 251;
}

std::int64_t time_bare_read(const Connection& connection, ibv_sge destination) {
    ibv_send_wr request = connection.request(IBV_WR_RDMA_READ, &destination, 1, IBV_SEND_SIGNALED);
    const std::int64_t began = now_ns();
    connection.post(request);
    connection.await();
    return now_ns() - began;
}

}  // namespace

void be_server(const Device& device, const Peer& client) {
    const Buffer buffer(device, sizes.back());
    for (std::size_t offset = 0; offset < buffer.size(); ++offset) {
        buffer.data()[offset] = byte_at(offset);
    }
    Connection connection(device);
    connection.connect(client, buffer);
    client.barrier();  // it sleeps here through all the READs
}

void be_client(const Device& device, const Peer& server) {
    const Buffer registered(device, sizes.back());
    Connection connection(device);
    connection.connect(server, registered);
    bool all_arrived = true;
    int slow_fetches = 0;
    for (const std::uint32_t size : sizes) {
        time_bare_read(connection, registered.sge(0, size));  // fills the adapters' caches
        const std::int64_t bare_ns = time_bare_read(connection, registered.sge(0, size));
        double total_ns = 0;
        for (int turn = 0; turn < fetches_of_a_size; ++turn) {
            auto& bytes = destinations.at(turn % destinations.size()).bytes;
            bytes.fill(0);
            const std::int64_t began = now_ns();
            const bool succeeded = fetch(connection.qp.get(), bytes.data(), size, connection.remote_address,
                                         connection.remote_key);
            const std::int64_t elapsed = now_ns() - began;
            total_ns += elapsed;
            slow_fetches += 2 * elapsed > 3 * bare_ns ? 1 : 0;
            all_arrived = all_arrived && succeeded &&
                          std::equal(bytes.begin(), bytes.begin() + size, registered.data());
        }
        show("bare_read_ns_" + std::to_string(size), bare_ns);
        show("mean_fetch_ns_" + std::to_string(size), total_ns / fetches_of_a_size);
    }
    finish();
    server.barrier();
    show("fetches", fetches_of_a_size * sizes.size());
    show("slow_fetches", slow_fetches);
    expect(all_arrived, "every fetch brings the server's bytes");
    expect(slow_fetches <= static_cast<int>(destinations.size() * sizes.size()),
           "only the first fetch of a size into a buffer takes over 1.5 times a bare READ");
}

}  // namespace lab
