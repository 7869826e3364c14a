// An opened adapter with what most tests need of it. Every object is destroyed, and must allow that.
#pragma once

#include <gtest/gtest.h>
#include <infiniband/verbs.h>

#include <cerrno>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <system_error>
#include <vector>

#include "test/kit/queue_pair.h"

namespace hcasim::test {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;  // simulated, as everything here is

struct Destroy {
    void operator()(ibv_context* context) const { EXPECT_EQ(ibv_close_device(context), 0); }
    void operator()(ibv_pd* pd) const { EXPECT_EQ(ibv_dealloc_pd(pd), 0); }
    void operator()(ibv_mr* mr) const { EXPECT_EQ(ibv_dereg_mr(mr), 0); }
    void operator()(ibv_mw* mw) const { EXPECT_EQ(ibv_dealloc_mw(mw), 0); }
    void operator()(ibv_ah* ah) const { EXPECT_EQ(ibv_destroy_ah(ah), 0); }
    void operator()(ibv_comp_channel* channel) const { EXPECT_EQ(ibv_destroy_comp_channel(channel), 0); }
    void operator()(ibv_cq* cq) const { EXPECT_EQ(ibv_destroy_cq(cq), 0); }
    void operator()(ibv_cq_ex* cq) const { EXPECT_EQ(ibv_destroy_cq(ibv_cq_ex_to_cq(cq)), 0); }
    void operator()(ibv_srq* srq) const { EXPECT_EQ(ibv_destroy_srq(srq), 0); }
    void operator()(ibv_qp* qp) const { EXPECT_EQ(ibv_destroy_qp(qp), 0); }
    void operator()(ibv_xrcd* xrcd) const { EXPECT_EQ(ibv_close_xrcd(xrcd), 0); }
};

template <typename Object>
using Owned = std::unique_ptr<Object, Destroy>;

// Throws, which fails the test, if the object was not created.
template <typename Object>
Owned<Object> own(Object* object) {
    if (object == nullptr) {
        throw std::system_error(errno, std::generic_category(), typeid(Object).name());
    }
    return Owned<Object>(object);
}

// The errno with which a creation failed, or 0 if it did not.
template <typename Object>
int refusal_of(Object* object) {
    const int error = errno;
    return Owned<Object>(object) ? 0 : error;
}

inline constexpr int full_access = kit::all_access | IBV_ACCESS_MW_BIND;

bool is_mlx5();
std::string device_name(int adapter);

class Host {
public:
    static constexpr std::uint32_t buffer_size = 1 << 16;

    // The buffers of two adapters differ in every byte.
    explicit Host(int adapter);

    std::uint64_t address(std::uint32_t offset = 0) const {
        return reinterpret_cast<std::uint64_t>(&buffer[offset]);
    }
    ibv_sge range(std::uint32_t offset = 0, std::uint32_t length = 64) const {
        return {address(offset), length, mr->lkey};
    }
    std::vector<std::uint8_t> bytes(std::uint32_t offset = 0, std::uint32_t length = 64) const {
        return {&buffer[offset], &buffer[offset] + length};
    }

    ibv_qp_init_attr_ex qp_shape(ibv_qp_type type = IBV_QPT_RC) const;
    Owned<ibv_qp> make_qp(ibv_qp_init_attr_ex shape) const;
    Owned<ibv_qp> make_qp(ibv_qp_type type = IBV_QPT_RC) const { return make_qp(qp_shape(type)); }
    Owned<ibv_cq> make_cq(int entries, ibv_comp_channel* channel = nullptr) const;
    Owned<ibv_srq> make_srq(std::uint32_t depth) const;
    Owned<ibv_mr> make_mr(int access, ibv_pd* domain = nullptr);
    ibv_ah_attr path_to_it() const;

    ibv_wc completion() const;
    // The next event, already acknowledged, if one comes within a millisecond.
    std::optional<ibv_async_event> event() const;
    // Its type, or -1.
    int event_type() const;
    // No completion and no event comes within a millisecond.
    bool stays_quiet() const;

    std::vector<std::uint8_t> buffer;
    Owned<ibv_context> context;
    Owned<ibv_pd> pd;
    Owned<ibv_cq> cq;
    Owned<ibv_mr> mr;
    std::uint16_t lid = 0;
    ibv_gid gid{};
};

std::optional<ibv_wc> completion_within(ibv_cq* cq, Clock::duration limit);
// Throws if there is none in a minute.
ibv_wc completion_on(ibv_cq* cq);

}  // namespace hcasim::test
