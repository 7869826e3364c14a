#include "tools/common/jobs.h"

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <map>
#include <stdexcept>

namespace hcasim {
namespace {

TEST(Jobs, EachResultHasItsStatusAndBothStreams) {
    std::map<std::size_t, JobResult> results;
    EXPECT_EQ(run_jobs({{"/bin/sh", "-c", "echo out; echo error >&2; exit 3"},
                        {"/bin/sh", "-c", "kill -9 $$"},
                        {"/absent"}},
                       2, [&](std::size_t index, const JobResult& result) { results[index] = result; }),
              0);
    EXPECT_THAT(results[0], testing::FieldsAre(3, "out\n", "error\n"));
    EXPECT_EQ(results[1].status, 137);
    EXPECT_THAT(results[2], testing::FieldsAre(127, "", testing::HasSubstr("/absent: No such file")));
}

TEST(Jobs, NoneIsLeftBehindWhenAResultIsRefused) {
    const auto refuse = [](std::size_t /*index*/, const JobResult& /*result*/) {
        throw std::runtime_error("no");
    };
    EXPECT_THROW(run_jobs({{"/bin/sleep", "1000"}, {"/bin/true"}}, 2, refuse), std::runtime_error);
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
}

}  // namespace
}  // namespace hcasim
