#include "tools/cli/fabric_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "model/config/text.h"
#include "model/config/units.h"
#include "tools/cli/fault_options.h"
#include "tools/cli/output_options.h"

namespace hcasim::cli {
namespace {

// The first choice is the default.
std::string chosen_word(const Arguments& arguments, const std::string& option, const config::Names& choices) {
    std::string word = arguments.value(option).value_or(choices.front());
    if (std::find(choices.begin(), choices.end(), word) == choices.end()) {
        throw config::Error("--" + option + ": " + config::unknown_name("choice", word, choices));
    }
    return word;
}

Time parse_run_duration(const std::string& text) {
    const Time duration = config::parse_duration(text);
    if (duration <= Time::zero()) {
        throw config::Error("'" + text + "' must be longer than zero");
    }
    return duration;
}

std::int64_t parse_date(const std::string& text) {
    // Earlier, the calendar could not be told from the uptime.
    constexpr int first_year = 1990;
    constexpr int last_year = 2200;
    if (text == "now") {
        return std::time(nullptr) + 1;
    }
    for (const char* format : {"%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S"}) {
        std::tm date{};
        if (const char* rest = strptime(text.c_str(), format, &date); rest == nullptr || *rest != '\0') {
            continue;
        }
        const int day = date.tm_mday;
        const int year = date.tm_year + 1900;
        if (year < first_year || year > last_year) {
            throw config::Error(
                fmt::format("the year must be from {} to {}, not {}", first_year, last_year, year));
        }
        if (const std::time_t seconds = timegm(&date); date.tm_mday == day) {
            return seconds;
        }
    }
    throw config::Error("'" + text + "' is no date: give now, 2030-05-17 or 2030-05-17T08:30:00");
}

}  // namespace

std::vector<Option> fabric_options() {
    std::vector<Option> options = {
        {"profile", "NAME|FILE",
         "the hardware to simulate (default " + std::string(config::default_profile) + ")"},
        {"set", "KEY=VALUE", "change one parameter; `hcasim profile` shows them all"},
        {"nodes", "N", "machines in the fabric (default 2)"},
        {"clock", "virtual|real", "the time that programs see (default virtual)"},
        {"date", "now|DATE",
         "where the calendar starts, as 2030-05-17 or 2030-05-17T08:30:00 in UTC (default 2036-01-01)"},
        {"driver", "hcasim|stock",
         "our provider (default), or the distribution's; an mlx5 always has the second"},
        {"for", "DURATION", "end successfully after this much simulated time"},
        {"expect-traffic", "[=SIZE]", "fail if nothing, or less than SIZE, goes through the adapter"},
        {"fault", "SPEC",
         "drop=RATE, drop-nth=N, delay=TIME, port-down=WHEN[,for=TIME], fatal=WHEN or jitter=TIME"},
        {"seed", "N|random", "decides where faults strike (default 1)"},
        {"strict", "", "fail after any mistake, and also watch for buffers that are reused too soon"},
        {"quiet", "", "print no diagnoses"},
        {"verbose", "", "tell why each call was refused, even if the program goes on"},
        {"time-limit", "DURATION", "fail after this much simulated time, and say what each thread is doing"},
        {"no-hang-check", "", "keep running even if no thread can ever go on"},
    };
    for (const Option& option : output_options()) {
        options.push_back(option);
    }
    return options;
}

config::Profile chosen_profile(const std::string& name, const Arguments& arguments) {
    config::Profile profile = config::load_profile(name);
    for (const std::string& assignment : arguments.values("set")) {
        reading("--set", [&] { profile.set(assignment); });
    }
    return profile;
}

host::RunPlan fabric_plan(const Arguments& arguments, int usual_nodes) {
    const std::string name = arguments.value("profile").value_or(std::string(config::default_profile));
    return fabric_plan(arguments, chosen_profile(name, arguments), usual_nodes);
}

host::RunPlan fabric_plan(const Arguments& arguments, const config::Profile& profile, int usual_nodes) {
    host::RunPlan plan;
    plan.parameters = profile.parameters();
    plan.real_clock = chosen_word(arguments, "clock", {"virtual", "real"}) == "real";
    plan.stock_driver = chosen_word(arguments, "driver", {"hcasim", "stock"}) == "stock";
    if (plan.parameters.device.family != "mlx4") {
        if (arguments.value("driver") == "hcasim" || plan.parameters.driver.path == "kernel") {
            throw config::Error(
                "hcasim's own driver, which driver.path=kernel needs too, is only for an mlx4");
        }
        plan.stock_driver = true;
    }
    if (plan.stock_driver && plan.parameters.driver.path == "kernel") {
        throw config::Error("--driver stock is libmlx4, which cannot post as driver.path=kernel asks");
    }
    if (const auto date = arguments.value("date")) {
        if (plan.real_clock) {
            throw config::Error("--date moves the simulated calendar, which --clock real does not use");
        }
        plan.calendar_start = reading("--date", [&] { return parse_date(*date); });
    }
    if (const auto size = arguments.value("expect-traffic")) {
        plan.expected_traffic =
            size->empty() ? 0 : reading("--expect-traffic", [&] { return config::parse_bytes(*size); });
    }
    plan.nodes = usual_nodes;
    if (const auto nodes = arguments.value("nodes")) {
        plan.nodes = reading("--nodes", [&] { return parse_bounded(*nodes, 1, host::max_nodes); });
    }
    plan.oversight.faults = fault_plan(arguments, plan.nodes);
    plan.oversight.repeating_command =
        repeating_command(arguments, plan.oversight.faults.seed, plan.calendar_start);
    plan.oversight.strict = arguments.has("strict");
    plan.oversight.quiet = arguments.has("quiet");
    plan.oversight.verbose = arguments.has("verbose");
    plan.oversight.looks_for_hangs = !arguments.has("no-hang-check");
    if (const auto limit = arguments.value("time-limit")) {
        plan.oversight.time_limit = reading("--time-limit", [&] { return parse_run_duration(*limit); });
    }
    if (const auto duration = arguments.value("for")) {
        plan.duration = reading("--for", [&] { return parse_run_duration(*duration); });
    }
    plan_outputs(plan, profile, arguments);
    return plan;
}

}  // namespace hcasim::cli
