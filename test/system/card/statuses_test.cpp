// No error completion goes untold, even if the model has reported no cause for it.
#include <gmock/gmock.h>

#include <vector>

#include "host/diagnoses/diagnoser.h"

namespace hcasim::test {
namespace {

using card::Syndrome;

constexpr RequestId some_send = request_id(3, WorkQueue::send, 0x48, 0);
constexpr RequestId some_receive = request_id(3, WorkQueue::receive, 0x49, 0);

std::vector<std::string> told_of(const std::vector<Incident>& incidents) {
    std::vector<std::string> told;
    host::Diagnoser diagnoser(
        host::Wording({}),
        [&](const host::Diagnosis& diagnosis, Time /*when*/) { told.push_back(diagnosis.what); }, false);
    for (const Incident& incident : incidents) {
        diagnoser.report(incident, {});
    }
    return told;
}

incident::RequestFailed failure_with(Syndrome syndrome) {
    return {some_send, card::Opcode::send, syndrome, false, {}};
}

TEST(Statuses, EachIsToldWithoutACause) {
    for (const auto& [syndrome, status] : {std::pair{Syndrome::local_length, 1},
                                           {Syndrome::local_qp_operation, 2},
                                           {Syndrome::local_protection, 4},
                                           {Syndrome::window_bind, 6},
                                           {Syndrome::bad_response, 7},
                                           {Syndrome::local_access, 8},
                                           {Syndrome::remote_invalid_request, 9},
                                           {Syndrome::remote_access, 10},
                                           {Syndrome::remote_operation, 11},
                                           {Syndrome::retry_exceeded, 12},
                                           {Syndrome::rnr_retry_exceeded, 13},
                                           {Syndrome::remote_aborted, 16}}) {
        const auto names_it =
            testing::ElementsAre(testing::HasSubstr("status " + std::to_string(status) + " ("));
        EXPECT_THAT(told_of({failure_with(syndrome)}), names_it);
        EXPECT_THAT(told_of({incident::ReceiveFailed{some_send, some_receive, syndrome}}), names_it);
    }
}

TEST(Statuses, ACauseExplainsOneFailureOnly) {
    const incident::ReceiveTooShort cause{some_send, some_receive};
    EXPECT_EQ(told_of({cause, failure_with(Syndrome::remote_invalid_request)}).size(), 1U);
    EXPECT_EQ(told_of({cause, failure_with(Syndrome::remote_invalid_request),
                       failure_with(Syndrome::retry_exceeded)})
                  .size(),
              2U);
}

}  // namespace
}  // namespace hcasim::test
