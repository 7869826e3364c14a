// Streams messages of many sizes to a receiver that sometimes pauses, over a fabric that loses packets.
#include <algorithm>
#include <array>

#include "exercise.h"
#include "frame.h"

namespace lab {
namespace {

constexpr int count = 2000;
constexpr std::size_t memory_size = 16384;
constexpr int pause_period = 500;
constexpr std::int64_t pause_ns = 100'000;
constexpr double most_microseconds = 3000;
constexpr std::int64_t patience_ns = 50'000'000;

using Message = std::array<std::uint8_t, longest_message>;

// Some are all zeros, which a receiver must not take for an empty slot.
std::uint32_t make_message(int number, Message& message) {
    const std::uint32_t length = 1 + number * 37 % longest_message;
    std::fill_n(message.begin(), length, number % 7 == 0 ? 0 : number % 251);
    return length;
}

Connection make_connection(const Device& device) {
    scenario::QueueOptions options;
    options.receives = 0;
    options.inline_bytes = 224;
    return Connection(device, options);
}

scenario::Retries quick_retries() {
    scenario::Retries retries;
    retries.timeout = 4;
    return retries;
}

}  // namespace

void be_server(const Device& device, const Peer& client) {
    const Buffer buffer(device, memory_size);
    Connection connection = make_connection(device);
    connection.connect(client, buffer, quick_retries());
    const Link link = link_of(connection, buffer);
    const double posts_before = posts_so_far(device);
    int intact = 0;
    for (Message wanted, found; intact < count; ++intact) {
        if (intact % pause_period == pause_period / 2) {
            sleep_until(now_ns() + pause_ns);
        }
        const std::uint32_t length = make_message(intact, wanted);
        if (receive_message(link, found.data()) != length ||
            !std::equal(wanted.begin(), wanted.begin() + length, found.begin())) {
            break;
        }
    }
    client.send(std::to_string(intact));
    client.send(std::to_string(now_ns()));
    client.send(std::to_string(posts_so_far(device) - posts_before));
    client.barrier();
}

void be_client(const Device& device, const Peer& server) {
    const Buffer buffer(device, memory_size);
    Connection connection = make_connection(device);
    connection.connect(server, buffer, quick_retries());
    const Link link = link_of(connection, buffer);
    give_up_after(patience_ns);
    const std::int64_t began = now_ns();
    Message message;
    for (int number = 0;
         number < count && send_message(link, message.data(), make_message(number, message));) {
        ++number;
    }
    const int intact = std::stoi(server.receive());
    // Simulated nodes share one clock.
    const double microseconds = (std::stoll(server.receive()) - began) / 1e3;
    const double answers = std::stod(server.receive());
    server.barrier();

    show("intact_messages", intact);
    show("microseconds", microseconds);
    show("posts_of_the_receiver", answers);
    expect(intact == count, "all 2000 messages arrive, intact and in order");
    expect(intact == count && microseconds <= most_microseconds, "they take at most 3 ms");
    expect(intact == count && 4 * answers <= count, "the receiver posts at most once for 4 messages");
}

}  // namespace lab
