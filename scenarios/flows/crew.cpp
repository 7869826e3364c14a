#include "crew.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <optional>
#include <stdexcept>

#include "worker.h"

namespace scenario {
namespace {

std::string shell_word(const std::string& text) {
    std::string word = "'";
    for (const char character : text) {
        word += character == '\'' ? std::string(R"('\'')") : std::string(1, character);
    }
    return word + "'";
}

// `host` is empty for this one.
std::string worker_command(const Options& options, const std::string& host) {
    std::string command = "exec " + shell_word(std::filesystem::read_symlink("/proc/self/exe")) +
                          " --worker --scale " + std::to_string(options.scale) + " --device " +
                          shell_word(options.devices.front());
    command += options.gid_index >= 0 ? " --gid-index " + std::to_string(options.gid_index) : "";
    return host.empty() ? command
                        : "exec " + options.rsh + ' ' + shell_word(host) + ' ' + shell_word(command);
}

class WorkerProcess {
public:
    WorkerProcess(const Options& options, const std::string& host)
        : place_(host.empty() ? "this host" : host) {
        std::array<int, 2> orders{};
        std::array<int, 2> answers{};
        check(pipe2(orders.data(), O_CLOEXEC) == 0 && pipe2(answers.data(), O_CLOEXEC) == 0, "pipe");
        orders_.reset(fdopen(orders[1], "w"));
        answers_.reset(fdopen(answers[0], "r"));

        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, orders[0], STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&actions, answers[1], STDOUT_FILENO);
        std::array<std::string, 3> words{"sh", "-c", worker_command(options, host)};
        const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data()};
        const int error = posix_spawn(&pid_, "/bin/sh", &actions, nullptr, arguments.data(), environ);
        posix_spawn_file_actions_destroy(&actions);
        close(orders[0]);
        close(answers[1]);
        check_verb(error, "posix_spawn");
    }
    WorkerProcess(const WorkerProcess&) = delete;
    WorkerProcess& operator=(const WorkerProcess&) = delete;
    ~WorkerProcess() {
        dismiss();
        answers_.reset();
        waitpid(pid_, nullptr, 0);
    }

    // If the worker has gone, the next ask() says so.
    void tell(const std::string& line) {
        std::fputs((line + '\n').c_str(), orders_.get());
        std::fflush(orders_.get());
    }

    std::string ask() {
        std::array<char, 256> line{};
        if (std::fgets(line.data(), line.size(), answers_.get()) == nullptr) {
            throw std::runtime_error("a worker on " + place_ + " has failed");
        }
        const std::string answer = line.data();
        return answer.substr(0, answer.find('\n'));
    }

    void dismiss() { orders_.reset(); }

private:
    std::string place_;
    Owned<std::FILE> orders_{nullptr, std::fclose};
    Owned<std::FILE> answers_{nullptr, std::fclose};
    pid_t pid_ = 0;
};

// The workers of one flow.
class Crew {
public:
    Crew(const Options& options, const Flow& flow) : flow_(flow) {
        const bool is_outbound = flow.direction == "out";
        for (int index = 0; index < flow.processes; ++index) {
            const std::string& other = options.hosts.at(index % flow.hosts);
            const std::string task = ' ' + std::to_string(index) + ' ' + flow.text();
            senders_.emplace_back(options, is_outbound ? "" : other).tell('1' + task);
            targets_.emplace_back(options, is_outbound ? other : "").tell('0' + task);
        }
        const Endpoints of_senders = endpoints_of(senders_);
        const Endpoints of_targets = endpoints_of(targets_);
        connect(senders_, of_targets);
        connect(targets_, of_senders);
    }
    Crew(const Crew&) = delete;
    Crew& operator=(const Crew&) = delete;
    ~Crew() {
        for (WorkerProcess& sender : senders_) {
            sender.dismiss();
        }
    }

    // Returns requests a microsecond. The load goes on until the crew is destroyed.
    double run() {
        for (Side* side : {&targets_, &senders_}) {
            for (WorkerProcess& worker : *side) {
                worker.tell("go");
            }
        }
        double sum = 0;
        for (WorkerProcess& sender : senders_) {
            sum += std::stod(sender.ask());
        }
        return sum;
    }

private:
    using Side = std::deque<WorkerProcess>;
    using Endpoints = std::vector<std::vector<std::string>>;  // by worker and link

    Endpoints endpoints_of(Side& side) const {
        Endpoints endpoints(side.size(), std::vector<std::string>(flow_.links()));
        for (std::size_t index = 0; index < side.size(); ++index) {
            for (std::string& endpoint : endpoints[index]) {
                endpoint = side[index].ask();
            }
        }
        return endpoints;
    }

    // In a mesh, a worker has links to each of the other side's in turn.
    void connect(Side& side, const Endpoints& others) const {
        for (int index = 0; index < flow_.processes; ++index) {
            for (int link = 0; link < flow_.links(); ++link) {
                side[index].tell(flow_.mesh != 0
                                     ? others[link / flow_.qps][index * flow_.qps + link % flow_.qps]
                                     : others[index][link]);
            }
        }
        for (WorkerProcess& worker : side) {
            worker.ask();
        }
    }

    Flow flow_;
    Side targets_;  // first, so that they outlast the senders
    Side senders_;
};

double rate_of(const Options& options, const Flow& flow) {
    std::optional<Crew> neighbours;  // first, so that they outlast the measured flow
    Crew measured(options, flow);
    if (flow.beside > 0) {
        Flow large("signal=1 window=1");
        large.processes = flow.beside;
        large.bytes = flow.beside_bytes;
        // Once they have a rate, they have touched all their pages.
        neighbours.emplace(options, large).run();
    }
    return measured.run();
}

}  // namespace

double measure_flow(const Options& options, const Flow& flow) {
    if (static_cast<std::size_t>(flow.hosts) > options.hosts.size()) {
        throw std::invalid_argument("'" + flow.text() + "' needs more hosts than were named");
    }
    const double rate = rate_of(options, flow);
    if (flow.metric == "event_cost") {
        Flow waiting = flow;
        waiting.events = 1;
        return flow.processes / rate_of(options, waiting) - flow.processes / rate;
    }
    return flow.metric == "latency" ? flow.processes / rate : rate;
}

int run_flow_command(int argc, char** argv, Command command,
                     const std::function<void(const Options&)>& body) {
    command.synopsis =
        " [options] HOST...\n\nStart it on the host whose adapter is to be measured. It starts itself on "
        "each HOST,\nwhere it must have the same path and device.\n\n" +
        command.synopsis;
    command.options.insert(command.options.end(), {"device", "gid-index", "rsh", "scale", "worker"});
    std::signal(SIGPIPE, SIG_IGN);
    return run_command(argc, argv, command, [&](const Options& options) {
        if (options.is_worker) {
            return serve_as_worker(options);
        }
        if (options.hosts.empty()) {
            throw std::invalid_argument("name at least one other host");
        }
        body(options);
    });
}

int run_flow_scenario(int argc, char** argv, const Story& story,
                      void (*run_variants)(const Options&, Report&)) {
    return run_flow_command(argc, argv, {story.name, "", {"json"}, {}}, [&](const Options& options) {
        print_report(options, story, [&](Report& report) { run_variants(options, report); });
    });
}

}  // namespace scenario
