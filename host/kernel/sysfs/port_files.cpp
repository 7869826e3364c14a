#include "host/kernel/sysfs/port_files.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "hcasim/ib/headers.h"
#include "host/kernel/driver/adapter.h"

namespace hcasim::host {
namespace {

// In place, since programs keep a counter open and read it again. Most stay as they are, and
// truncating a file can wait for the disk.
void rewrite_port_file(const std::string& path, const std::string& value) {
    if (std::string old; std::getline(std::ifstream(path), old) && old == value) {
        return;
    }
    if (std::ofstream file(path); !(file << value << '\n').flush()) {
        throw std::runtime_error("cannot write " + path);
    }
}

// With or without a last slash.
bool ends_at(std::string_view path, std::string_view name) {
    const std::size_t place = path.rfind(name);
    return place != std::string_view::npos &&
           (path.size() == place + name.size() || path.substr(place + name.size()) == "/");
}

// The data counters are in words of 4 bytes, and leave out the VCRC.
std::uint64_t counted_words(std::uint64_t bytes, std::uint64_t packets) {
    return (bytes - packets * ib::vcrc_size) / 4;
}

void write_port_counters(const std::string& directory, const model::PortCounters& counters) {
    if (std::filesystem::create_directory(directory)) {
        // The model has none of these errors.
        for (const char* name :
             {"symbol_error", "link_error_recovery", "port_rcv_remote_physical_errors",
              "port_rcv_switch_relay_errors", "port_xmit_constraint_errors", "port_rcv_constraint_errors",
              "local_link_integrity_errors", "excessive_buffer_overrun_errors", "VL15_dropped"}) {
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
          {"multicast_rcv_packets", counters.received_multicasts},
          // The error counters are narrow, and stop when they are full.
          {"link_downed", std::min<std::uint64_t>(counters.link_downs, UINT8_MAX)},
          {"port_rcv_errors", std::min<std::uint64_t>(counters.receive_errors, UINT16_MAX)},
          {"port_xmit_discards", std::min<std::uint64_t>(counters.transmit_discards, UINT16_MAX)}}) {
        rewrite_port_file(directory + name, std::to_string(count));
    }
}

// The device has the counters of its only port, and two more.
void write_diagnostic_counters(const std::string& directory, const model::DiagnosticCounters& counters,
                               bool of_device) {
    std::filesystem::create_directory(directory);
    const auto write = [&](const char* name, std::uint32_t count) {
        rewrite_port_file(directory + name, std::to_string(count));
    };
    // The milliseconds for which Linux may show an old value. Ours never is.
    write("lifespan", 10);
    write("rq_num_lle", counters.rq_num_lle);
    write("sq_num_lle", counters.sq_num_lle);
    write("rq_num_lqpoe", counters.rq_num_lqpoe);
    write("sq_num_lqpoe", counters.sq_num_lqpoe);
    write("rq_num_lpe", counters.rq_num_lpe);
    write("sq_num_lpe", counters.sq_num_lpe);
    write("rq_num_wrfe", counters.rq_num_wrfe);
    write("sq_num_wrfe", counters.sq_num_wrfe);
    write("sq_num_mwbe", counters.sq_num_mwbe);
    write("sq_num_bre", counters.sq_num_bre);
    write("sq_num_rire", counters.sq_num_rire);
    write("rq_num_rire", counters.rq_num_rire);
    write("sq_num_rae", counters.sq_num_rae);
    write("rq_num_rae", counters.rq_num_rae);
    write("sq_num_roe", counters.sq_num_roe);
    write("sq_num_tree", counters.sq_num_tree);
    write("sq_num_rree", counters.sq_num_rree);
    write("rq_num_rnr", counters.rq_num_rnr);
    write("sq_num_rnr", counters.sq_num_rnr);
    write("rq_num_oos", counters.rq_num_oos);
    write("sq_num_oos", counters.sq_num_oos);
    write("rq_num_dup", counters.rq_num_dup);
    write("sq_num_to", counters.sq_num_to);
    if (of_device) {
        write("num_cqovf", counters.num_cqovf);
        write("rq_num_udsdprd", counters.rq_num_udsdprd);
    }
}

}  // namespace

void refresh_port_files(const KernelAdapter& adapter, const std::string& root, std::string_view path) {
    const auto mentions = [&](std::string_view text) { return path.find(text) != std::string_view::npos; };
    const std::string device = root + "/sys/class/infiniband/" + adapter.name() + "/";
    const std::string port = device + "ports/1/";
    const bool lists_port = ends_at(path, "/ports/1");
    if (lists_port || mentions("/counters")) {
        write_port_counters(port + "counters/", adapter.port().counters);
    }
    // hcasim's own counters lie beside the card's, and a benchmark reads those often.
    const bool names_diagnostic = mentions("num_") || mentions("lifespan");
    if (ends_at(path, "/hw_counters") || names_diagnostic || lists_port || ends_at(path, adapter.name())) {
        const model::DiagnosticCounters counters = adapter.port().counters.diagnostics;
        write_diagnostic_counters(device + "hw_counters/", counters, true);
        write_diagnostic_counters(port + "hw_counters/", counters, false);
    }
    if (lists_port || mentions("state")) {
        const bool active = adapter.port().active;
        rewrite_port_file(port + "state", active ? "4: ACTIVE" : "1: DOWN");
        rewrite_port_file(port + "phys_state", active ? "5: LinkUp" : "2: Polling");
    }
}

}  // namespace hcasim::host
