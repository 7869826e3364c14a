#pragma once

#include <rapidjson/document.h>

#include "test/system/programs/common.h"

namespace hcasim::test {

using Json = rapidjson::Document;

inline Json parse_json(const std::string& text) {
    Json json;
    if (json.Parse<rapidjson::kParseValidateEncodingFlag>(text.c_str()).HasParseError()) {
        throw std::runtime_error("not JSON: " + text);
    }
    return json;
}

// Waiting and service in one stage of a request's path; in all if `stage` is empty.
inline std::int64_t time_in(const rapidjson::Value& request, const std::string& stage = "") {
    std::int64_t total = 0;
    for (const auto& step : request["path"].GetArray()) {
        if (stage.empty() || stage == step["stage"].GetString()) {
            total += step["waiting_ps"].GetInt64() + step["service_ps"].GetInt64();
        }
    }
    return total;
}

// Runs everything in a directory of its own.
class Outputs : public testing::Test {
protected:
    RunOptions here() const {
        RunOptions options;
        options.directory = directory_.path();
        options.environment = {"HOME=" + directory_.path()};
        return options;
    }

    // Returns what it printed; throws unless it succeeded.
    std::string program(const Command& command) const {
        const Outcome outcome = run_program(command, here());
        if (outcome.status != 0) {
            throw std::runtime_error(testing::PrintToString(outcome));
        }
        return outcome.out;
    }
    std::string hcasim(const std::string& line) const { return program(hcasim_command(words_of(line))); }
    Outcome attempt(const std::string& line) const { return run_hcasim(words_of(line), here()); }
#ifdef EXPLAIN_GUEST
    std::string guest(const std::string& options, const std::string& name) const {
        return program(hcasim_command(words_of("run " + options) + Command{"--", EXPLAIN_GUEST, name}));
    }
#endif
    Json stats_of(const std::string& options, const std::string& command) const {
        hcasim("pair --stats stats.json " + options + " -- " + command);
        return parse_json(directory_.read("stats.json"));
    }

    TemporaryDirectory directory_;
};

}  // namespace hcasim::test
