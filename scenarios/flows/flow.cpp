#include "flow.h"

#include <charconv>
#include <sstream>
#include <stdexcept>

namespace scenario {
namespace {

using NumberField = int Flow::*;
using WordField = std::string Flow::*;

struct NumberKey {
    const char* name;
    NumberField field;
    int least;
    int most;
};

struct WordKey {
    const char* name;
    WordField field;
    const char* choices;
};

constexpr int most_links = 4096;
constexpr int largest_message = 1 << 26;

constexpr NumberKey number_keys[] = {
    {"processes", &Flow::processes, 1, 64},
    {"hosts", &Flow::hosts, 1, 63},
    {"mesh", &Flow::mesh, 0, 1},
    {"qps", &Flow::qps, 1, most_links},
    {"bytes", &Flow::bytes, 1, largest_message},
    {"inline", &Flow::inlined, 0, 1},
    {"list", &Flow::list, 1, 1024},
    {"signal", &Flow::signal, 1, 4096},
    {"window", &Flow::window, 1, 4096},
    {"events", &Flow::events, 0, 1},
    {"beside", &Flow::beside, 0, 64},
    {"beside_bytes", &Flow::beside_bytes, 1, largest_message},
};

constexpr WordKey word_keys[] = {
    {"direction", &Flow::direction, "out|in"},
    {"transport", &Flow::transport, "rc|uc|ud"},
    {"verb", &Flow::verb, "write|read|send|atomic"},
    {"metric", &Flow::metric, "rate|latency|event_cost"},
};

void require(bool condition, const std::string& complaint) {
    if (!condition) {
        throw std::invalid_argument(complaint);
    }
}

void assign(Flow& flow, const NumberKey& key, const std::string& value) {
    int& number = flow.*key.field;
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
    require(error == std::errc{} && *end == '\0' && number >= key.least && number <= key.most,
            std::string(key.name) + ": '" + value + "' is not a number from " + std::to_string(key.least) +
                " to " + std::to_string(key.most));
}

void assign(Flow& flow, const WordKey& key, const std::string& value) {
    std::istringstream choices(key.choices);
    std::string& word = flow.*key.field;
    while (std::getline(choices, word, '|') && word != value) {
    }
    require(static_cast<bool>(choices),
            std::string(key.name) + ": '" + value + "' is not one of " + key.choices);
}

void assign(Flow& flow, const std::string& word) {
    std::string names;
    const auto try_keys = [&](const auto& keys) {
        for (const auto& key : keys) {
            const std::string start = std::string(key.name) + '=';
            if (word.compare(0, start.size(), start) == 0) {
                assign(flow, key, word.substr(start.size()));
                return true;
            }
            names += ' ' + start;
        }
        return false;
    };
    const bool is_known = try_keys(number_keys) || try_keys(word_keys);
    require(is_known, "'" + word + "' starts with none of" + names);
}

}  // namespace

Flow::Flow(const std::string& text) {
    std::istringstream words(text);
    for (std::string word; words >> word;) {
        assign(*this, word);
    }
    require((transport == "ud") == (verb == "send"), "verb=send and transport=ud go together");
    require(verb != "read" || (transport == "rc" && inlined == 0), "a READ needs transport=rc and inline=0");
    require(verb != "atomic" || (transport == "rc" && inlined == 0 && bytes == 8),
            "an atomic needs transport=rc, inline=0 and bytes=8");
    require(transport != "ud" || direction == "out",
            "a sender cannot tell how many datagrams were taken, so transport=ud needs direction=out");
    require(list + signal - 1 <= window, "window must be at least list + signal - 1");
    require(metric == "rate" || window == 1, "metric=" + metric + " needs window=1 and signal=1");
    require(hosts <= processes, "there are more hosts than processes");
    require(links() <= most_links, "a process may have at most " + std::to_string(most_links) + " QPs");
}

std::string Flow::text() const {
    const Flow usual;
    std::ostringstream words;
    const auto add_keys = [&](const auto& keys) {
        for (const auto& key : keys) {
            if (this->*key.field != usual.*key.field) {
                words << (words.tellp() > 0 ? " " : "") << key.name << '=' << this->*key.field;
            }
        }
    };
    add_keys(number_keys);
    add_keys(word_keys);
    return words.str();
}

}  // namespace scenario
