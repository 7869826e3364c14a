// What a program can do to the device file without any provider. test/provider has the well-formed commands.
#include <gtest/gtest.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx4-abi.h>

#include <cstring>
#include <random>

#include "hcasim/mlx4/doorbell.h"
#include "host/protocol/register_pages.h"
#include "test/host/kernel/rig.h"

namespace hcasim::host {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::uint32_t>;

class DeviceFileTest : public testing::Test {
protected:
    void SetUp() override { ASSERT_GT(call(IB_USER_VERBS_CMD_GET_CONTEXT, {answer_low, answer_high}), 0); }

    std::int64_t write(const Words& words) {
        const CallResult result = file->write(caller, test::user_address(words.data()), words.size() * 4);
        cost = result.cost;
        return result.value();
    }

    std::int64_t call(std::uint32_t command, Words body, std::uint32_t out_words = 64) {
        body.insert(body.begin(), {command, static_cast<std::uint32_t>(body.size() + 2) | out_words << 16});
        return write(body);
    }

    std::uint32_t first_answer() const { return *reinterpret_cast<const std::uint32_t*>(answer.data()); }
    static std::uint32_t low(const test::Pages& pages) { return static_cast<std::uint32_t>(pages.address()); }
    static std::uint32_t high(const test::Pages& pages) { return pages.address() >> 32; }

    Words pd_request() const { return {answer_low, answer_high}; }
    Words mr_request(std::uint32_t length) const {
        return {answer_low, answer_high, low(rings), high(rings), length, 0, 0, 0, 0, IBV_ACCESS_LOCAL_WRITE};
    }
    Words cq_request() const {
        return {answer_low, answer_high, 0,          0,           15,           0,
                UINT32_MAX, 0,           low(rings), high(rings), low(records), high(records)};
    }
    // An RC QP in PD 0, on the CQ with handle 1.
    Words qp_request() const {
        return {answer_low,
                answer_high,
                0,
                0,
                0,
                1,
                1,
                0,
                1,
                1,
                1,
                1,
                0,
                IBV_QPT_RC << 8,
                low(rings),
                high(rings),
                low(records),
                high(records),
                0x0606,
                0};
    }
    void create_a_qp() {
        ASSERT_GT(call(IB_USER_VERBS_CMD_ALLOC_PD, pd_request()), 0);
        ASSERT_GT(call(IB_USER_VERBS_CMD_CREATE_CQ, cq_request()), 0);
        ASSERT_GT(call(IB_USER_VERBS_CMD_CREATE_QP, qp_request()), 0);
    }

    static config::Parameters one_vector() {
        config::Parameters parameters = test::Rig::two_adapters();
        parameters.device.completion_vectors = 1;
        return parameters;
    }

    test::Rig rig{one_vector()};
    test::Pages answer{page_bytes};
    test::Pages rings{1 << 20};
    test::Pages records{page_bytes};
    std::uint32_t answer_low = low(answer);
    std::uint32_t answer_high = high(answer);
    Caller caller{test::own_address_space(), 0, [](int) { return nullptr; }};
    std::shared_ptr<File> file = rig.kernel.open("uverbs0");
    Time cost{};
};

TEST_F(DeviceFileTest, RefusesMalformedCommandsAsLinuxDoes) {
    EXPECT_EQ(write({IB_USER_VERBS_CMD_ALLOC_PD}), -EINVAL);
    EXPECT_EQ(write({IB_USER_VERBS_CMD_ALLOC_PD, 9, answer_low, answer_high}), -EINVAL);
    EXPECT_EQ(call(IB_USER_VERBS_CMD_ALLOC_PD, {answer_low}), -ENOSPC);
    EXPECT_EQ(call(IB_USER_VERBS_CMD_ALLOC_PD, pd_request(), 1), -ENOSPC);
    EXPECT_EQ(call(IB_USER_VERBS_CMD_ALLOC_PD, {8, 0}), -EFAULT);
    EXPECT_EQ(call(IB_USER_VERBS_CMD_POST_SEND, {}), -EOPNOTSUPP);
    EXPECT_EQ(call(IB_USER_VERBS_CMD_GET_CONTEXT, pd_request()), -EINVAL);
    EXPECT_EQ(file->write(caller, 8, 16).value(), -EFAULT);
    EXPECT_EQ(call(IB_USER_VERBS_CMD_DEALLOC_PD, {0}), -ENOENT) << "a refused command leaves nothing";
    EXPECT_EQ(rig.kernel.open("uverbs2"), nullptr);
}

TEST_F(DeviceFileTest, HandlesAreDenseAndHaveAType) {
    create_a_qp();
    EXPECT_EQ(first_answer(), 2U);
    EXPECT_EQ(call(IB_USER_VERBS_CMD_DEREG_MR, {2}), -EINVAL);
    EXPECT_EQ(call(IB_USER_VERBS_CMD_DEALLOC_PD, {0}), -EBUSY);
    EXPECT_GT(call(IB_USER_VERBS_CMD_DESTROY_QP, {answer_low, answer_high, 2, 0}), 0);
    EXPECT_GT(call(IB_USER_VERBS_CMD_ALLOC_PD, pd_request()), 0);
    EXPECT_EQ(first_answer(), 2U);
}

TEST_F(DeviceFileTest, RegistrationCostsMoreForMorePages) {
    call(IB_USER_VERBS_CMD_ALLOC_PD, pd_request());
    ASSERT_GT(call(IB_USER_VERBS_CMD_REG_MR, mr_request(10 * page_bytes)), 0);
    const config::DeviceParameters& device = rig.parameters.device;
    EXPECT_EQ(cost, device.uverbs_command + device.firmware_command + 10 * device.pin_page);
}

TEST_F(DeviceFileTest, MapsOnlyTheUarAndBlueFlamePages) {
    EXPECT_EQ(file->map(mlx4::uar_page_offset, page_bytes).value(), 0);
    EXPECT_EQ(file->map(mlx4::blueflame_page_offset, page_bytes).value(),
              static_cast<int>(protocol::PageRole::blueflame));
    EXPECT_EQ(file->map(2 * page_bytes, page_bytes).value(), -EINVAL);
    EXPECT_EQ(file->map(0, 2 * page_bytes).value(), -EINVAL);
}

TEST_F(DeviceFileTest, RunsOutOfPdsAtTheCardsLimitAndGetsThemBackOnClose) {
    for (int pass = 0; pass < 2; ++pass) {
        int made = 0;
        while (call(IB_USER_VERBS_CMD_ALLOC_PD, pd_request()) > 0) {
            ++made;
        }
        EXPECT_EQ(made, 32764);
        EXPECT_EQ(call(IB_USER_VERBS_CMD_ALLOC_PD, pd_request()), -ENOMEM);
        file = rig.kernel.open("uverbs0");
        SetUp();
    }
}

TEST_F(DeviceFileTest, SurvivesDamagedCommandsAndEventsAndLeaksNothing) {
    create_a_qp();
    Words modify(28);
    modify[16] = 2;
    modify[17] = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    modify[24] = IBV_QPS_INIT;
    modify[26] = 1;
    const std::vector<std::pair<std::uint32_t, Words>> commands{
        {IB_USER_VERBS_CMD_REG_MR, mr_request(100)},
        {IB_USER_VERBS_CMD_CREATE_CQ, cq_request()},
        {IB_USER_VERBS_CMD_CREATE_QP, qp_request()},
        {IB_USER_VERBS_CMD_MODIFY_QP, modify},
        {IB_USER_VERBS_CMD_RESIZE_CQ, {answer_low, answer_high, 1, 7, low(rings), high(rings)}},
        {IB_USER_VERBS_CMD_CREATE_SRQ,
         {answer_low, answer_high, 0, 0, 0, 4, 1, 0, low(rings), high(rings), low(records), high(records)}},
        {IB_USER_VERBS_CMD_DESTROY_QP, {answer_low, answer_high, 3, 0}}};

    std::mt19937 random(6);
    const auto any_number = [&] {
        return static_cast<std::uint32_t>(random() % 4 != 0 ? random() % 8 : random());
    };
    int accepted = 0;
    for (int round = 0; round < 5000; ++round) {
        auto [command, body] = commands[random() % commands.size()];
        // The kernel stores where it is told to, so a stray address could land in the test's own memory.
        std::uint32_t& word = body[random() % body.size()];
        if (word != answer_low && word != low(rings)) {
            word = any_number();
        }
        accepted += call(command, body) > 0 ? 1 : 0;

        const std::array<std::uint32_t, 16> bytes{any_number(), any_number() << 8, any_number()};
        const Time when = rig.cluster.now() + Time(static_cast<std::int32_t>(any_number()));
        const std::array<std::uint32_t, 4> values{0x14, 0x20, mlx4::blueflame_page_offset, any_number()};
        const DriverEvent event{DriverEvent::Kind(random() % 7),
                                static_cast<std::uint16_t>(4U << random() % 5),
                                0,
                                any_number(),
                                values[random() % 4],
                                when,
                                when};
        file->replay(event, reinterpret_cast<const std::uint8_t*>(bytes.data()), {});
        rig.run_for(1us);
    }
    EXPECT_GT(accepted, 500);
    file.reset();
    rig.run_for(10ms);
    EXPECT_EQ(rig.memory.pin_count(), 3U) << "the EQs stay: two for asynchronous events, one for completions";
}

}  // namespace
}  // namespace hcasim::host
