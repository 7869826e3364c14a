// The same loop of 2-byte SENDs, posted as libmlx4 does and as the kernel's mlx4_ib does.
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
    "Not BlueFlame: neither path uses it for a SEND that is not inline, and both ring one doorbell a post. "
    "mlx4_ib turns interrupts off with its lock, and each of its four barriers is an sfence, where "
    "libmlx4's bind only the compiler. So the core limits the kernel's rate, and the adapter that of user "
    "space.",
    "both post costs; the kernel's lock and stamp, from the published profile; and a doorbell's drain time, "
    "which we set to the published time a message in user space.",
    "the rates. The kernel's is not a blind prediction: we added the drain after seeing that the post cost "
    "alone gives 4.7 million a second.",
    "the thread found no cause. Ours is that the fences take what the other steps leave of 213 ns, and that "
    "in a tight loop the first fence also waits for the previous doorbell to leave the core.",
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

void measure(const Session& session, Variant& variant, hcasimdv_path path) {
    const Device device = session.open();
    const hcasimdv_ops* direct = choose_path(device, path);
    if (direct == nullptr && path == HCASIMDV_PATH_KERNEL) {
        variant.skipped = needs_kernel;
        return;
    }
    const int samples = session.scaled(25);
    const int messages = session.scaled(10000);
    const Buffer buffer(device, 2);
    Connection connection(device);
    session.connect_for_sends(connection, buffer, samples + messages);
    ibv_sge payload = buffer.sge(0, 2);
    ibv_send_wr send = connection.request(IBV_WR_SEND, &payload, 1, IBV_SEND_SIGNALED);
    variant.metrics.set("post_ns", time_alone(connection, samples, [&] { connection.post(send); }).post_ns);

    std::map<std::string, double> before = step_times(direct);
    Meter meter(device);
    variant.metrics.set("rate_mpps", stream(connection, send, messages));
    meter.stop(variant, messages);
    for (const auto& [column, time] : step_times(direct)) {
        variant.metrics.set(column, (time - before[column]) / messages);
    }
}

void run_variants(const Session& session, Report& report) {
    Variant& user = report.add("user");
    user.published.set("post_ns", 57);
    user.published.set("rate_mpps", 9);
    measure(session, user, HCASIMDV_PATH_USER);

    Variant& kernel = report.add("kernel");
    kernel.published.set("post_ns", 213);
    kernel.published.set("rate_mpps", 3.5);
    measure(session, kernel, HCASIMDV_PATH_KERNEL);
    report.findings = {
        "post_ns is that of a lone post. The rate, and any steps, are those of posts back to back."};
}

}  // namespace
}  // namespace scenario::kernel_vs_user

int main(int argc, char** argv) {
    using namespace scenario::kernel_vs_user;
    return scenario::run_scenario(argc, argv, story, run_variants);
}
