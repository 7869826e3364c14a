// The words of a command line, sorted into options and operands. Mistakes throw config::Error.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hcasim/error.h"
#include "tools/common/words.h"

namespace hcasim::cli {

struct Option {
    std::string name;
    // Empty if the option takes no value. "A B" stands for two, and "[=A]" for one that may be left out.
    std::string value_name;
    std::string help;

    bool takes_two() const { return value_name.find(' ') != std::string::npos; }
    bool may_be_bare() const { return value_name.rfind("[=", 0) == 0; }
};

enum class Operands {
    anywhere,
    // The first operand ends the options, as what follows it belongs to another program.
    end_the_options,
};

class Arguments {
public:
    // `command_line` starts with the program and the subcommand. Every subcommand has --help.
    Arguments(const Words& command_line, const std::vector<Option>& options, Operands operands);

    bool has(const std::string& option) const { return values_.count(option) != 0; }
    // Of an option that is given twice, the last value counts.
    std::optional<std::string> value(const std::string& option) const;
    Words values(const std::string& option) const;
    const Words& operands() const { return operands_; }
    // A command line that means the same, but for the options `left_out`.
    Words restate(const Words& left_out) const;

private:
    std::string subcommand_;
    std::map<std::string, Option> options_;
    std::map<std::string, Words> values_;
    Words operands_;
};

// Returns read(), and puts `what` before its complaints.
template <typename Read>
auto reading(const std::string& what, const Read& read) {
    try {
        return read();
    } catch (const config::Error& error) {
        throw config::Error(what + ": " + error.what());
    }
}

// A whole number from `lowest` to `highest`.
int parse_bounded(const std::string& text, int lowest, int highest);

}  // namespace hcasim::cli
