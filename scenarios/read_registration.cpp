// An NFS server pulls a chunk from its client into pages that are not contiguous.
#include <algorithm>

#include "kernel_consumer.h"
#include "meter.h"
#include "session.h"
#include "timing.h"

namespace scenario::read_registration {
namespace {

const Story story{
    "read-registration",
    "Should an NFS server read a chunk with the local DMA lkey in several READs, or fast-register it and use "
    "one?",
    "An argument of Chuck Lever, Tom Talpey and Jason Gunthorpe, linux-rdma list, 10 Nov 2015. We have no "
    "published figures for it.",
    "the cost of each step of a post in the kernel, and the limit of 512 bytes on a READ's WQE.",
    "the counts, and where the methods cross.",
    "a fence for each SGE costs what it does in kernel-vs-user; and the adapter takes as long over a fast "
    "registration as over any WQE, apart from fetching its page list. Real cards may well take longer.",
    {"doorbells", "dma_reads"}};

constexpr std::uint32_t page_bytes = HCASIMDV_PAGE_SIZE;
constexpr int chunk_pages[] = {1, 4, 8, 16, 32, 64, 256};
constexpr int most_pages = 256;

enum class Method { separate, chained, fast_register };

// A QP, and every second page of a buffer.
class Reader {
public:
    explicit Reader(const Session& session)
        : device(session.open()),
          direct(choose_path(device, HCASIMDV_PATH_KERNEL)),
          max_sge_rd(std::min(device.limits.max_sge_rd, device.limits.max_sge)),
          buffer_(device, 2 * most_pages * page_bytes),
          connection_(device, queue_options()) {
        session.connect(connection_, buffer_);
        if (direct != nullptr) {
            check_verb(direct->dma_map(device.context.get(), buffer_.data(), buffer_.size(), &mapping_),
                       "dma_map");
            region_.reset(direct->alloc_fast_mr(device.pd.get(), most_pages));
            check(region_ != nullptr, "alloc_fast_mr");
            key_ = region_->lkey;
        }
        for (std::size_t offset = 0; offset < buffer_.size(); offset += 2 * page_bytes) {
            bus_pages_.push_back(mapping_.bus_address + offset);
            sges_.push_back(direct != nullptr ? ibv_sge{bus_pages_.back(), page_bytes, direct->local_dma_lkey}
                                              : buffer_.sge(offset, page_bytes));
        }
    }
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader() {
        if (direct != nullptr) {
            direct->dma_unmap(device.context.get(), &mapping_);
        }
    }

    const Connection& connection() const { return connection_; }

    // Only the last request is signalled.
    void post_reads(int pages, int sges_a_read, bool chained) {
        reads_.clear();
        for (int first = 0; first < pages; first += sges_a_read) {
            const int count = std::min(sges_a_read, pages - first);
            const unsigned flags = first + count == pages ? IBV_SEND_SIGNALED : 0;
            reads_.push_back(
                connection_.request(IBV_WR_RDMA_READ, &sges_[first], count, flags, first * page_bytes));
            if (!chained) {
                connection_.post(reads_.back());
            }
        }
        if (chained) {
            for (std::size_t index = 1; index < reads_.size(); ++index) {
                reads_[index - 1].next = &reads_[index];
            }
            connection_.post(reads_.front());
        }
    }

    void post_registered_read(int pages) {
        key_ = ibv_inc_rkey(key_);
        ibv_sge chunk{bus_pages_.front(), pages * page_bytes, key_};
        ibv_send_wr invalidate =
            connection_.request(IBV_WR_LOCAL_INV, nullptr, 0, IBV_SEND_SIGNALED | IBV_SEND_FENCE);
        invalidate.invalidate_rkey = key_;
        ibv_send_wr read = connection_.request(IBV_WR_RDMA_READ, &chunk, 1, 0);
        read.next = &invalidate;
        hcasimdv_fast_reg_wr registration{connection_.request(HCASIMDV_WR_FAST_REG, nullptr, 0, 0),
                                          region_.get(),
                                          key_,
                                          IBV_ACCESS_LOCAL_WRITE,
                                          chunk.addr,
                                          chunk.length,
                                          bus_pages_.data(),
                                          static_cast<std::uint32_t>(pages)};
        registration.wr.next = &read;
        connection_.post(registration.wr);
    }

    const Device device;
    const hcasimdv_ops* const direct;
    const int max_sge_rd;

private:
    QueueOptions queue_options() const {
        QueueOptions options;
        options.sends = most_pages / max_sge_rd + 3;
        options.sges = std::min(max_sge_rd + 1, device.limits.max_sge);
        return options;
    }

    Buffer buffer_;
    Owned<ibv_mr> region_{nullptr, ibv_dereg_mr};
    Connection connection_;
    hcasimdv_dma_mapping mapping_{};
    std::uint32_t key_ = 0;
    std::vector<std::uint64_t> bus_pages_;
    std::vector<ibv_sge> sges_;
    std::vector<ibv_send_wr> reads_;
};

void measure(const Session& session, Reader& reader, Variant& variant, Method method, int pages) {
    if (method == Method::fast_register && reader.direct == nullptr) {
        variant.skipped = needs_kernel;
        return;
    }
    const auto post = [&] {
        if (method == Method::fast_register) {
            reader.post_registered_read(pages);
        } else {
            reader.post_reads(pages, reader.max_sge_rd, method == Method::chained);
        }
    };
    time_alone(reader.connection(), 1, post);  // fills the adapter's caches
    const int samples = session.scaled(5);
    Meter meter(reader.device);
    const LoneTimes times = time_alone(reader.connection(), samples, post);
    meter.stop(variant, samples);
    variant.metrics.set("pages", pages);
    variant.metrics.set("latency_ns", times.latency_ns);
    variant.metrics.set("post_ns", times.post_ns);
    variant.restates("pages");
    variant.restates("post_ns", {"driver.kernel_barrier", "driver.build_segment", "driver.map_page"});
}

// max_sge allows it, so the post may succeed. It breaks the QP, and therefore comes last.
void read_with_too_many_sges(Reader& reader, Report& report) {
    Variant& variant = report.add("too-many-sges");
    const int sges = reader.max_sge_rd + 1;
    if (sges > reader.device.limits.max_sge) {
        variant.skipped = "a READ may have as many SGEs as any request";
        return;
    }
    ibv_wc completion{};
    reader.post_reads(sges, sges, false);
    while (ibv_poll_cq(reader.connection().cq.get(), 1, &completion) == 0) {
    }
    variant.metrics.set("pages", sges);
    variant.restates("pages");
    variant.counts.set("requests", 1);
    variant.counts.set("local_length_errors", completion.status == IBV_WC_LOC_LEN_ERR ? 1 : 0);
    report.findings.push_back(
        "A READ of " + std::to_string(sges) + " SGEs, one more than max_sge_rd, " +
        "was posted without complaint. Its completion said: " + ibv_wc_status_str(completion.status) + ".");
}

std::string name_of(const std::string& method, int pages) {
    return method + "/" + std::to_string(pages);
}

std::string where_registration_wins(const Report& report, const std::string& metric) {
    const auto value_of = [&](const char* method, int pages) {
        return report.find(name_of(method, pages))->metrics.find(metric);
    };
    for (const int pages : chunk_pages) {
        if (value_of("fast-register", pages) <
            std::min(value_of("separate", pages), value_of("chained", pages))) {
            return "from " + std::to_string(pages) + " pages";
        }
    }
    return "at none of these sizes";
}

std::string cause_in(const Report& report) {
    const auto for_each_page = [&](const char* method) {
        return (report[name_of(method, most_pages)]["post_ns"] - report[name_of(method, 1)]["post_ns"]) /
               (most_pages - 1);
    };
    const double as_sge = for_each_page("chained");
    const double registered = for_each_page("fast-register");
    return sentence(as_sge > registered ? "With the local DMA lkey, each page is an SGE, which costs the "
                                          "core {} ns. In a fast registration it costs only {} ns. "
                                        : "SGEs are cheap here: a page costs the core {} ns as one, and {} "
                                          "ns in a fast registration. ",
                    {as_sge, registered}) +
           sentence(
               "A registration also needs two more WQEs and a read of its page list, which make a READ of "
               "one page {} ns longer.",
               {report["fast-register/1"]["latency_ns"] - report["chained/1"]["latency_ns"]});
}

void run_variants(const Session& session, Report& report) {
    Reader reader(session);
    for (const int pages : chunk_pages) {
        for (const auto& [name, method] : {std::pair{"separate", Method::separate},
                                           {"chained", Method::chained},
                                           {"fast-register", Method::fast_register}}) {
            measure(session, reader, report.add(name_of(name, pages)), method, pages);
        }
    }
    if (reader.direct == nullptr) {
        report.findings.emplace_back(
            "This ran in user space, with an ordinary region in the place of the local DMA lkey.");
    } else {
        report.cause = cause_in(report);
        report.prediction = "Fast registration, with its invalidation, costs the core least " +
                            where_registration_wins(report, "post_ns") + ", and ends soonest " +
                            where_registration_wins(report, "latency_ns") + ".";
    }
    read_with_too_many_sges(reader, report);
}

}  // namespace
}  // namespace scenario::read_registration

int main(int argc, char** argv) {
    using namespace scenario::read_registration;
    return scenario::run_scenario(argc, argv, story, run_variants);
}
