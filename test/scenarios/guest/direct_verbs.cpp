// Cases for <hcasim/dv.h>. Those that say so need --set driver.path=kernel.
#include <sched.h>
#include <sys/resource.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "hcasim/dv.h"
#include "test/kit/endpoint.h"

extern "C" void compute_in_c(std::uint64_t nanoseconds);

namespace guest {
namespace {

constexpr std::uint32_t page = HCASIMDV_PAGE_SIZE;
constexpr std::uint64_t region_iova = 0x100000 + 100;

// The near end's buffer is on the bus, and it has a fast region of two pages.
struct KernelLoopback : Loopback {
    KernelLoopback() : direct(*hcasimdv_query(near.context)) {
        REQUIRE(direct.dma_map(near.context, near.buffer, Endpoint::buffer_size, &mapping) == 0);
        region = direct.alloc_fast_mr(near.pd, 2);
        REQUIRE(region != nullptr);
        pages = {mapping.bus_address + 5 * page, mapping.bus_address + 2 * page};
        for (std::size_t index = 0; index < Endpoint::buffer_size; ++index) {
            far.buffer[index] = static_cast<std::uint8_t>(index % 251 + 1);
        }
    }

    hcasimdv_fast_reg_wr registration() const {
        hcasimdv_fast_reg_wr request{
            {},           region, ibv_inc_rkey(region->lkey), IBV_ACCESS_LOCAL_WRITE, region_iova, page,
            pages.data(), 2};
        request.wr.opcode = HCASIMDV_WR_FAST_REG;
        return request;
    }

    int post(ibv_send_wr& request) const {
        ibv_send_wr* refused = nullptr;
        request.send_flags |= IBV_SEND_SIGNALED;
        return ibv_post_send(near.qp, &request, &refused);
    }

    ibv_wc run(ibv_send_wr& request) const {
        REQUIRE(post(request) == 0);
        return near.await();
    }

    ibv_wc_status read_into(ibv_sge place) const {
        ibv_send_wr request{};
        request.opcode = IBV_WR_RDMA_READ;
        request.sg_list = &place;
        request.num_sge = 1;
        request.wr.rdma = {near.peer.buffer, near.peer.rkey};
        return run(request).status;
    }

    const hcasimdv_ops& direct;
    hcasimdv_dma_mapping mapping{};
    ibv_mr* region = nullptr;
    std::array<std::uint64_t, 2> pages{};
};

long voluntary_switches() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

}  // namespace

// Kernel path.
GUEST_CASE(fast_registration) {
    const KernelLoopback link;
    hcasimdv_fast_reg_wr registration = link.registration();
    const ibv_wc registered = link.run(registration.wr);
    REQUIRE(registered.status == IBV_WC_SUCCESS && registered.opcode == HCASIMDV_WC_FAST_REG);
    REQUIRE(link.read_into({region_iova, page, registration.key}) == IBV_WC_SUCCESS);
    REQUIRE(std::memcmp(link.near.buffer + 5 * page + 100, link.far.buffer, page - 100) == 0);
    REQUIRE(std::memcmp(link.near.buffer + 2 * page, link.far.buffer + page - 100, 100) == 0);
    REQUIRE(link.near.buffer[2 * page + 100] == 0 && link.near.buffer[6 * page] == 0);

    ibv_send_wr invalidate{};
    invalidate.opcode = IBV_WR_LOCAL_INV;
    invalidate.invalidate_rkey = registration.key;
    REQUIRE(link.run(invalidate).status == IBV_WC_SUCCESS);
    report("after_invalidation", link.read_into({region_iova, page, registration.key}));
    REQUIRE(ibv_dereg_mr(link.region) == 0);
}

// Kernel path.
GUEST_CASE(wrong_registrations) {
    const KernelLoopback link;
    report("too_large_a_region", link.direct.alloc_fast_mr(link.near.pd, 512) == nullptr ? errno : 0);
    hcasimdv_fast_reg_wr request = link.registration();
    request.page_count = 3;
    report("too_many_pages", link.post(request.wr));
    request = link.registration();
    request.length = 2 * page;
    report("too_few_pages", link.post(request.wr));
    request = link.registration();
    request.mr = link.near.mr;
    report("ordinary_region", link.post(request.wr));
    request = link.registration();
    REQUIRE(link.run(request.wr).status == IBV_WC_SUCCESS);
    report("twice", link.run(request.wr).status);
    REQUIRE(ibv_dereg_mr(link.region) == 0);
}

// Kernel path.
GUEST_CASE(local_dma_lkey) {
    const KernelLoopback link;
    const ibv_sge place{link.mapping.bus_address + 8, 16, link.direct.local_dma_lkey};
    REQUIRE(link.read_into(place) == IBV_WC_SUCCESS);
    REQUIRE(std::memcmp(link.near.buffer + 8, link.far.buffer, 16) == 0);
    REQUIRE(ibv_dereg_mr(link.region) == 0);
    REQUIRE(link.direct.dma_unmap(link.near.context, &link.mapping) == 0);
    report("unmapped_twice", link.direct.dma_unmap(link.near.context, &link.mapping));
}

GUEST_CASE(privileges_in_user_space) {
    const Loopback link;
    const hcasimdv_ops& direct = *hcasimdv_query(link.near.context);
    hcasimdv_dma_mapping mapping{};
    report("dma_map", direct.dma_map(link.near.context, link.near.buffer, page, &mapping));
    report("alloc_fast_mr", direct.alloc_fast_mr(link.near.pd, 1) == nullptr ? errno : 0);
    link.near.mr->lkey = direct.local_dma_lkey;
    link.near.post(IBV_WR_RDMA_WRITE);
    report("local_dma_lkey", link.near.await().status);
}

GUEST_CASE(event) {
    EndpointOptions options;
    options.has_channel = true;
    const Loopback link(options);
    ibv_qp_attr attributes{};
    ibv_qp_init_attr initial{};
    REQUIRE(ibv_query_qp(link.near.qp, &attributes, IBV_QP_CAP, &initial) == 0);
    report("max_inline", attributes.cap.max_inline_data);

    REQUIRE(ibv_req_notify_cq(link.near.cq, 0) == 0);
    link.near.post(IBV_WR_RDMA_WRITE);
    const long switches = voluntary_switches();
    const std::int64_t began = now_ns();
    ibv_cq* cq = nullptr;
    void* context = nullptr;
    REQUIRE(ibv_get_cq_event(link.near.channel, &cq, &context) == 0);
    report("waited_ns", now_ns() - began);
    report("wakeups", voluntary_switches() - switches);
    report("core", sched_getcpu());
    ibv_ack_cq_events(cq, 1);
}

GUEST_CASE(compute) {
    const std::int64_t began = now_ns();
    compute_in_c(std::stoull(argument));
    report("elapsed_ns", now_ns() - began);
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    report("cpu_us", usage.ru_utime.tv_sec * 1'000'000 + usage.ru_utime.tv_usec);
}

}  // namespace guest
