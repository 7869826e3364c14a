// One RDMA WRITE at a time, with its payload in the WQE or behind SGEs.
#include <stdexcept>

#include "hcasim/dv.h"
#include "meter.h"
#include "session.h"
#include "timing.h"

namespace scenario::inline_vs_gather {
namespace {

const Story story{
    "inline-vs-gather",
    "Is one DMA read saved by inline, and what does BlueFlame add?",
    "Or Gerlitz and Moshe Lazer, netdev list, 5 Oct 2014: BlueFlame took 290 to 320 ns off an inline write "
    "of up to 128 bytes.",
    "the cost of each step of a post, and the latencies of PCIe and the adapter's stages, which were fitted "
    "to perftest results.",
    "the BlueFlame gap, the counts, the cost of further SGEs, and the sizes at which inline stops paying.",
    "the adapter takes inline data out of a WQE more slowly than it gathers by DMA.",
    {"doorbells", "dma_reads"}};

constexpr std::uint32_t sizes[] = {2, 64, 128, 192, 448, 896};
// BlueFlame carries a WQE of up to 256 bytes, headers included.
constexpr std::uint32_t largest_for_blueflame = 192;
constexpr std::uint32_t size_for_many_sges = 128;
constexpr std::size_t sge_spacing = 1024;

enum class Method { blueflame, doorbell_inline, gather };

void measure(const Session& session, Variant& variant, Method method, std::uint32_t size, int sges = 1) {
    const Device device = session.open();
    const Buffer buffer(device, sges * sge_spacing);
    QueueOptions options;
    options.sges = sges;
    options.inline_bytes = method == Method::gather ? 0 : size;
    std::optional<Connection> connection;
    try {
        connection.emplace(device, options);
    } catch (const std::runtime_error& refusal) {
        variant.skipped = std::string("the device has no such QP (") + refusal.what() + ")";
        return;
    }
    if (connection->granted.max_inline_data < options.inline_bytes) {
        variant.skipped =
            "the QP takes " + std::to_string(connection->granted.max_inline_data) + " bytes inline";
        return;
    }
    session.connect(*connection, buffer);

    std::vector<ibv_sge> list(sges);
    for (int index = 0; index < sges; ++index) {
        list[index] = buffer.sge(index * sge_spacing, size / sges);
    }
    const unsigned flags = IBV_SEND_SIGNALED | (method == Method::gather ? 0 : IBV_SEND_INLINE);
    ibv_send_wr write = connection->request(IBV_WR_RDMA_WRITE, list.data(), sges, flags);
    ibv_send_wr trailer = connection->request(IBV_WR_RDMA_WRITE, nullptr, 0, 0);
    if (method == Method::doorbell_inline) {
        if (const hcasimdv_ops* direct = hcasimdv_query(device.context.get())) {
            check_verb(direct->allow_blueflame(device.context.get(), 0), "allow_blueflame");
        } else {
            // libmlx4 and libmlx5 keep BlueFlame for lone requests, so an empty one behind ours turns it off.
            write.next = &trailer;
        }
    }

    const auto post = [&] { connection->post(write); };
    time_alone(*connection, 2, post);  // fills the adapter's caches
    const int samples = session.scaled(25);
    Meter meter(device);
    const LoneTimes times = time_alone(*connection, samples, post);
    meter.stop(variant, samples);
    variant.metrics.set("bytes", size);
    variant.restates("bytes");
    variant.restates("post_ns", {"driver.build_wqe", "driver.copy_inline", "driver.doorbell"});
    variant.metrics.set("latency_ns", times.latency_ns);
    variant.metrics.set("post_ns", times.post_ns);
}

std::string name_of(const std::string& method, std::uint32_t size) {
    return method + "/" + std::to_string(size);
}

std::optional<double> difference(const Report& report, const std::string& metric, const std::string& left,
                                 const std::string& right) {
    const auto value_in = [&](const Variant* variant) {
        return variant != nullptr ? variant->metrics.find(metric) : std::nullopt;
    };
    const auto first = value_in(report.find(left));
    const auto second = value_in(report.find(right));
    return first && second ? std::optional(*first - *second) : std::nullopt;
}

std::string where_inline_loses(const Report& report, const std::string& metric) {
    for (const std::uint32_t size : sizes) {
        if (difference(report, metric, name_of("inline", size), name_of("gather-1", size)).value_or(0) > 0) {
            return "from " + std::to_string(size) + " bytes";
        }
    }
    return "at none of these sizes";
}

std::string cause_in(const Report& report) {
    constexpr double telling_ns = 50;
    const Variant& gathered = report["gather-1/2"];
    const Variant& inlined = report["inline/2"];
    const double of_payload = gathered["latency_ns"] - inlined["latency_ns"];
    const double of_wqe = inlined["over_blueflame_ns"];
    if (of_payload < telling_ns && of_wqe < telling_ns) {
        return sentence(
            "There is next to nothing to save here. Inline data gains {} ns, and BlueFlame {} ns.",
            {of_payload, of_wqe});
    }
    if (gathered.per_request("doorbells") < 0.5) {
        return sentence(
            "This driver sends a WQE with one SGE by BlueFlame too, so the adapter reads only the payload. "
            "Sparing that "
            "read gains {} ns. A doorbell would add the read of the WQE, which takes {} ns.",
            {gathered["over_blueflame_ns"], of_wqe});
    }
    return sentence(
               "A small WRITE with one SGE makes the adapter read host memory {} times, one read after the "
               "other. With inline data it reads {}, and with BlueFlame {}. ",
               {gathered.per_request("dma_reads"), inlined.per_request("dma_reads"),
                report["blueflame/2"].per_request("dma_reads")}) +
           sentence("Sparing the read of the payload gains {} ns, and sparing that of the WQE gains {} ns.",
                    {of_payload, of_wqe});
}

void run_variants(const Session& session, Report& report) {
    constexpr double published_gap_ns = 310;
    constexpr std::uint32_t largest_published = 128;
    for (const std::uint32_t size : sizes) {
        const std::string best = name_of("blueflame", size);
        if (size <= largest_for_blueflame) {
            measure(session, report.add(best), Method::blueflame, size);
        }
        const auto add = [&](const std::string& name, Method method, int sges) -> Variant& {
            Variant& variant = report.add(name_of(name, size));
            measure(session, variant, method, size, sges);
            variant.metrics.set("over_blueflame_ns", difference(report, "latency_ns", variant.name, best));
            return variant;
        };
        Variant& by_doorbell = add("inline", Method::doorbell_inline, 1);
        if (size <= largest_published) {
            by_doorbell.published.set("over_blueflame_ns", published_gap_ns);
        }
        for (int sges = 1; sges <= (size == size_for_many_sges ? 16 : 1); sges *= 2) {
            add("gather-" + std::to_string(sges), Method::gather, sges);
        }
    }
    report.findings = {
        "Latency runs from the post to the completion. `inline` rings the doorbell, and so does `gather-N`, "
        "with N SGEs, on an mlx4."};
    report.cause = cause_in(report);
    report.prediction =
        "Against one SGE, inline costs the core more " + where_inline_loses(report, "post_ns") +
        ", and takes longer " + where_inline_loses(report, "latency_ns") + ". " +
        sentence("Each further SGE adds {} ns.",
                 {(report["gather-16/128"]["latency_ns"] - report["gather-1/128"]["latency_ns"]) / 15});
}

}  // namespace
}  // namespace scenario::inline_vs_gather

int main(int argc, char** argv) {
    using namespace scenario::inline_vs_gather;
    return scenario::run_scenario(argc, argv, story, run_variants);
}
