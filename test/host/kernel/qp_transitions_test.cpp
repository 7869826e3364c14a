#include "host/kernel/uverbs/qp_transitions.h"

#include <gtest/gtest.h>
#include <infiniband/verbs.h>

#include <array>
#include <random>
#include <string_view>

namespace hcasim::host {
namespace {

using model::QpState;
using model::Service;

TEST(QpTransitions, JoinOnlyTheStatesThatTheSpecificationJoins) {
    // Rows lead from, and columns to: RESET, INIT, RTR, RTS, SQD, SQE, ERR.
    constexpr std::array<std::string_view, 7> allowed{"xx.....", "xxx...x", "x..x..x", "x..xx.x",
                                                      "x..xx.x", "x..x..x", "x.....x"};
    for (const Service service : {Service::rc, Service::uc, Service::ud}) {
        for (std::size_t from = 0; from < 7; ++from) {
            for (std::size_t to = 0; to < 256; ++to) {
                ASSERT_EQ(transition_rule(service, QpState(from), QpState(to)).has_value(),
                          to < 7 && allowed[from][to] == 'x')
                    << from << " to " << to;
            }
        }
    }
}

TEST(QpTransitions, NeedWhatAConnectionNeeds) {
    const auto required = [](Service service, QpState from, QpState to) {
        return transition_rule(service, from, to).value_or(TransitionRule{}).required;
    };
    EXPECT_EQ(required(Service::ud, QpState::reset, QpState::init), 0x70U);
    EXPECT_EQ(required(Service::rc, QpState::reset, QpState::init), 0x38U);
    EXPECT_EQ(required(Service::ud, QpState::init, QpState::rtr), 0U);
    EXPECT_EQ(required(Service::uc, QpState::init, QpState::rtr), 0x101180U);
    EXPECT_EQ(required(Service::rc, QpState::init, QpState::rtr), 0x129180U);
    EXPECT_EQ(required(Service::uc, QpState::rtr, QpState::rts), 0x10000U);
    EXPECT_EQ(required(Service::rc, QpState::rtr, QpState::rts), 0x12e00U);
}

TEST(QpTransitions, RefuseAnyMissingOrSurplusAttribute) {
    std::mt19937 random(5);
    for (int round = 0; round < 20000; ++round) {
        const auto service = Service(random() % 3);
        const auto from = QpState(random() % 7);
        const auto to = QpState(random() % 7);
        const std::optional<TransitionRule> rule = transition_rule(service, from, to);
        if (!rule) {
            ASSERT_FALSE(is_valid_transition(service, from, to, IBV_QP_STATE));
            continue;
        }
        const std::uint32_t free_bits = rule->optional | IBV_QP_STATE;
        const std::uint32_t mask = rule->required | (random() & free_bits);
        const std::uint32_t flipped = 1U << random() % 21;
        ASSERT_TRUE(is_valid_transition(service, from, to, mask));
        ASSERT_EQ(is_valid_transition(service, from, to, mask ^ flipped), (flipped & free_bits) != 0);
    }
}

}  // namespace
}  // namespace hcasim::host
