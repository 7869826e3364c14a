#include "host/kernel/sysfs/port_files.h"

#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "hcasim/ib/headers.h"
#include "host/kernel/driver/adapter.h"

namespace hcasim::host {
namespace {

// In place, since programs keep a counter open and read it again.
void rewrite_port_file(const std::string& path, const std::string& value) {
    if (std::ofstream file(path); !(file << value << '\n').flush()) {
        throw std::runtime_error("cannot write " + path);
    }
}

// The data counters are in words of 4 bytes, and leave out the VCRC.
std::uint64_t counted_words(std::uint64_t bytes, std::uint64_t packets) {
    return (bytes - packets * ib::vcrc_size) / 4;
}

void write_port_counters(const std::string& directory, const model::PortCounters& counters) {
    if (std::filesystem::create_directory(directory)) {
        // The model has none of these errors.
        for (const char* name :
             {"symbol_error", "link_error_recovery", "link_downed", "port_rcv_errors",
              "port_rcv_remote_physical_errors", "port_rcv_switch_relay_errors", "port_xmit_discards",
              "port_xmit_constraint_errors", "port_rcv_constraint_errors", "local_link_integrity_errors",
              "excessive_buffer_overrun_errors", "VL15_dropped"}) {
            rewrite_port_file(directory + name, "0");
        }
    }
    for (const auto& [name, count] :
         {std::pair{"port_xmit_data",
                    counted_words(counters.transmitted_bytes, counters.transmitted_packets)},
          {"port_rcv_data", counted_words(counters.received_bytes, counters.received_packets)},
          {"port_xmit_packets", counters.transmitted_packets},
          {"port_rcv_packets", counters.received_packets},
          {"unicast_xmit_packets", counters.transmitted_packets - counters.transmitted_multicasts},
          {"unicast_rcv_packets", counters.received_packets - counters.received_multicasts},
          {"multicast_xmit_packets", counters.transmitted_multicasts},
          {"multicast_rcv_packets", counters.received_multicasts}}) {
        rewrite_port_file(directory + name, std::to_string(count));
    }
}

}  // namespace

void refresh_port_files(const KernelAdapter& adapter, const std::string& root, std::string_view path) {
    const auto mentions = [&](std::string_view text) { return path.find(text) != std::string_view::npos; };
    const std::string port = root + "/sys/class/infiniband/" + adapter.name() + "/ports/1/";
    const std::size_t place = path.find("/ports/1");
    const bool lists_port = place != std::string_view::npos && path.size() <= place + sizeof "/ports/1";
    if (lists_port || mentions("/counters")) {
        write_port_counters(port + "counters/", adapter.port().counters);
    }
    if (lists_port || mentions("state")) {
        const bool active = adapter.port().active;
        rewrite_port_file(port + "state", active ? "4: ACTIVE" : "1: DOWN");
        rewrite_port_file(port + "phys_state", active ? "5: LinkUp" : "2: Polling");
    }
}

}  // namespace hcasim::host
