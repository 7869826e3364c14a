// Four mishaps. fabric.txt drops the client's packets 1 and 5: a lone SEND, and the third of a burst. Then
// the server is late with a receive, and at last posts none.
#include <cstdio>

#include "exercise.h"
#include "frame.h"

namespace lab {
namespace {

constexpr int burst = 8;
constexpr std::uint32_t size = 64;
constexpr std::int64_t lateness_ns = 3'000'000;
constexpr std::int64_t patience_ns = 5'000'000'000;
constexpr std::int64_t patience_with_stuck_server_ns = 20'000'000;

scenario::Retries chosen_retries() {
    ibv_qp_attr attributes{};
    choose_retries(attributes);
    return {attributes.timeout, attributes.retry_cnt, attributes.min_rnr_timer, attributes.rnr_retry};
}

struct Ending {
    std::optional<ibv_wc> completion;
    double microseconds = 0;

    bool succeeded_within(double limit) const {
        return completion && completion->status == IBV_WC_SUCCESS && microseconds <= limit;
    }
};

Ending send_some(const std::string& name, const Connection& connection, ibv_sge data, int count,
                 std::int64_t limit_ns = patience_ns) {
    const std::int64_t began = now_ns();
    for (int left = count; left > 0; --left) {
        ibv_send_wr request = connection.request(IBV_WR_SEND, &data, 1, left == 1 ? IBV_SEND_SIGNALED : 0);
        connection.post(request);
    }
    const Ending ending{completion_within(connection, limit_ns), (now_ns() - began) / 1e3};
    show(name + "_us", ending.microseconds);
    if (!ending.completion || ending.completion->status != IBV_WC_SUCCESS) {
        std::printf("  %s\n",
                    ending.completion ? ibv_wc_status_str(ending.completion->status) : "no completion");
    }
    return ending;
}

}  // namespace

void be_server(const Device& device, const Peer& client) {
    const Buffer buffer(device, size);
    scenario::QueueOptions options;
    options.receives = burst + 2;
    Connection connection(device, options);
    connection.connect(client, buffer, chosen_retries());
    for (int receive = 0; receive < 1 + burst; ++receive) {
        connection.post_receive(buffer.sge(0, size));
    }
    client.barrier();
    client.barrier();
    sleep_until(now_ns() + lateness_ns);
    connection.post_receive(buffer.sge(0, size));
    client.barrier();
}

void be_client(const Device& device, const Peer& server) {
    const Buffer buffer(device, size);
    const ibv_sge data = buffer.sge(0, size);
    Connection connection(device);
    connection.connect(server, buffer, chosen_retries());
    server.barrier();
    const Ending lone = send_some("lone_loss", connection, data, 1);
    const Ending amid = send_some("loss_in_a_burst", connection, data, burst);
    server.barrier();
    const Ending late = send_some("late_receiver", connection, data, 1);
    // After an error the QP only flushes.
    const bool is_alive = late.succeeded_within(patience_ns / 1e3);
    const Ending stuck =
        is_alive ? send_some("stuck_receiver", connection, data, 1, patience_with_stuck_server_ns) : Ending{};
    server.barrier();

    expect(lone.succeeded_within(20'000), "a lone SEND that is lost completes within 20 ms");
    expect(amid.succeeded_within(500), "a burst that loses a packet completes within 0.5 ms");
    expect(late.succeeded_within(5'000), "a SEND to a receiver that is 3 ms late completes within 5 ms");
    expect(stuck.completion && stuck.completion->status == IBV_WC_RNR_RETRY_EXC_ERR,
           "a SEND to a receiver that is stuck fails within 20 ms");
}

}  // namespace lab
