#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>

#include "test/support/guest.h"
#include "test/support/perftest.h"

namespace hcasim::test {

using testing::HasSubstr;
using testing::Not;

inline Command words_of(const std::string& line) {
    std::istringstream words(line);
    Command command;
    for (std::string word; words >> word;) {
        command.push_back(word);
    }
    return command;
}

// Names a parameterised test after its command line.
inline std::string name_after_line(const testing::TestParamInfo<std::string>& info) {
    std::string name;
    for (const std::string& word : words_of(info.param)) {
        name += name.empty() ? "" : "_";
        std::copy_if(word.begin(), word.end(), std::back_inserter(name),
                     [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
    }
    return name;
}

inline PerftestRow perftest(const std::string& line, const Command& options = {}) {
    const Outcome outcome = run_hcasim(Command{"pair"} + options + Command{"--"} + words_of(line));
    EXPECT_EQ(outcome.status, 0) << outcome;
    return perftest_row(outcome.out);
}

inline Outcome run_shell(const std::string& script, const Command& options = {}) {
    return run_hcasim(Command{"run"} + options + Command{"--", "sh", "-c", script});
}

}  // namespace hcasim::test
