#include "session.h"

#include <algorithm>
#include <array>
#include <deque>
#include <sstream>
#include <stdexcept>

namespace scenario {
namespace {

struct TargetAdapter {
    TargetAdapter(const std::string& name, int gid_index)
        : device(name, gid_index), buffer(device, Session::target_bytes) {}

    Device device;
    Buffer buffer;
    std::deque<Connection> connections;
};

void accept_connection(const Peer& peer, TargetAdapter& adapter, int sends) {
    constexpr int most_receives = 2048;
    int posted = std::min(sends, most_receives);
    QueueOptions options;
    options.receives = std::max(posted, 1);
    Connection& connection = adapter.connections.emplace_back(adapter.device, options);
    const ibv_sge landing = adapter.buffer.sge(0, Session::largest_send);
    for (int index = 0; index < posted; ++index) {
        connection.post_receive(landing);
    }
    connection.connect(peer, adapter.buffer);

    std::array<ibv_wc, 32> completions{};
    for (int received = 0; received < sends;) {
        received += connection.poll(completions.data(), completions.size());
        for (; posted < std::min(sends, received + most_receives); ++posted) {
            connection.post_receive(landing);
        }
    }
}

void serve_as_target(const Options& options) {
    std::deque<TargetAdapter> adapters;
    for (const std::string& name : options.devices) {
        adapters.emplace_back(name, options.gid_index);
    }
    const Peer peer("", options.port);
    peer.send(std::to_string(adapters.size()));
    for (std::string line; (line = peer.receive()) != "finish";) {
        std::string order;
        std::size_t adapter = 0;
        int sends = 0;
        if (!(std::istringstream(line) >> order >> adapter >> sends) || order != "connect" ||
            adapter >= adapters.size()) {
            throw std::runtime_error("the other host is not running a scenario");
        }
        accept_connection(peer, adapters[adapter], sends);
    }
}

}  // namespace

Session::Session(const Options& options) : options_(options), peer_(options.hosts.front(), options.port) {
    std::istringstream(peer_.receive()) >> adapters_;
    adapters_ = std::min(adapters_, options.devices.size());
}

Device Session::open(std::size_t adapter) const {
    return Device(options_.devices.at(adapter), options_.gid_index);
}

void Session::connect(Connection& connection, const Buffer& buffer, std::size_t adapter) const {
    peer_.send("connect " + std::to_string(adapter) + " 0");
    connection.connect(peer_, buffer);
}

void Session::connect_for_sends(Connection& connection, const Buffer& buffer, int sends) const {
    peer_.send("connect 0 " + std::to_string(sends));
    connection.connect(peer_, buffer);
}

void Session::finish() const {
    peer_.send("finish");
}

int Session::scaled(int repetitions) const {
    return static_cast<int>(std::clamp(repetitions * options_.scale, 1.0, 1e9));
}

int run_scenario(int argc, char** argv, const Story& story, void (*run_variants)(const Session&, Report&)) {
    const Command command{story.name,
                          " [options] [SERVER]\n\nStart it without SERVER on one host, and then with that "
                          "host's address on the other.\n\n",
                          {"device", "gid-index", "port", "scale", "json"},
                          {}};
    return run_command(argc, argv, command, [&](const Options& options) {
        if (options.hosts.size() > 1) {
            throw std::invalid_argument("give at most one server");
        }
        if (options.hosts.empty()) {
            return serve_as_target(options);
        }
        const Session session(options);
        print_report(options, story, [&](Report& report) {
            run_variants(session, report);
            session.finish();
        });
    });
}

}  // namespace scenario
