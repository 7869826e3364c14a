// Sends a greeting twice, and times each.
#include <array>

#include "exercise.h"
#include "frame.h"

namespace lab {
namespace {

constexpr std::array<const char*, 2> turns = {"first", "second"};
constexpr std::int64_t patience_ns = 1'000'000;
constexpr std::uint64_t request_id = 7;

struct Message {
    explicit Message(const Device& device)
        : region(ibv_reg_mr(device.pd.get(), text.data(), text.size(), IBV_ACCESS_LOCAL_WRITE),
                 ibv_dereg_mr) {
        scenario::check(region != nullptr, "ibv_reg_mr");
    }

    alignas(64) std::array<char, 64> text{};
    scenario::Owned<ibv_mr> region;
};

bool is_ours(const std::optional<ibv_wc>& completion) {
    return completion && completion->status == IBV_WC_SUCCESS && completion->wr_id == request_id;
}

}  // namespace

void be_server(const Device& device, const Peer& client) {
    Message message(device);
    Connection connection(device);
    connection.connect(client, Buffer(device, 1));
    for (std::size_t turn = 0; turn < turns.size(); ++turn) {
        scenario::check_verb(
            post_receive(connection.qp.get(), message.region.get(), message.text.size(), request_id),
            "post_receive");
        client.barrier();
        const auto completion = completion_within(connection, patience_ns);
        const std::int64_t arrived = now_ns();
        client.send(is_ours(completion) ? std::string(message.text.data(), completion->byte_len) : "");
        client.send(std::to_string(arrived));
    }
}

void be_client(const Device& device, const Peer& server) {
    Message message(device);
    Connection connection(device);
    connection.connect(server, Buffer(device, 1));
    bool all_arrived = true;
    bool all_completed = true;
    for (const std::string turn : turns) {
        const std::string greeting = "my " + turn + " send";
        greeting.copy(message.text.data(), greeting.size());
        server.barrier();
        sleep_until(now_ns() + patience_ns / 10);

        const std::int64_t began = now_ns();
        scenario::check_verb(
            post_send(connection.qp.get(), message.region.get(), greeting.size(), request_id), "post_send");
        const std::int64_t posted = now_ns();
        const bool has_completed = is_ours(completion_within(connection, patience_ns));
        const std::int64_t completed = now_ns();

        all_arrived = server.receive() == greeting && all_arrived;
        all_completed = has_completed && all_completed;
        show(turn + "_posted_ns", posted - began);
        // Simulated nodes share one clock.
        show(turn + "_received_ns", std::stoll(server.receive()) - began);
        if (has_completed) {
            show(turn + "_completed_ns", completed - began);
        }
    }
    expect(all_arrived, "the server receives the greeting");
    expect(all_completed, "the sender gets a completion with its id");
}

}  // namespace lab
