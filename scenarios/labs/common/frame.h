// What the labs' benches share. A bench is started on two hosts: `PROGRAM` and `PROGRAM [--check] SERVER`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "connection.h"
#include "link.h"

namespace lab {

using scenario::Buffer;
using scenario::Connection;
using scenario::Device;
using scenario::now_ns;
using scenario::Peer;

// Each bench defines these two. Only the client's output is shown.
void be_server(const Device& device, const Peer& client);
void be_client(const Device& device, const Peer& server);

// Empty on the server.
const std::string& server_name();

// Prints "name value", which `hcasim sweep` can read.
void show(const std::string& name, double value);
// With --check, prints whether the goal was met. The program then fails if any was not.
void expect(bool is_met, const std::string& goal);

// One of the simulated adapter's counters, such as "doorbells". A card has none of them, and gives NaN.
double adapter_count(const Device& device, const std::string& name);

// Doorbells and BlueFlame writes.
double posts_so_far(const Device& device);
// Fails the lab if it has not ended by then.
void give_up_after(std::int64_t patience_ns);

inline Link link_of(const Connection& connection, const Buffer& buffer) {
    return {connection.qp.get(),       buffer.data(),        buffer.size(), buffer.sge(0, 0).lkey,
            connection.remote_address, connection.remote_key};
}

// Polls for a completion, successful or not, for at most `patience_ns`.
std::optional<ibv_wc> completion_within(const Connection& connection, std::int64_t patience_ns);
void sleep_until(std::int64_t moment_ns);

}  // namespace lab
