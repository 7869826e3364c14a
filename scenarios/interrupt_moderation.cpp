// A storage initiator: four queues, each with 64 random 4 KB writes in flight, all driven by interrupts.
#include <poll.h>

#include <array>
#include <cstring>
#include <deque>
#include <future>
#include <random>

#include "kernel_consumer.h"
#include "meter.h"
#include "session.h"

namespace scenario::interrupt_moderation {
namespace {

const Story story{"interrupt-moderation",
                  "Why did one core for each adapter saturate at 450K random 4 KB IOPS, and what helps?",
                  "Chris Worley, ofw list, 12 Oct 2010, on SRP with 4 drives of depth 64 and 2 adapters. The "
                  "thread is about the driver of Windows, and our costs are those of Linux.",
                  "the work to finish an I/O and submit the next, which is fitted to the published 450K; the "
                  "cost of an interrupt, which is fitted to a published latency.",
                  "the interrupts for each I/O, and so what moderation, draining and further vectors gain.",
                  "the initiator finished each I/O, and submitted the next, on the core that took its "
                  "interrupt. One RDMA WRITE stands for SRP's command, data and response.",
                  {"interrupts"}};

constexpr std::size_t queue_count = 4;
constexpr int depth = 64;
constexpr std::uint32_t block_bytes = 4096;
// The SCSI and block layers' work for one I/O. Fitted, so that the first variant gives the published rate.
constexpr std::uint64_t finish_io_ns = 2320;
constexpr ibv_moderate_cq moderation{16, 100};  // completions, microseconds

// The queues of one completion vector, and the thread that serves them.
class Vector {
public:
    Vector(const Device& device, const Buffer& buffer, int number, bool drains)
        : device_(device),
          buffer_(buffer),
          number_(number),
          drains_(drains),
          channel_(make_channel(device)) {}

    Connection& add_queue() {
        QueueOptions options;
        options.sends = depth;
        options.channel = channel_.get();
        options.completion_vector = number_;
        return queues_.emplace_back(device_, options);
    }

    // As in the kernel, an interrupt only takes completions, and comes before the work of finishing them.
    // Returns the sum of the I/Os' latencies.
    double serve(int ios_a_queue) {
        for (Connection& queue : queues_) {
            arm(queue);
            for (int slot = 0; slot < std::min(depth, ios_a_queue); ++slot) {
                submit(queue);
            }
        }
        const int total = ios_a_queue * static_cast<int>(queues_.size());
        double latencies = 0;
        for (int finished = 0; finished < total; ++finished) {
            if (drains_) {
                drain();
            }
            while (!drains_ && (backlog_.empty() || has_event())) {
                handle_event(*channel_, [this](Connection& queue) { take_completions(queue); });
            }
            const Io io = backlog_.front();
            backlog_.pop_front();
            hcasimdv_compute(finish_io_ns);
            latencies += static_cast<double>(now_ns() - io.submitted);
            if (submitted_ < total) {
                submit(*io.queue);
            }
        }
        return latencies;
    }

private:
    struct Io {
        Connection* queue;
        std::int64_t submitted;
    };

    void submit(const Connection& queue) {
        const std::size_t block = random_() % (Session::target_bytes / block_bytes);
        ibv_sge data = buffer_.sge(submitted_++ % depth * block_bytes, block_bytes);
        ibv_send_wr write =
            queue.request(IBV_WR_RDMA_WRITE, &data, 1, IBV_SEND_SIGNALED, block * block_bytes);
        write.wr_id = now_ns();
        queue.post(write);
    }

    // Takes completions by polling for as long as there are any, and arms the CQs only once they are empty.
    void drain() {
        for (bool is_armed = false; backlog_.empty(); is_armed = !is_armed) {
            for (Connection& queue : queues_) {
                take_completions(queue);
            }
            if (backlog_.empty() && is_armed) {
                take_event(*channel_);
            } else if (backlog_.empty()) {
                std::for_each(queues_.begin(), queues_.end(), arm);
            }
        }
    }

    bool has_event() const {
        pollfd channel{channel_->fd, POLLIN, 0};
        return poll(&channel, 1, 0) > 0;
    }

    void take_completions(Connection& queue) {
        std::array<ibv_wc, depth> completions;
        const int found = queue.poll(completions.data(), depth);
        for (int index = 0; index < found; ++index) {
            backlog_.push_back({&queue, static_cast<std::int64_t>(completions[index].wr_id)});
        }
    }

    const Device& device_;
    const Buffer& buffer_;
    int number_;
    bool drains_;
    Owned<ibv_comp_channel> channel_;
    std::deque<Connection> queues_;
    std::deque<Io> backlog_;
    std::minstd_rand random_;
    int submitted_ = 0;
};

struct Adapter {
    explicit Adapter(Device opened) : device(std::move(opened)), buffer(device, depth * block_bytes) {}

    Device device;
    Buffer buffer;
    std::deque<Vector> vectors;
};

struct Tuning {
    const char* name;
    bool moderated;
    bool spread;
    bool drains = false;
};

// Returns what the device lacks, if anything.
std::string add_queue(const Session& session, Adapter& adapter, std::size_t number, const Tuning& tuning) {
    if (tuning.spread || adapter.vectors.empty()) {
        const auto vector = static_cast<int>(adapter.vectors.size());
        if (vector >= adapter.device.context->num_comp_vectors) {
            return "the device has too few completion vectors";
        }
        adapter.vectors.emplace_back(adapter.device, adapter.buffer, vector, tuning.drains);
    }
    Connection& queue = adapter.vectors.back().add_queue();
    ibv_modify_cq_attr change{IBV_CQ_ATTR_MODERATE, moderation};
    if (const int error = tuning.moderated ? ibv_modify_cq(queue.cq.get(), &change) : 0) {
        return std::string("ibv_modify_cq: ") + std::strerror(error);
    }
    session.connect(queue, adapter.buffer, number);
    return "";
}

void run_load(const Session& session, std::deque<Adapter>& adapters, Variant& variant) {
    const int ios_a_queue = session.scaled(1500);
    const int ios = ios_a_queue * static_cast<int>(queue_count);
    Meter meter(adapters.front().device);
    std::vector<std::future<double>> handlers;
    for (Adapter& adapter : adapters) {
        for (Vector& vector : adapter.vectors) {
            handlers.push_back(std::async(std::launch::async, &Vector::serve, &vector, ios_a_queue));
        }
    }
    double latencies = 0;
    for (std::future<double>& handler : handlers) {
        latencies += handler.get();
    }
    meter.stop(variant, ios);

    const double seconds = meter.elapsed_ns() / 1e9;
    variant.metrics.set("iops", ios / seconds);
    variant.metrics.set("latency_us", latencies / ios / 1e3);
    if (const auto interrupts = variant.counts.find("interrupts")) {
        variant.metrics.set("interrupts_per_s", *interrupts / seconds);
    }
    for (std::size_t core = 0; core < std::min(meter.core_loads().size(), queue_count); ++core) {
        variant.metrics.set("load_" + std::to_string(core + 1), meter.core_loads()[core]);
    }
}

std::string cause_in(const Report& report) {
    const Variant& plain = report["unmoderated"];
    const double gain = report["moderated"]["iops"] / plain["iops"];
    const std::string load = sentence("The busiest core is {}% busy, and takes {} interrupts for each I/O. ",
                                      {100 * plain["load_1"], plain.per_request("interrupts")});
    if (gain < 1.1) {
        return load +
               sentence(
                   "But they are not the cause here: without most of them, the rate is {} times as high.",
                   {gain});
    }
    return load + sentence(
                      "They take {}% of its time, as moderation shows. All of an adapter's CQs share one "
                      "vector, and so that core.",
                      {100 * (1 - 1 / gain)});
}

std::string prediction_in(const Report& report) {
    const auto gain = [&](const char* name) { return report[name]["iops"] / report["unmoderated"]["iops"]; };
    return sentence(
               "A handler that drains its CQs before it arms them gives {} times the rate, and needs no "
               "moderation in the adapter. ",
               {gain("draining")}) +
           sentence("A vector for each queue gives {} times the rate, on more cores.", {gain("spread")});
}

void run_variants(const Session& session, Report& report) {
    const std::size_t adapter_count = std::min<std::size_t>(session.adapters(), 2);
    bool in_kernel = false;
    for (const Tuning& tuning : {Tuning{"unmoderated", false, false}, Tuning{"moderated", true, false},
                                 Tuning{"spread", false, true}, Tuning{"moderated-spread", true, true},
                                 Tuning{"draining", false, false, true}}) {
        Variant& variant = report.add(tuning.name);
        std::deque<Adapter> adapters;
        for (std::size_t number = 0; number < adapter_count; ++number) {
            const Adapter& adapter = adapters.emplace_back(session.open(number));
            in_kernel = choose_path(adapter.device, HCASIMDV_PATH_KERNEL) != nullptr;
        }
        for (std::size_t queue = 0; queue < queue_count && variant.skipped.empty(); ++queue) {
            const std::size_t number = queue % adapter_count;
            variant.skipped = add_queue(session, adapters[number], number, tuning);
        }
        if (variant.skipped.empty()) {
            run_load(session, adapters, variant);
        }
    }
    report.findings = {"Adapters: " + std::to_string(adapter_count) + ". Moderation is " +
                       std::to_string(moderation.cq_count) + " completions or " +
                       std::to_string(moderation.cq_period) +
                       " us. load_N is the busy share of the Nth busiest core."};
    report.cause = cause_in(report);
    report.prediction = prediction_in(report);
    for (const char* metric : {"iops", "latency_us"}) {
        report.variants.front().restates(metric, {"device.interrupt_entry", "device.interrupt_event"});
    }
    if (adapter_count == 2) {
        report.variants.front().published.set("iops", 450'000);
    }
    if (!in_kernel) {
        report.findings.emplace_back(ran_in_user_space);
    }
}

}  // namespace
}  // namespace scenario::interrupt_moderation

int main(int argc, char** argv) {
    using namespace scenario::interrupt_moderation;
    return scenario::run_scenario(argc, argv, story, run_variants);
}
