#include "frame.h"

#include <sys/time.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string_view>

namespace lab {
namespace {

constexpr std::int64_t usual_patience_ns = 10'000'000'000;

bool is_checking = false;
int goals_missed = 0;
bool has_finished = false;
std::string server;

void give_up(int /*signal*/) {
    constexpr std::string_view line =
        "FAILED  the lab ends: it is still waiting for something that never comes\n";
    _exit(write(STDOUT_FILENO, line.data(), line.size()) < 0 ? 2 : 1);
}

void refuse_early_exit() {
    if (!has_finished) {
        std::puts("FAILED  the lab ends: the program has left before it was judged");
        _exit(1);
    }
}

}  // namespace

const std::string& server_name() {
    return server;
}

void show(const std::string& name, double value) {
    std::printf("%-28s %.10g\n", name.c_str(), std::round(value * 100) / 100);
}

void expect(bool is_met, const std::string& goal) {
    if (is_checking) {
        std::printf("%s  %s\n", is_met ? "ok    " : "FAILED", goal.c_str());
        goals_missed += is_met ? 0 : 1;
    }
}

double adapter_count(const Device& device, const std::string& name) {
    std::ifstream file(std::string(device.context->device->ibdev_path) + "/ports/" +
                       std::to_string(device.port_number) + "/hw_counters/" + name);
    double count = 0;
    return file >> count ? count : NAN;
}

double posts_so_far(const Device& device) {
    return adapter_count(device, "doorbells") + adapter_count(device, "blueflame_writes");
}

void give_up_after(std::int64_t patience_ns) {
    const itimerval once{{}, {patience_ns / 1'000'000'000, patience_ns % 1'000'000'000 / 1000}};
    std::signal(SIGALRM, give_up);
    setitimer(ITIMER_REAL, &once, nullptr);
}

std::optional<ibv_wc> completion_within(const Connection& connection, std::int64_t patience_ns) {
    for (const std::int64_t deadline = now_ns() + patience_ns; now_ns() < deadline;) {
        if (ibv_wc completion{}; ibv_poll_cq(connection.cq.get(), 1, &completion) == 1) {
            return completion;
        }
    }
    return std::nullopt;
}

void sleep_until(std::int64_t moment_ns) {
    const timespec moment{moment_ns / 1'000'000'000, moment_ns % 1'000'000'000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &moment, nullptr);
}

}  // namespace lab

int main(int argc, char** argv) {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    lab::is_checking = argc > 1 && argv[1] == std::string_view("--check");
    std::atexit(lab::refuse_early_exit);
    const std::string& server = lab::server = argc > (lab::is_checking ? 2 : 1) ? argv[argc - 1] : "";
    try {
        const lab::Device device;
        const lab::Peer peer(server);
        if (server.empty()) {
            lab::be_server(device, peer);
        } else {
            lab::give_up_after(lab::usual_patience_ns);
            lab::be_client(device, peer);
        }
        peer.barrier();
    } catch (const std::exception& failure) {
        std::printf("FAILED  %s\n", failure.what());
        ++lab::goals_missed;
    }
    lab::has_finished = true;
    return lab::goals_missed == 0 ? 0 : 1;
}
