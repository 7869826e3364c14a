#include "tools/cli/arguments.h"

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <utility>

#include "model/config/text.h"
#include "model/config/units.h"

namespace hcasim::cli {
namespace {

namespace po = boost::program_options;

// Makes operands of all words from the first that is no option. A single word is left alone: it is an operand
// anyway, or Boost is asking whether an option's value is itself an option.
std::vector<po::option> take_command(Words& words) {
    std::vector<po::option> taken;
    if (words.size() > 1 && words.front().rfind('-', 0) != 0) {
        for (const std::string& word : std::exchange(words, {})) {
            // The position that Boost itself gives to the words after "--".
            taken.emplace_back("", Words{word}).position_key = INT_MAX;
        }
    }
    return taken;
}

// Boost would take the next word for the value, though it may be the command.
std::vector<po::option> take_bare_option(Words& words, const std::vector<Option>& options) {
    for (const Option& option : options) {
        if (option.may_be_bare() && words.front() == "--" + option.name) {
            words.erase(words.begin());
            return {po::option(option.name, {""})};
        }
    }
    return {};
}

std::vector<po::option> parse_words(const Words& words, const std::vector<Option>& options,
                                    Operands operands) {
    po::options_description description;
    description.add_options()("help,h", "");
    config::Names names = {"--help"};
    for (const Option& option : options) {
        if (option.value_name.empty()) {
            description.add_options()(option.name.c_str(), "");
        } else if (option.takes_two()) {
            description.add_options()(option.name.c_str(), po::value<Words>()->multitoken(), "");
        } else {
            description.add_options()(option.name.c_str(), po::value<std::string>(), "");
        }
        names.push_back("--" + option.name);
    }
    po::command_line_parser parser(words);
    // An abbreviation would stop working as soon as another option began the same way.
    parser.options(description)
        .style(po::command_line_style::unix_style & ~po::command_line_style::allow_guessing);
    parser.extra_style_parser([&](Words& rest) {
        const std::vector<po::option> bare = take_bare_option(rest, options);
        return bare.empty() && operands == Operands::end_the_options ? take_command(rest) : bare;
    });
    try {
        return parser.run().options;
    } catch (const po::unknown_option& error) {
        const std::string word = error.get_option_name();
        throw config::Error(config::unknown_name("option", word.substr(0, word.find('=')), names));
    } catch (const po::error& error) {
        throw config::Error(error.what());
    }
}

}  // namespace

Arguments::Arguments(const Words& command_line, const std::vector<Option>& options, Operands operands)
    : subcommand_(command_line.at(1)) {
    for (const Option& option : options) {
        options_[option.name] = option;
    }
    for (const po::option& parsed :
         parse_words({command_line.begin() + 2, command_line.end()}, options, operands)) {
        const std::string value = parsed.value.empty() ? "" : parsed.value.front();
        if (parsed.string_key.empty()) {
            operands_.push_back(value);
        } else if (parsed.original_tokens.size() > 1 && value.rfind("--", 0) == 0) {
            // Otherwise `--trace -- CMD` would write a file named "--".
            throw config::Error("the required argument for option '--" + parsed.string_key + "' is missing");
        } else if (const Option& option = options_[parsed.string_key]; option.takes_two()) {
            if (parsed.value.size() != 2) {
                throw config::Error(config::join(
                    {"--" + option.name, "takes two words,", option.value_name + ",", "but has",
                     std::to_string(parsed.value.size()) + "; a command with arguments needs quotes"},
                    " "));
            }
            Words& values = values_[option.name];
            values.insert(values.end(), parsed.value.begin(), parsed.value.end());
        } else {
            values_[parsed.string_key].push_back(value);
        }
    }
}

std::optional<std::string> Arguments::value(const std::string& option) const {
    return has(option) ? std::optional{values_.at(option).back()} : std::nullopt;
}

Words Arguments::values(const std::string& option) const {
    return has(option) ? values_.at(option) : Words{};
}

Words Arguments::restate(const Words& left_out) const {
    Words words = {"hcasim", subcommand_};
    for (const auto& [name, values] : values_) {
        if (std::find(left_out.begin(), left_out.end(), name) != left_out.end()) {
            continue;
        }
        const Option& option = options_.at(name);
        for (std::size_t index = 0; index < values.size(); ++index) {
            if (!option.takes_two() || index % 2 == 0) {
                words.push_back("--" + name);
            }
            if (!values[index].empty() && option.may_be_bare()) {
                words.back() += "=" + values[index];
            } else if (!values[index].empty()) {
                words.push_back(values[index]);
            }
        }
    }
    if (!operands_.empty()) {
        words.emplace_back("--");
        words.insert(words.end(), operands_.begin(), operands_.end());
    }
    return words;
}

int parse_bounded(const std::string& text, int lowest, int highest) {
    const std::int64_t number = config::parse_count(text);
    if (number < lowest || number > highest) {
        throw config::Error("'" + text + "' is out of the range " + std::to_string(lowest) + ".." +
                            std::to_string(highest));
    }
    return static_cast<int>(number);
}

}  // namespace hcasim::cli
