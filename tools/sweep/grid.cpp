#include "tools/sweep/grid.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <set>

#include "hcasim/error.h"
#include "hcasim/profile.h"

namespace hcasim::sweep {
namespace {

constexpr std::size_t most_runs = 100'000;
constexpr const char* letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

struct RangeBound {
    std::int64_t number = 0;
    std::string unit;
};

std::optional<RangeBound> read_quantity(const std::string& text) {
    RangeBound quantity;
    const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), quantity.number);
    quantity.unit = rest;
    const bool is_valid = error == std::errc{} && quantity.number >= 0 &&
                          quantity.unit.find_first_not_of(letters) == std::string::npos;
    return is_valid ? std::optional{quantity} : std::nullopt;
}

void append_range(Words& values, const std::string& text) {
    const std::size_t dots = text.find("..");
    const std::size_t mark = std::min(text.find_first_of("+x", dots), text.size());
    const bool multiplies = mark < text.size() && text[mark] == 'x';
    const auto first = read_quantity(text.substr(0, dots));
    const auto last = read_quantity(text.substr(dots + 2, mark - dots - 2));
    const auto step = read_quantity(mark < text.size() ? text.substr(mark + 1) : "1");
    if (!first || !last || !step || first->unit != last->unit ||
        (!step->unit.empty() && (multiplies || step->unit != first->unit))) {
        throw config::Error(
            "'" + text +
            "' is no range: use whole numbers of one unit, as in 1..8, 0ns..400ns+100ns or 2..4096x2");
    }
    if (first->number > last->number || step->number < (multiplies ? 2 : 1) ||
        (multiplies && first->number == 0)) {
        throw config::Error("the range '" + text + "' never reaches its end");
    }
    for (std::int64_t number = first->number; number <= last->number && values.size() <= most_runs;) {
        values.push_back(std::to_string(number) + first->unit);
        if (multiplies ? __builtin_mul_overflow(number, step->number, &number)
                       : __builtin_add_overflow(number, step->number, &number)) {
            break;
        }
    }
}

Words split_at_bare_commas(const std::string& text) {
    Words items(1);
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text.compare(at, 2, "\\,") == 0) {
            items.back() += text[++at];
        } else if (text[at] == ',') {
            items.emplace_back();
        } else {
            items.back() += text[at];
        }
    }
    return items;
}

// In one pass, so that a value which looks like a placeholder stays as it is.
std::string fill_in(const std::string& word, const std::vector<Axis>& axes, const Words& values) {
    std::string filled;
    for (std::size_t at = 0; at < word.size();) {
        const auto axis = std::find_if(axes.begin(), axes.end(), [&](const Axis& each) {
            return word.compare(at, each.name.size() + 2, "{" + each.name + "}") == 0;
        });
        filled += axis == axes.end() ? word.substr(at, 1) : values[axis - axes.begin()];
        at += axis == axes.end() ? 1 : axis->name.size() + 2;
    }
    return filled;
}

void check_use(const Axis& axis, const Words& arguments) {
    const auto any_word = [&](const auto& holds) {
        return std::any_of(arguments.begin(), arguments.end(), holds);
    };
    const auto sets_it = [&](const std::string& word) {
        return word.rfind(axis.name + "=", 0) == 0 || word.rfind("--set=" + axis.name + "=", 0) == 0;
    };
    const auto holds_it = [&](const std::string& word) {
        return word.find("{" + axis.name + "}") != std::string::npos;
    };
    if (axis.is_parameter() && any_word(sets_it)) {
        throw config::Error(axis.name + " is both varied and --set");
    }
    if (!axis.is_parameter() && !any_word(holds_it)) {
        throw config::Error("nothing would vary with '" + axis.name + "': put {" + axis.name +
                            "} into the command");
    }
}

}  // namespace

Axis parse_axis(const std::string& text) {
    const std::size_t equals = text.find('=');
    Axis axis{text.substr(0, equals), {}};
    if (equals == std::string::npos || equals + 1 == text.size() || axis.name.empty() ||
        axis.name.find_first_not_of(std::string(letters) + "0123456789_.-") != std::string::npos) {
        throw config::Error("'" + text +
                            "' is not NAME=VALUES, as in size=2..4096x2 or hca.blueflame=true,false");
    }
    for (const std::string& item : split_at_bare_commas(text.substr(equals + 1))) {
        if (item.find("..") != std::string::npos && item[0] >= '0' && item[0] <= '9') {
            append_range(axis.values, item);
        } else {
            axis.values.push_back(item);
        }
    }
    if (std::set<std::string>(axis.values.begin(), axis.values.end()).size() != axis.values.size()) {
        throw config::Error(axis.name + " has a value twice");
    }
    if (axis.is_parameter()) {
        config::Profile profile = config::load_profile(config::default_profile);
        for (const std::string& value : axis.values) {
            profile.set(axis.name + "=" + value);
        }
    }
    return axis;
}

std::vector<Run> expand(const std::vector<Axis>& axes, const Words& arguments) {
    std::size_t count = 1;
    std::set<std::string> names = {"status"};
    for (const Axis& axis : axes) {
        if (!names.insert(axis.name).second) {
            throw config::Error("there is a column named '" + axis.name + "' already");
        }
        check_use(axis, arguments);
        count *= axis.values.size();
        if (count > most_runs) {
            throw config::Error("the grid has more than " + std::to_string(most_runs) + " runs");
        }
    }
    std::vector<Run> runs(count);
    for (std::size_t index = 0; index < count; ++index) {
        Run& run = runs[index];
        run.arguments = {arguments.front()};
        std::size_t stride = count;
        for (const Axis& axis : axes) {
            stride /= axis.values.size();
            run.values.push_back(axis.values[index / stride % axis.values.size()]);
            if (axis.is_parameter()) {
                run.arguments.insert(run.arguments.end(), {"--set", axis.name + "=" + run.values.back()});
            }
        }
        for (auto word = arguments.begin() + 1; word != arguments.end(); ++word) {
            // A lone placeholder with no value is no argument, which lets a switch be varied.
            if (std::string filled = fill_in(*word, axes, run.values); !filled.empty() || word->empty()) {
                run.arguments.push_back(std::move(filled));
            }
        }
    }
    return runs;
}

}  // namespace hcasim::sweep
