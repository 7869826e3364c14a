// One thread of an NFS server sends 4 KB replies, whose pages may be released only once they have been sent.
#include <semaphore.h>

#include <array>
#include <numeric>
#include <thread>

#include "kernel_consumer.h"
#include "meter.h"
#include "session.h"
#include "timing.h"

namespace scenario::send_completions {
namespace {

const Story story{
    "send-completions",
    "Should an NFS server's thread wait for its send completion, or should the handler release the pages?",
    "Chuck Lever, linux-nfs list, 6 Jun 2023: releasing the pages in the handler took two thirds off the "
    "time of a completion, and 7% off the CPU time of the three functions involved. The question about "
    "polling lazily is Tom Talpey's, in his reply of 9 Jun 2023.",
    "the time to build a reply, to release its pages, to take an interrupt and to wake a thread. They are "
    "chosen to match the published ratio, which is therefore no prediction.",
    "the wake-ups, the interrupts and the throughput.",
    "the published saving is the cost of waking the waiter.",
    {"wakeups", "interrupts"}};

// Both are assumed.
constexpr std::uint64_t build_reply_ns = 4000;
constexpr std::uint64_t release_pages_ns = 400;
constexpr int depth = 32;

enum class Policy { wait, release_in_handler, poll_lazily };

class Semaphore {
public:
    explicit Semaphore(unsigned value) { sem_init(&semaphore_, 0, value); }
    Semaphore(const Semaphore&) = delete;
    Semaphore& operator=(const Semaphore&) = delete;
    ~Semaphore() { sem_destroy(&semaphore_); }

    void give() { sem_post(&semaphore_); }
    void take() {
        while (sem_wait(&semaphore_) != 0) {
        }
    }

private:
    sem_t semaphore_{};
};

class Server {
public:
    Server(const Connection& connection, const Buffer& buffer, Policy policy, int replies)
        : connection_(connection), buffer_(buffer), policy_(policy), replies_(replies) {}

    // The server's own thread.
    void send_replies() {
        ibv_sge pages = buffer_.sge(0, Session::largest_send);
        ibv_send_wr reply = connection_.request(IBV_WR_SEND, &pages, 1, IBV_SEND_SIGNALED);
        for (int sent = 0; sent < replies_; ++sent) {
            hcasimdv_compute(build_reply_ns);
            if (policy_ == Policy::poll_lazily) {
                do {
                    take_completions();
                } while (sent - completed_ == depth);
            } else if (policy_ == Policy::release_in_handler) {
                free_slots_.take();
            }
            connection_.post(reply);
            if (policy_ == Policy::wait) {
                sent_.take();
                hcasimdv_compute(release_pages_ns);
            }
        }
        while (policy_ == Policy::poll_lazily && completed_ < replies_) {
            take_completions();
        }
    }

    void handle_events(ibv_comp_channel& channel) {
        while (completed_ < replies_) {
            handle_event(channel, [this](Connection& /*only*/) { take_completions(); });
        }
    }

    // From the start of the poll that found a completion to the end of its callback.
    double completion_ns() const { return completing_ns_ / completed_; }

private:
    void take_completions() {
        std::array<ibv_wc, depth> completions;
        const std::int64_t began = now_ns();
        const int found = connection_.poll(completions.data(), depth);
        for (int index = 0; index < found; ++index) {
            complete_one();
        }
        if (found > 0) {
            completing_ns_ += static_cast<double>(now_ns() - began) - clock_overhead_ns_;
            completed_ += found;
        }
    }

    void complete_one() {
        if (policy_ == Policy::wait) {
            sent_.give();
            return;
        }
        hcasimdv_compute(release_pages_ns);
        if (policy_ == Policy::release_in_handler) {
            free_slots_.give();
        }
    }

    const Connection& connection_;
    const Buffer& buffer_;
    const Policy policy_;
    const int replies_;
    const double clock_overhead_ns_ = clock_overhead_ns();
    Semaphore sent_{0};
    Semaphore free_slots_{depth};
    int completed_ = 0;
    double completing_ns_ = 0;
};

// Returns whether it ran as kernel code.
bool measure(const Session& session, Variant& variant, Policy policy) {
    const Device device = session.open();
    const bool in_kernel = choose_path(device, HCASIMDV_PATH_KERNEL) != nullptr;
    const Buffer buffer(device, Session::largest_send);
    const Owned<ibv_comp_channel> channel = make_channel(device);
    QueueOptions options;
    options.sends = depth;
    options.channel = channel.get();
    Connection connection(device, options);
    const int replies = session.scaled(1000);
    session.connect_for_sends(connection, buffer, replies);

    Server server(connection, buffer, policy, replies);
    Meter meter(device);
    if (policy == Policy::poll_lazily) {
        server.send_replies();
    } else {
        // A failed completion then throws in this thread, which ends the program instead of stranding the
        // other.
        arm(connection);
        std::thread thread(&Server::send_replies, &server);
        server.handle_events(*channel);
        thread.join();
    }
    meter.stop(variant, replies);

    variant.metrics.set("replies_per_s", replies * 1e9 / meter.elapsed_ns());
    if (const std::vector<double>& loads = meter.core_loads(); !loads.empty()) {
        variant.metrics.set("cpu_ns_per_reply",
                            std::accumulate(loads.begin(), loads.end(), 0.0) * meter.elapsed_ns() / replies);
    }
    variant.metrics.set("completion_ns", server.completion_ns());
    variant.restates("completion_ns", {"os.waking", "driver.poll_entry"});
    return in_kernel;
}

std::string cause_in(const Variant& waiting, const Variant& handler) {
    const std::string idling =
        sentence(" A thread that waits is also idle until it is woken, so it sends {}% as many replies.",
                 {100 * waiting["replies_per_s"] / handler["replies_per_s"]});
    const double saved = waiting["completion_ns"] - handler["completion_ns"];
    if (saved <= 0) {
        return sentence(
                   "Waking is not a cost here: the handler takes {} ns longer to release the pages than to "
                   "wake the thread.",
                   {-saved}) +
               idling;
    }
    return sentence(
               "Waiting takes {} wake-ups for each reply. Waking the thread takes the handler {} ns longer "
               "than releasing the pages does.",
               {waiting.per_request("wakeups"), saved}) +
           idling;
}

void run_variants(const Session& session, Report& report) {
    Variant& waiting = report.add("wait");
    if (!measure(session, waiting, Policy::wait)) {
        report.findings.emplace_back(ran_in_user_space);
    }
    for (const auto& [name, policy] : {std::pair{"release-in-handler", Policy::release_in_handler},
                                       {"poll-lazily", Policy::poll_lazily}}) {
        Variant& variant = report.add(name);
        measure(session, variant, policy);
        variant.metrics.set("completion_vs_wait", variant["completion_ns"] / waiting["completion_ns"]);
        variant.restates("completion_vs_wait", {"os.waking"});
        variant.metrics.set("cpu_vs_wait", variant["cpu_ns_per_reply"] / waiting["cpu_ns_per_reply"]);
        if (policy == Policy::release_in_handler) {
            variant.restates("cpu_vs_wait", {"os.waking"});
            variant.published.set("completion_vs_wait", 1.0 / 3);
            variant.published.set("cpu_vs_wait", 0.93);
        }
    }
    report.cause = cause_in(waiting, report["release-in-handler"]);
    const Variant& lazy = report["poll-lazily"];
    report.prediction = sentence(
        "A thread that polls lazily, before its next reply, takes {} interrupts for each, and {}% of the CPU "
        "time of one that waits. It sends {} times as many replies as with the handler, and holds the pages "
        "until there is a next one.",
        {lazy.per_request("interrupts"), 100 * lazy["cpu_vs_wait"],
         lazy["replies_per_s"] / report["release-in-handler"]["replies_per_s"]});
    report.findings.emplace_back(
        "completion_ns is the poll and the callback. cpu_ns_per_reply is that of all cores, with interrupts. "
        "The published CPU time covers only three functions, and ours has an assumed 4 us for building the "
        "reply, so the two ratios agree in direction and need not in size.");
}

}  // namespace
}  // namespace scenario::send_completions

int main(int argc, char** argv) {
    using namespace scenario::send_completions;
    return scenario::run_scenario(argc, argv, story, run_variants);
}
