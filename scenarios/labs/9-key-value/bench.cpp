// Times lookups by READ and by RPC, one at a time, and then a stream of RPCs.
#include <fstream>
#include <random>

#include "exercise.h"
#include "frame.h"

namespace lab {
namespace {

constexpr std::size_t memory_size = 1 << 20;
constexpr int item_count = 10'000;
constexpr int lone_lookups = 100;
constexpr int streamed_lookups = 20'000;
constexpr std::int64_t patience_ns = 500'000'000;

std::vector<Item> all_items() {
    std::mt19937_64 random(9);
    std::vector<Item> items(item_count);
    for (Item& item : items) {
        item = {random() | 1, random() | 1};
    }
    return items;
}

// One in ten is not in the store.
struct Lookups {
    Lookups(const std::vector<Item>& items, int count, unsigned seed) : found(count) {
        std::mt19937_64 random(seed);
        for (int index = 0; index < count; ++index) {
            const Item item = index % 10 == 9 ? Item{2 * (random() | 1), 0} : items[random() % items.size()];
            keys.push_back(item.key);
            wanted.push_back(item.value);
        }
    }

    std::vector<std::uint64_t> keys;
    std::vector<std::uint64_t> wanted;
    std::vector<std::uint64_t> found;
};

Connection make_connection(const Device& device) {
    scenario::QueueOptions options;
    options.receives = 128;
    options.inline_bytes = 64;
    return Connection(device, options);
}

double packets_sent(const Device& device) {
    double count = 0;
    std::ifstream(std::string(device.context->device->ibdev_path) + "/ports/1/counters/port_xmit_packets") >>
        count;
    return count;
}

}  // namespace

void be_server(const Device& device, const Peer& client) {
    const Buffer buffer(device, memory_size);
    Connection connection = make_connection(device);
    connection.connect(client, buffer);
    const Link link = link_of(connection, buffer);
    build_store(link, all_items());
    client.barrier();
    client.barrier();  // it sleeps here through the READs
    for (int lookup = 0; lookup < lone_lookups; ++lookup) {
        answer_rpcs(link, 1);
    }
    const double posts_before = posts_so_far(device);
    answer_rpcs(link, streamed_lookups);
    client.send(std::to_string(posts_so_far(device) - posts_before));
    client.barrier();
}

void be_client(const Device& device, const Peer& server) {
    const Buffer buffer(device, memory_size);
    Connection connection = make_connection(device);
    connection.connect(server, buffer);
    const Link link = link_of(connection, buffer);
    const std::vector<Item> items = all_items();
    Lookups by_read(items, lone_lookups, 1);
    Lookups by_rpc(items, lone_lookups, 2);
    Lookups streamed(items, streamed_lookups, 3);
    give_up_after(patience_ns);
    server.barrier();

    std::int64_t began = now_ns();
    for (int index = 0; index < lone_lookups; ++index) {
        by_read.found[index] = get_by_read(link, by_read.keys[index]);
    }
    const double read_ns = static_cast<double>(now_ns() - began) / lone_lookups;
    server.barrier();

    began = now_ns();
    for (int index = 0; index < lone_lookups; ++index) {
        get_by_rpc(link, &by_rpc.keys[index], &by_rpc.found[index], 1);
    }
    const double rpc_ns = static_cast<double>(now_ns() - began) / lone_lookups;

    const double packets_before = packets_sent(device);
    began = now_ns();
    get_by_rpc(link, streamed.keys.data(), streamed.found.data(), streamed_lookups);
    const double rate = 1e3 * streamed_lookups / static_cast<double>(now_ns() - began);
    const bool has_asked =
        std::stod(server.receive()) > 0 && packets_sent(device) - packets_before >= streamed_lookups;
    server.barrier();

    show("read_ns", read_ns);
    show("rpc_ns", rpc_ns);
    show("million_rpcs_a_second", rate);
    const bool reads_work = by_read.found == by_read.wanted;
    const bool rpcs_work = by_rpc.found == by_rpc.wanted && streamed.found == streamed.wanted && has_asked;
    expect(reads_work, "every lookup by READ finds the right value");
    expect(reads_work && read_ns <= 2600, "a lookup by READ takes at most 2.6 us");
    expect(rpcs_work, "the server answers each RPC with the right value");
    expect(rpcs_work && rate >= 10, "a stream of RPCs reaches 10 million a second");
}

}  // namespace lab
