// What the lines above one of perftest's tables say about the run.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace hcasim::calibrate {

class PerftestBanner {
public:
    // Takes a title, settings, or a shell's prompt with a command. Other lines mean nothing to it. Throws
    // config::Error if a setting has no valid value.
    void read(std::string_view line);

    // Empty if nothing has named one.
    const std::string& tool() const { return tool_; }
    // Why hcasim cannot repeat this run, if it cannot.
    const std::string& obstacle() const { return obstacle_; }
    // Those that repeat the run and that perftest would not choose by itself.
    std::map<std::string, std::string> options() const;
    std::int64_t qps() const;
    // Empty if the banner does not name it.
    const std::string& device() const { return device_; }
    bool is_ethernet() const { return is_ethernet_; }
    bool is_loopback() const {
        return local_lid_ != 0 ? local_lid_ == remote_lid_ : !local_gid_.empty() && local_gid_ == remote_gid_;
    }

private:
    void read_title(const std::string& line);
    void read_command(const std::string& line);
    void read_settings(const std::string& line);
    void read_ends(const std::string& line);

    std::string tool_;
    std::string device_;
    unsigned long local_lid_ = 0;
    unsigned long remote_lid_ = 0;
    std::string local_gid_;
    std::string remote_gid_;
    bool is_at_remote_end_ = false;
    bool is_ethernet_ = false;
    std::string obstacle_;
    std::map<std::string, std::string> settings_;  // by the option that sets them
};

}  // namespace hcasim::calibrate
