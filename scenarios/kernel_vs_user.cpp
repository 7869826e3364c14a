// The same loop of 2-byte SENDs, posted as libmlx4 does and as the kernel's mlx4_ib does.
#include <array>
#include <map>

#include "kernel_consumer.h"
#include "meter.h"
#include "session.h"
#include "timing.h"

namespace scenario::kernel_vs_user {
namespace {

const Story story{
    "kernel-vs-user",
    "Why does the same loop of 2-byte SENDs take four times as long to post in the kernel?",
    "Evgenii Smirnov, linux-rdma list, 23 and 28 Oct 2014.",
    "both post costs, and the rate in user space; the kernel's lock and stamp, from the published profile; "
    "and the time that a doorbell takes to leave the core, which is chosen to suit the kernel's rate.",
    "what chaining, selective signalling and a second SGE do.",
    "the thread found no cause. Ours is that four fences take what the other steps leave of 213 ns, and that "
    "in a tight loop the first fence also waits for the previous doorbell. Another is that the time really "
    "is the caller's own.",
    {"doorbells", "blueflame_writes"}};

// The time spent in each step so far, under the name of its column.
std::map<std::string, double> step_times(const hcasimdv_ops* direct) {
    static const std::map<std::string, std::string> columns{{"lock", "lock_ns"},
                                                            {"unlock", "lock_ns"},
                                                            {"barrier", "barriers_ns"},
                                                            {"stamp", "stamp_ns"},
                                                            {"ring_doorbell", "doorbell_ns"},
                                                            {"await_doorbell", "drain_ns"}};
    std::map<std::string, double> times;
    hcasimdv_step step{};
    for (std::uint32_t index = 0; direct != nullptr && direct->query_step(index, &step) == 0; ++index) {
        const auto column = columns.find(step.name);
        times[column != columns.end() ? column->second : "build_ns"] +=
            static_cast<double>(step.picoseconds) / 1e3;
    }
    return times;
}

struct Way {
    const char* name;
    hcasimdv_path path;
    Batching batching{};
    int sges = 1;
};

constexpr Way ways[] = {
    {"user", HCASIMDV_PATH_USER},
    {"kernel", HCASIMDV_PATH_KERNEL},
    {"kernel-signal-all", HCASIMDV_PATH_KERNEL, {1, true}},
    {"kernel-chained", HCASIMDV_PATH_KERNEL, {16, false}},
    {"user-2-sges", HCASIMDV_PATH_USER, {}, 2},
    {"kernel-2-sges", HCASIMDV_PATH_KERNEL, {}, 2},
};

void measure(const Session& session, Variant& variant, const Way& way) {
    const Device device = session.open();
    const hcasimdv_ops* direct = choose_path(device, way.path);
    if (direct == nullptr && way.path == HCASIMDV_PATH_KERNEL) {
        variant.skipped = needs_kernel;
        return;
    }
    const int samples = session.scaled(25);
    const int messages = session.scaled(10000);
    const Buffer buffer(device, 2);
    QueueOptions options;
    options.sges = way.sges;
    Connection connection(device, options);
    session.connect_for_sends(connection, buffer, samples + messages);
    std::array<ibv_sge, 2> payload = {buffer.sge(0, 2 / way.sges), buffer.sge(1, 1)};
    ibv_send_wr send = connection.request(IBV_WR_SEND, payload.data(), way.sges, IBV_SEND_SIGNALED);
    variant.metrics.set("post_ns", time_alone(connection, samples, [&] { connection.post(send); }).post_ns);

    std::map<std::string, double> before = step_times(direct);
    Meter meter(device);
    variant.metrics.set("rate_mpps", stream(connection, send, messages, way.batching));
    meter.stop(variant, messages);
    for (const auto& [column, time] : step_times(direct)) {
        variant.metrics.set(column, (time - before[column]) / messages);
    }
}

void mark_inputs(Variant& variant, const Way& way) {
    const std::string prefix = way.path == HCASIMDV_PATH_KERNEL ? "driver.kernel_" : "driver.";
    for (const char* step : {"lock", "stamp"}) {
        variant.restates(step + std::string("_ns"), {prefix + step});
    }
    variant.restates("barriers_ns", {prefix + "barrier"});
    variant.restates("build_ns", {"driver.build_wqe"});
    variant.restates("doorbell_ns", {"driver.doorbell"});
    variant.restates("drain_ns", {prefix + "doorbell_drain"});
    if (way.sges == 1) {
        variant.restates("post_ns", {prefix + "barrier"});
    }
    if (variant.name == "user") {
        variant.restates("rate_mpps", {"hca.clock", "hca.process_wqe", "hca.process_segment"});
        variant.published.set("post_ns", 57);
        variant.published.set("rate_mpps", 9);
    } else if (variant.name == "kernel") {
        variant.restates("rate_mpps", {"driver.kernel_barrier", "driver.kernel_doorbell_drain"});
        variant.published.set("post_ns", 213);
        variant.published.set("rate_mpps", 3.5);
    }
}

std::string cause_in(const Variant& user, const Variant& kernel) {
    constexpr double telling_ns = 5;
    if (kernel["post_ns"] < user["post_ns"] + telling_ns && kernel["rate_mpps"] > 0.95 * user["rate_mpps"]) {
        return sentence("There is no gap here: a post takes {} ns in the kernel, and {} ns in user space.",
                        {kernel["post_ns"], user["post_ns"]});
    }
    std::multimap<double, std::string, std::greater<>> extras;
    for (const auto& [column, meaning] : {std::pair{"barriers_ns", "fences"},
                                          {"drain_ns", "waiting for the previous doorbell"},
                                          {"lock_ns", "turning interrupts off and on with the lock"},
                                          {"stamp_ns", "stamping"}}) {
        if (const double extra = kernel[column] - user[column]; extra >= telling_ns) {
            extras.emplace(extra, meaning);
        }
    }
    std::string list;
    for (const auto& [extra, meaning] : extras) {
        list += (list.empty() ? "For each post in a loop, the kernel spends " : ", ") + rounded(extra) +
                " ns more on " + meaning;
    }
    return list.empty()
               ? ""
               : list + ". " +
                     sentence("BlueFlame carries {}% of the posts in user space, and {}% in the kernel.",
                              {100 * user.per_request("blueflame_writes"),
                               100 * kernel.per_request("blueflame_writes")});
}

std::string prediction_in(const Report& report) {
    const double rate = report["kernel"]["rate_mpps"];
    return sentence(
               "In the kernel, chains of 16 give {} times the rate, and signalling every request gives {} "
               "times. ",
               {report["kernel-chained"]["rate_mpps"] / rate,
                report["kernel-signal-all"]["rate_mpps"] / rate}) +
           sentence(
               "A second SGE would tell the hypotheses apart on a card. It brings one more fence, so it "
               "makes a post {} ns longer if the fences are the cause. If the time is the caller's, it adds "
               "only the {} ns that it adds in user space.",
               {report["kernel-2-sges"]["post_ns"] - report["kernel"]["post_ns"],
                report["user-2-sges"]["post_ns"] - report["user"]["post_ns"]});
}

void run_variants(const Session& session, Report& report) {
    for (const Way& way : ways) {
        Variant& variant = report.add(way.name);
        measure(session, variant, way);
        mark_inputs(variant, way);
    }
    const Variant& kernel = report["kernel"];
    report.findings = {
        "post_ns is that of a lone post. The rate, and any steps, are those of posts back to back.",
        sentence("The largest line of the published profile is the caller, with 48.9% of the cycles. A "
                 "sampling profiler tends to blame a stall on a later instruction, and the doorbell is among "
                 "the last steps of a post. Here the doorbell and the wait for it take {}% of a message's "
                 "time, and could be blamed on the caller. We cannot account for the rest.",
                 {(kernel["doorbell_ns"] + kernel["drain_ns"]) * kernel["rate_mpps"] / 10})};
    report.cause = cause_in(report["user"], kernel);
    report.prediction = prediction_in(report);
}

}  // namespace
}  // namespace scenario::kernel_vs_user

int main(int argc, char** argv) {
    using namespace scenario::kernel_vs_user;
    return scenario::run_scenario(argc, argv, story, run_variants);
}
