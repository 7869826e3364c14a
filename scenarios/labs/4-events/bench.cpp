// The server sends the time at a steady pace. The client measures what waiting for it costs, and how late it
// is.
#include <algorithm>
#include <array>
#include <cstring>
#include <ctime>
#include <fstream>
#include <sstream>

#include "exercise.h"
#include "frame.h"

namespace lab {
namespace {

constexpr int count = 203;  // no multiple of a likely cq_count
constexpr std::int64_t gap_ns = 25'000;
constexpr std::uint32_t size = sizeof(std::int64_t);

std::int64_t cpu_ns() {
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1'000'000'000 + used.tv_nsec;
}

double interrupts_so_far() {
    double total = 0;
    std::ifstream table("/proc/interrupts");
    for (std::string line; std::getline(table, line);) {
        std::istringstream cores(line.find("mlx") != std::string::npos ? line.substr(line.find(':') + 1)
                                                                       : "");
        for (double taken = 0; cores >> taken;) {
            total += taken;
        }
    }
    return total;
}

}  // namespace

void be_server(const Device& device, const Peer& client) {
    const Buffer buffer(device, size);
    scenario::QueueOptions options;
    options.inline_bytes = size;
    Connection connection(device, options);
    connection.connect(client, buffer);
    client.barrier();
    const std::int64_t began = now_ns();
    for (int message = 1; message <= count; ++message) {
        sleep_until(began + message * gap_ns);
        const std::int64_t sent = now_ns();
        std::memcpy(buffer.data(), &sent, size);
        ibv_sge data = buffer.sge(0, size);
        ibv_send_wr request = connection.request(IBV_WR_SEND, &data, 1, IBV_SEND_INLINE | IBV_SEND_SIGNALED);
        connection.post(request);
        connection.await();
    }
}

void be_client(const Device& device, const Peer& server) {
    const Buffer buffer(device, std::size_t{count} * size);
    const scenario::Owned<ibv_comp_channel> channel(ibv_create_comp_channel(device.context.get()),
                                                    ibv_destroy_comp_channel);
    scenario::QueueOptions options;
    options.receives = count;
    options.channel = channel.get();
    // Never destroyed, as that would wait for ever for an event that was not acknowledged.
    static Connection& connection = *new Connection(device, options);
    connection.connect(server, buffer);
    for (std::size_t offset = 0; offset < buffer.size(); offset += size) {
        connection.post_receive(buffer.sge(offset, size), offset);
    }
    scenario::check_verb(prepare(connection.cq.get()), "prepare");
    const double interrupts_before = interrupts_so_far();
    server.barrier();

    const std::int64_t began = now_ns();
    const std::int64_t cpu_before = cpu_ns();
    double total_delay = 0;
    double worst_delay = 0;
    for (int received = 0; received < count;) {
        std::array<ibv_wc, 32> completions{};
        const int found = collect(connection.cq.get(), completions.data(), completions.size());
        scenario::check(found > 0, "collect");
        for (int index = 0; index < found; ++index, ++received) {
            std::int64_t sent = 0;
            std::memcpy(&sent, buffer.data() + completions.at(index).wr_id, size);
            // Simulated nodes share one clock.
            const double delay = (now_ns() - sent) / 1e3;
            total_delay += delay;
            worst_delay = std::max(worst_delay, delay);
        }
    }
    const double cpu_share = 100.0 * (cpu_ns() - cpu_before) / (now_ns() - began);
    const double interrupts = interrupts_so_far() - interrupts_before;

    show("mean_delay_us", total_delay / count);
    show("worst_delay_us", worst_delay);
    show("cpu_per_cent", cpu_share);
    show("messages", count);
    show("interrupts", interrupts);
    expect(cpu_share < 50, "the thread leaves its core idle most of the time");
    expect(interrupts >= 1 && 4 * interrupts <= count, "interrupts wake it, but at most one for 4 messages");
    expect(worst_delay <= 300, "no message waits for more than 300 us");
}

}  // namespace lab
