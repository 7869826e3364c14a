#include "tools/calibrate/perftest_banner.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <optional>

#include "hcasim/error.h"
#include "model/config/text.h"
#include "tools/calibrate/measurement.h"

namespace hcasim::calibrate {
namespace {

struct NumericSetting {
    std::string_view label;
    std::string_view option;
    int lowest;
    int highest;
};

constexpr std::array<NumericSetting, 8> numeric_settings = {{
    {"number of qps", "-q", 1, 16384},
    {"tx depth", "-t", 1, 15000},
    {"post list", "-l", 1, 15000},
    {"cq moderation", "-Q", 1, 1024},
    {"mtu", "-m", 256, 4096},
    {"max inline data", "-I", 0, 1024},
    {"inline data is used up to", "-I", 0, 1024},
    {"outstand reads", "-o", 1, 255},
}};

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

// The word after `label` and its colon, which old versions leave out of the sentence about inline data.
std::optional<std::string> setting_after(const std::string& line, std::string_view label) {
    const std::size_t at = line.find(label);
    if (at == std::string::npos || (label == "post list" && contains(line, "recv post list"))) {
        return std::nullopt;
    }
    std::string_view rest = config::trim(std::string_view(line).substr(at + label.size()));
    if (rest.substr(0, 1) == ":") {
        rest = config::trim(rest.substr(1));
    } else if (!contains(label, "up to")) {
        return std::nullopt;
    }
    return std::string(rest.substr(0, rest.find_first_of(" \t[")));
}

std::string checked_setting(const NumericSetting& setting, std::string word) {
    if (!word.empty() && word.back() == 'b') {
        word.pop_back();
    }
    const std::optional<double> number = to_number(word);
    if (!number || *number < setting.lowest || *number > setting.highest) {
        throw config::Error(std::string(setting.label) + ": " + config::quote(word) +
                            " is not a number from " + std::to_string(setting.lowest) + " to " +
                            std::to_string(setting.highest));
    }
    return std::to_string(static_cast<int>(*number));
}

}  // namespace

void PerftestBanner::read(std::string_view line) {
    const std::string lowered = config::lowercase(line);
    read_command(lowered);
    read_title(lowered);
    if (contains(lowered, "ethernet") && contains(lowered, "link type")) {
        is_ethernet_ = true;
    } else if (contains(lowered, "test with events")) {
        settings_["-e"] = "";
    } else if (!tool_.empty()) {
        read_settings(lowered);
        read_ends(lowered);
    }
}

// A title starts a run. Where someone has cut the title away, the command stands in for it.
void PerftestBanner::read_command(const std::string& line) {
    for (const std::string& tool : perftest_tools()) {
        // A name with a colon starts a message from the tool.
        if (contains(line, tool) && !contains(line, tool + ":")) {
            *this = {};
            tool_ = tool;
        }
    }
}

void PerftestBanner::read_title(const std::string& line) {
    const bool latency = contains(line, " latency ");
    if ((!latency && !contains(line, " bw ")) || !contains(line, " test") || contains(line, ":")) {
        return;
    }
    for (const char* verb : {"send", "write", "read", "atomic"}) {
        if (!contains(line, verb)) {
            continue;
        }
        *this = {};
        tool_ = std::string("ib_") + verb + (latency ? "_lat" : "_bw");
        if (contains(line, "bidirectional")) {
            settings_["-b"] = "";
        }
        if (contains(line, "cmp_and_swap")) {
            settings_["-A"] = "CMP_AND_SWAP";
        }
        if (contains(line, "multicast") || contains(line, "write_imm")) {
            obstacle_ = "it uses multicast or immediate data";
        }
    }
}

void PerftestBanner::read_settings(const std::string& line) {
    if (!obstacle_.empty()) {
        return;
    }
    for (const NumericSetting& setting : numeric_settings) {
        if (const auto word = setting_after(line, setting.label)) {
            settings_[std::string(setting.option)] = checked_setting(setting, *word);
        }
    }
    const std::string service = setting_after(line, "connection type").value_or("rc");
    if (service == "uc" || service == "ud") {
        settings_["-c"] = service == "uc" ? "UC" : "UD";
    } else if (service != "rc") {
        obstacle_ = "its connection type is not RC, UC or UD";
    }
    if (setting_after(line, "dual-port") == "on") {
        obstacle_ = "it used both ports";
    }
    if (setting_after(line, "using srq") == "on") {
        settings_["--use-srq"] = "";
    }
}

// An address reads "local address: LID 0x05 QPN ...". Ethernet has no LIDs, and shows 0; a line with the GID
// follows.
void PerftestBanner::read_ends(const std::string& line) {
    if (const auto device = setting_after(line, "device")) {
        device_ = config::excerpt(*device);
    }
    if (const std::size_t at = line.find("lid "); at != std::string::npos && contains(line, "address")) {
        is_at_remote_end_ = contains(line, "remote");
        (is_at_remote_end_ ? remote_lid_ : local_lid_) = std::strtoul(&line[at + 4], nullptr, 16);
    }
    if (const auto gid = setting_after(line, "gid")) {
        (is_at_remote_end_ ? remote_gid_ : local_gid_) = *gid;
    }
}

std::map<std::string, std::string> PerftestBanner::options() const {
    std::map<std::string, std::string> options = settings_;
    const auto drop = [&](const char* option, std::string_view usual) {
        if (const auto found = options.find(option); found != options.end() && found->second == usual) {
            options.erase(found);
        }
    };
    drop("-q", "1");
    drop("-t", "128");
    drop("-o", "16");
    if (options.count("-l") == 0) {
        drop("-Q", "100");
    }
    if (measures_latency(tool_)) {
        options.erase("-t");
        options.erase("-Q");
        if (options.count("-c") == 0) {
            drop("-I", contains(tool_, "send") ? "236" : "220");
        }
    } else {
        drop("-I", "0");
    }
    if (contains(tool_, "read") || contains(tool_, "atomic")) {
        options.erase("-I");
    }
    return options;
}

std::int64_t PerftestBanner::qps() const {
    const auto found = settings_.find("-q");
    return found == settings_.end() ? 1 : std::stoi(found->second);
}

}  // namespace hcasim::calibrate
