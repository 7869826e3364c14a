// Times a stream of small WRITEs, and counts its doorbells and completions.
#include <algorithm>
#include <vector>

#include "exercise.h"
#include "frame.h"

namespace lab {
namespace {

constexpr int count = 1001;  // no multiple of a likely batch
constexpr std::uint32_t size = 8;
constexpr std::size_t total_bytes = std::size_t{count} * size;
constexpr std::uint8_t pattern = 0x5a;

// ibv_poll_cq calls through the context's table, which lets the bench see what the exercise polls.
decltype(ibv_context_ops::poll_cq) provider_poll = nullptr;
int completions = 0;
bool saw_the_last = false;

int counting_poll(ibv_cq* cq, int capacity, ibv_wc* found) {
    const int taken = provider_poll(cq, capacity, found);
    for (int index = 0; index < taken; ++index) {
        ++completions;
        saw_the_last = saw_the_last || found[index].wr_id == count - 1;
    }
    return taken;
}

}  // namespace

void be_server(const Device& device, const Peer& client) {
    const Buffer buffer(device, total_bytes);
    Connection connection(device);
    connection.connect(client, buffer);
    client.receive();
    client.send(std::to_string(std::count(buffer.data(), buffer.data() + total_bytes, pattern)));
}

void be_client(const Device& device, const Peer& server) {
    const Buffer buffer(device, size);
    std::fill_n(buffer.data(), size, pattern);
    scenario::QueueOptions options;
    options.sends = queue_depth;
    options.inline_bytes = size;
    Connection connection(device, options);
    connection.connect(server, buffer);

    ibv_sge data = buffer.sge(0, size);
    std::vector<ibv_send_wr> requests(count);
    for (std::size_t index = 0; index < requests.size(); ++index) {
        requests[index] = connection.request(IBV_WR_RDMA_WRITE, &data, 1, IBV_SEND_INLINE, index * size);
        requests[index].wr_id = index;
    }
    provider_poll = device.context->ops.poll_cq;
    device.context->ops.poll_cq = counting_poll;

    const double notified_before = posts_so_far(device);
    const double read_before = adapter_count(device, "wqe_reads");
    const std::int64_t began = now_ns();
    const bool succeeded = write_all(connection.qp.get(), requests.data(), count);
    const std::int64_t elapsed = now_ns() - began;
    const double notified = posts_so_far(device) - notified_before;

    show("million_writes_a_second", 1e3 * count / elapsed);
    show("writes", count);
    show("doorbells_and_blueflames", notified);
    show("wqe_reads", adapter_count(device, "wqe_reads") - read_before);
    show("completions", completions);
    server.send("");
    expect(server.receive() == std::to_string(total_bytes) && succeeded, "every WRITE arrives");
    expect(saw_the_last, "the last WRITE is known to be complete");
    expect(8 * notified <= count, "at most one doorbell for 8 WRITEs");
    expect(8 * completions <= count, "at most one completion for 8 WRITEs");
}

}  // namespace lab
