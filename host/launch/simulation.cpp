#include "host/launch/simulation.h"

#include <fmt/core.h>
#include <unistd.h>

#include "host/diagnoses/hang_watch.h"
#include "host/diagnoses/overseer.h"
#include "host/kernel/cm/network.h"
#include "host/kernel/process/newcomers.h"
#include "host/kernel/reach.h"
#include "host/launch/jobs.h"
#include "host/launch/progress.h"
#include "host/profiler/profiler.h"
#include "host/time/time_keeper.h"

namespace hcasim::host {
namespace {

constexpr int steps_in_slice = 32;

// The parts of a run, in the order in which they depend on each other.
class Simulation {
public:
    Simulation(const RunPlan& plan, const std::string& directory, const Inheritance& inheritance)
        : plan_(plan),
          site_{"", 0, directory, plan.nodes, plan.real_clock},
          listener_(claim_site(site_)),
          launcher_(plan, site_, inheritance),
          lobby_(plan.fabric_name.empty()
                     ? nullptr
                     : std::make_unique<Lobby>(plan.fabric_name, launcher_.invitation())),
          recorder_(plan.make_recorder ? plan.make_recorder() : nullptr),
          overseer_(plan.oversight),
          memories_(make_memories()),
          cluster_(plan.parameters, host_memories(), recorder_.get(), &overseer_, plan.oversight.faults),
          nodes_(make_nodes()),
          connections_(kernels()),
          reach_(kernels()),
          scheduler_(plan.parameters, cluster_, plan.nodes),
          futexes_(scheduler_, scheduler_.costs().wakeup()),
          processes_(scheduler_, futexes_, nodes_, caveats_, plan.real_clock),
          services_(plan.parameters, scheduler_, futexes_, processes_, nodes_, memories_, caveats_),
          reception_(std::move(listener_), processes_, scheduler_, bell_.descriptor()),
          keeper_(cluster_, batches_, scheduler_, processes_, services_, reception_, bell_, caveats_,
                  plan.real_clock),
          jobs_(plan, site_, launcher_, scheduler_, processes_) {
        processes_.on_exit = [this](const Process& process) {
            jobs_.note_exit(process);
            if (lobby_) {
                caveats_.tell();
            }
        };
        processes_.profiler = recorder_ ? &profiler_.emplace(*recorder_) : nullptr;
        processes_.calendar_start = plan.calendar_start;
        scheduler_.on_overtaking = [this](const Process& process) { caveats_.overtook(process); };
        // The stock driver lets a program look into its CQs without a poll.
        if (!plan.stock_driver) {
            scheduler_.silent_peers_of = [this](int node) { return reach_.silent_peers_of(node); };
        }
        overseer_.attach(cluster_, plan.parameters.host.adapters, memories_);
        for (const auto& node : nodes_) {
            node->apply(plan.oversight);
        }
        services_.on_listening = [this](int node, int port) { jobs_.note_listening(node, port); };
        connections_.on_listening = services_.on_listening;
    }

    int run() {
        int status = 0;
        try {
            status = overseer_.conclude(run_programs());
        } catch (const CannotRun& failure) {
            say(failure.what());
            status = failure.status;
        }
        if (profiler_) {
            profiler_->finish();
            recorder_->finish(cluster_.now());
        }
        return status;
    }

private:
    int run_programs() {
        jobs_.start();
        HangWatch hangs(plan_, cluster_, scheduler_, processes_, overseer_.diagnoser());
        bool is_stuck = false;
        const auto goes_on = [&] {
            return !jobs_.are_over() && Bell::stop_signal() == 0 && cluster_.now() < longest_run && !is_stuck;
        };
        while (goes_on()) {
            cluster_.drive([&] {
                for (int step = 0; step < steps_in_slice && goes_on(); ++step) {
                    keeper_.step();
                    is_stuck = hangs.must_stop();
                }
            });
            show_progress();
        }
        if (is_stuck) {
            hangs.report();
        }
        processes_.on_exit = [](const Process&) {};
        // A signal is the ordinary end of a fabric that stays.
        const bool ended_by_itself = jobs_.are_over() || (lobby_ && Bell::stop_signal() != 0);
        lobby_.reset();
        keeper_.dismiss_programs();
        hang_up_on_newcomers(processes_);
        jobs_.finish_output();
        if (const int signal = Bell::stop_signal(); signal != 0 && plan_.fabric_name.empty()) {
            say(fmt::format("stopped by {} at {} of simulated time", signal_name(signal),
                            describe(cluster_.now())));
            return 128 + signal;
        }
        if (is_stuck) {
            jobs_.conclude();
            return exit_stuck;
        }
        if (!ended_by_itself) {
            say("stopped after 50 days of simulated time, which is the most that a run can last");
            return exit_own_failure;
        }
        for (const Process* process : processes_.all()) {
            if (process->in_exec) {
                caveats_.escaped(*process);
            }
        }
        const int status = jobs_.conclude();
        caveats_.tell();
        return status == 0 ? judge_traffic() : status;
    }

    void show_progress() {
        if (!is_watched_ || !progress_.is_due(Progress::Clock::now())) {
            return;
        }
        if (const auto line = progress_.line(Progress::Clock::now(), cluster_.now(), traffic().sends)) {
            say(*line);
        }
    }

    PostedTraffic traffic() const {
        PostedTraffic total;
        for (const auto& node : nodes_) {
            total += node->kernel().posted_traffic();
        }
        return total;
    }

    int judge_traffic() const {
        const PostedTraffic posted = traffic();
        const std::optional<std::int64_t>& expected = plan_.expected_traffic;
        if (posted.sends == 0) {
            say(expected ? "nothing went through the adapter, though --expect-traffic says it should"
                         : "nothing went through the adapter");
        } else if (posted.bytes < static_cast<std::uint64_t>(expected.value_or(0))) {
            say(fmt::format("only {} bytes went through the adapter, though --expect-traffic asks for {}",
                            posted.bytes, *expected));
        } else {
            return 0;
        }
        return expected ? exit_own_failure : 0;
    }

    std::vector<std::unique_ptr<BusMemory>> make_memories() {
        const auto note_write = [this](const DmaWrite& write) {
            if (Process* process = processes_.find(write.space.pid())) {
                scheduler_.memory_written(*process, write);
            }
        };
        std::vector<std::unique_ptr<BusMemory>> memories(plan_.nodes);
        for (auto& memory : memories) {
            memory = std::make_unique<BusMemory>([this] { return cluster_.now(); }, note_write, &batches_);
        }
        return memories;
    }

    std::vector<model::HostMemory*> host_memories() const {
        std::vector<model::HostMemory*> memories;
        memories.reserve(memories_.size());
        for (const auto& memory : memories_) {
            memories.push_back(memory.get());
        }
        return memories;
    }

    Nodes make_nodes() {
        Nodes nodes;
        for (int index = 0; index < plan_.nodes; ++index) {
            nodes.push_back(std::make_unique<HostNode>(plan_.parameters, site_, cluster_, index,
                                                       *memories_[index], recorder_.get()));
        }
        return nodes;
    }

    std::vector<Kernel*> kernels() const {
        std::vector<Kernel*> kernels;
        for (const auto& node : nodes_) {
            kernels.push_back(&node->kernel());
        }
        return kernels;
    }

    const RunPlan& plan_;
    bool is_watched_ = isatty(STDERR_FILENO) != 0;
    Progress progress_{Progress::Clock::now()};
    RunSite site_;
    Bell bell_;
    UniqueFd listener_;
    Launcher launcher_;
    std::unique_ptr<Lobby>
        lobby_;  // before the recorder, which must not touch the files of a fabric that is up
    std::unique_ptr<Recorder> recorder_;
    std::optional<Profiler> profiler_;
    Caveats caveats_;
    Overseer overseer_;
    OpenBatches batches_;
    std::vector<std::unique_ptr<BusMemory>> memories_;
    model::Cluster cluster_;
    Nodes nodes_;
    cm::Network connections_;
    Reach reach_;
    ThreadScheduler scheduler_;
    Futexes futexes_;
    ProcessTable processes_;
    Services services_;
    Reception reception_;
    TimeKeeper keeper_;
    Jobs jobs_;
};

}  // namespace

int simulate(const RunPlan& plan, const std::string& directory, const Inheritance& inheritance) {
    // Never destroyed: the process is about to end, and a large fabric takes long to take apart.
    static Simulation* simulation = nullptr;
    simulation = new Simulation(plan, directory, inheritance);
    return simulation->run();
}

}  // namespace hcasim::host
