// Times lone WRITEs of four sizes, and counts what crosses PCIe for each.
#include <algorithm>
#include <array>

#include "exercise.h"
#include "frame.h"

namespace lab {
namespace {

constexpr std::array<std::uint32_t, 4> sizes = {8, 128, 800, 4096};
constexpr int samples = 10;

struct Crossings {
    explicit Crossings(const Device& device)
        : doorbells(adapter_count(device, "doorbells")),
          blueflames(adapter_count(device, "blueflame_writes")),
          wqe_reads(adapter_count(device, "wqe_reads")),
          payload_reads(adapter_count(device, "payload_reads")) {}

    double doorbells;
    double blueflames;
    double wqe_reads;
    double payload_reads;
};

int post_as_it_is(ibv_qp* qp, const ibv_qp_cap& /*granted*/, ibv_send_wr request) {
    ibv_send_wr* refused = nullptr;
    return ibv_post_send(qp, &request, &refused);
}

std::int64_t time_one(const Connection& connection, ibv_sge data, decltype(&post_write) post = post_write) {
    const std::int64_t began = now_ns();
    const ibv_send_wr request = connection.request(IBV_WR_RDMA_WRITE, &data, 1, IBV_SEND_SIGNALED);
    scenario::check_verb(post(connection.qp.get(), connection.granted, request),
                         ("posting " + std::to_string(data.length) + " bytes").c_str());
    connection.await();
    return now_ns() - began;
}

}  // namespace

void be_server(const Device& device, const Peer& client) {
    const Buffer buffer(device, sizes.back());
    Connection connection(device);
    connection.connect(client, buffer);
    for (const std::uint32_t size : sizes) {
        client.receive();
        client.send(std::to_string(std::count(buffer.data(), buffer.data() + size, 1 + size % 255)));
    }
}

void be_client(const Device& device, const Peer& server) {
    const Buffer buffer(device, sizes.back());
    scenario::QueueOptions options;
    options.inline_bytes = inline_bytes_wanted();
    Connection connection(device, options);
    connection.connect(server, buffer);
    for (const std::uint32_t size : sizes) {
        std::fill_n(buffer.data(), size, 0);
        time_one(connection, buffer.sge(0, size), post_as_it_is);  // fills the adapter's caches
        const double plain_ns = time_one(connection, buffer.sge(0, size), post_as_it_is);
        std::fill_n(buffer.data(), size, 1 + size % 255);
        const Crossings before(device);
        double total_ns = 0;
        for (int sample = 0; sample < samples; ++sample) {
            total_ns += time_one(connection, buffer.sge(0, size));
        }
        const Crossings after(device);

        const std::string bytes = std::to_string(size);
        show("latency_ns_" + bytes, total_ns / samples);
        show("not_inline_ns_" + bytes, plain_ns);
        show("doorbells_" + bytes, (after.doorbells - before.doorbells) / samples);
        show("blueflame_writes_" + bytes, (after.blueflames - before.blueflames) / samples);
        show("wqe_reads_" + bytes, (after.wqe_reads - before.wqe_reads) / samples);
        show("payload_reads_" + bytes, (after.payload_reads - before.payload_reads) / samples);
        server.send("");
        expect(server.receive() == bytes, bytes + " bytes arrive");
        if (size <= 128) {
            expect(after.payload_reads == before.payload_reads, bytes + " bytes need no read of the payload");
            expect(after.wqe_reads == before.wqe_reads, bytes + " bytes need no read of the WQE");
        } else {
            expect(total_ns / samples < 1.02 * plain_ns, bytes + " bytes are no slower than without inline");
        }
    }
}

}  // namespace lab
