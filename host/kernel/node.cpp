#include "host/kernel/node.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>

#include "hcasim/cluster.h"
#include "host/cpu/core_costs.h"
#include "host/kernel/rdma_netlink.h"
#include "host/kernel/sysfs/core_sets.h"
#include "host/kernel/sysfs/topology.h"
#include "host/protocol/path_pattern.h"

namespace hcasim::host {
namespace {

constexpr std::string_view cpu_info_path = "/proc/cpuinfo";
constexpr std::string_view hosts_path = "/etc/hosts";
constexpr std::string_view host_name_path = "/proc/sys/kernel/hostname";
constexpr std::string_view boot_id_path = "/proc/sys/kernel/random/boot_id";
constexpr std::array<std::string_view, 3> core_list_paths = {
    "/sys/devices/system/cpu/online", "/sys/devices/system/cpu/possible", "/sys/devices/system/cpu/present"};
constexpr std::array<std::string_view, 2> core_paths = {"/sys/devices/system/cpu*", "/sys/bus/cpu*"};
constexpr std::array<std::string_view, 2> numa_paths = {"/sys/devices/system/node*", "/sys/bus/node*"};
constexpr std::array<std::string_view, 8> device_paths = {"/sys/class/net*",
                                                          "/sys/devices/virtual/net*",
                                                          "/sys/bus/pci/drivers/mlx*",
                                                          "/sys/class/infiniband*",
                                                          "/sys/class/misc/rdma_cm*",
                                                          "/sys/devices/pci0000:f0*",
                                                          "/sys/bus/pci/devices/0000:f0:*",
                                                          "/dev/infiniband*"};
// These list both the host's entries and the node's.
constexpr std::array<std::string_view, 7> shared_directories = {
    "/sys/bus",   "/sys/bus/pci",    "/sys/bus/pci/devices", "/sys/bus/pci/drivers",
    "/sys/class", "/sys/class/misc", "/sys/devices"};

template <std::size_t size>
bool is_among(std::string_view path, const std::array<std::string_view, size>& patterns) {
    return std::any_of(patterns.begin(), patterns.end(),
                       [&](std::string_view pattern) { return protocol::matches(path, pattern); });
}

// The entries are only for listing, since a path through one of them leads back to the host.
void add_entries_of_host(const std::string& root, const std::string& directory) {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(directory, ignored)) {
        const std::string place = root + entry.path().string();
        if (is_among(entry.path().string(), device_paths)) {
            continue;
        }
        if (entry.is_symlink(ignored)) {
            std::filesystem::copy_symlink(entry, place, ignored);
        } else if (entry.is_directory(ignored)) {
            std::filesystem::create_directory(place);
        } else {
            SysfsDirectory(root + directory).file(entry.path().filename(), "");
        }
    }
}

template <std::size_t size>
void set_text(std::array<char, size>& field, std::string_view text) {
    text.copy(field.data(), size - 1);
}

// The pipes and sockets that we were given lead to processes that are not simulated.
void list_inherited_files(protocol::Settings& settings) {
    constexpr int likely_descriptors = 64;
    std::size_t count = 0;
    for (int descriptor = 0; descriptor < likely_descriptors && count < settings.outside.size();
         ++descriptor) {
        struct stat status = {};
        if (fstat(descriptor, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))) {
            settings.outside[count++] = {status.st_dev, status.st_ino};
        }
    }
}

void list_redirected_paths(protocol::Settings& settings, bool real_clock) {
    std::vector<std::string_view> paths(device_paths.begin(), device_paths.end());
    paths.insert(paths.end(), shared_directories.begin(), shared_directories.end());
    paths.insert(paths.end(), {hosts_path, host_name_path, boot_id_path});
    if (!real_clock) {
        paths.push_back(cpu_info_path);
        paths.insert(paths.end(), core_list_paths.begin(), core_list_paths.end());
        paths.insert(paths.end(), core_paths.begin(), core_paths.end());
        paths.insert(paths.end(), numa_paths.begin(), numa_paths.end());
        paths.insert(paths.end(), MachineFiles::paths.begin(), MachineFiles::paths.end());
    }
    for (std::size_t i = 0; i < paths.size(); ++i) {
        set_text(settings.redirected.at(i), paths[i]);
    }
}

void write_once(const std::filesystem::path& path, const std::function<std::string()>& content) {
    if (!std::filesystem::exists(path)) {
        std::filesystem::create_directories(path.parent_path());
        std::ofstream file(path);
        if (!(file << content()).flush()) {
            throw std::runtime_error("cannot write " + path.string());
        }
    }
}

std::size_t stem_among(std::string_view path, const std::array<std::string_view, 2>& prefixes) {
    return prefixes[protocol::matches(path, prefixes[0]) ? 0 : 1].size() - 1;
}

}  // namespace

std::string RunSite::dotted_address_of(int node) const {
    const std::uint32_t address = address_of(node);
    return fmt::format("{}.{}.{}.{}", address >> 24, address >> 16 & 255, address >> 8 & 255, address & 255);
}

HostNode::HostNode(const config::Parameters& parameters, const RunSite& site, model::Cluster& cluster,
                   int index, BusMemory& memory, ProbeSink* probes)
    : parameters_(parameters),
      site_(site),
      kernel_(parameters, cluster, index, memory, probes),
      machine_files_(numa_layout(parameters.host), cluster, index, kernel_) {
    settings_.costs = CoreCosts(parameters).in_program();
    settings_.starts_on_kernel_path = parameters.driver.path == "kernel" ? 1 : 0;
    const KernelAdapter& first = kernel_.adapter(0);
    settings_.limits = first.driver.traits.limits;
    settings_.page_layouts = first.driver.traits.page_layouts;
    settings_.has_owner_bits = first.family.traits.counts_chunks ? 0 : 1;
    settings_.numa = numa_layout(parameters.host);
    settings_.lookahead = cluster.lookahead();
    settings_.counter_hz = parameters.host.clock;
    settings_.adapter_hz = parameters.hca.clock;
    settings_.cores = static_cast<std::uint32_t>(parameters.host.cores);
    settings_.tracing = probes != nullptr ? 1 : 0;
    settings_.simulator = getpid();
    settings_.node = index;
    settings_.address = site.address_of(index);
    for (int adapter = 0; adapter < parameters.host.adapters; ++adapter) {
        join_subnet(kernel_.adapter(adapter), site.subnet());
    }
    settings_.interface = interface_of(kernel_.adapter(0));
    set_text(settings_.host_name, host_name(parameters, index));
    // The preload compares it with paths that the host's kernel gives.
    set_text(settings_.tree,
             fmt::format("{}/node{}", std::filesystem::weakly_canonical(site.directory).string(), index));
    list_redirected_paths(settings_, site.real_clock);
    list_inherited_files(settings_);
}

std::size_t HostNode::prepare(std::string_view path, pid_t reader) {
    const std::string root = settings_.tree.data();
    const std::string place = root + std::string(path);
    if (path == cpu_info_path) {
        write_once(place, [this] { return cpu_info(parameters_.host); });
    } else if (path == hosts_path) {
        write_once(place, [this] { return hosts(); });
    } else if (path == boot_id_path) {
        // UCX takes processes with the same one for neighbours, and would join them by shared memory.
        write_once(place, [this] {
            return fmt::format("{:08x}-0000-4000-8000-000000000000\n", settings_.node + 1);
        });
    } else if (path == host_name_path) {
        write_once(place, [this] { return host_name(parameters_, settings_.node) + "\n"; });
    } else if (is_among(path, core_list_paths)) {
        write_core_list(path);
    } else if (is_among(path, core_paths)) {
        if (is_first_look_at(core_paths.front())) {
            write_cores(SysfsDirectory(root + "/sys"), settings_.numa);
            for (const std::string_view list : core_list_paths) {
                write_core_list(list);
            }
        }
        return stem_among(path, core_paths);
    } else if (is_among(path, numa_paths)) {
        if (is_first_look_at(numa_paths.front())) {
            write_numa_nodes(SysfsDirectory(root + "/sys"), settings_.numa);
        }
        return stem_among(path, numa_paths);
    } else if (!machine_files_.prepare(root, path, reader)) {
        if (is_first_look_at(device_paths.front())) {
            kernel_.write_tree(root);
        }
        const bool is_new = is_first_look_at(path);
        if (is_new && is_among(path, shared_directories)) {
            add_entries_of_host(root, std::string(path));
        }
        // A directory needs only its entries: each of them is brought up to date when it is opened.
        if (is_new || !std::filesystem::is_directory(place)) {
            machine_files_.refresh_counters(root, path);
        }
    }
    return 0;
}

std::int64_t HostNode::answer_netlink(std::array<char, protocol::most_netlink_bytes>& text,
                                      std::uint64_t number) const {
    protocol::NetlinkRequest request;
    std::memcpy(static_cast<void*>(&request), text.data(), sizeof request);
    const NetlinkAnswer answer = answer_rdma_netlink(kernel_, request);
    if (number >= answer.messages.size()) {
        return answer.error;
    }
    return static_cast<std::int64_t>(answer.messages[number].bytes().copy(text.data(), text.size()));
}

// The C library reads one in most programs, so they do not wait for the hundreds of other files.
void HostNode::write_core_list(std::string_view path) const {
    write_once(settings_.tree.data() + std::string(path),
               [this] { return all_below(settings_.cores, settings_.cores).list() + '\n'; });
}

std::string HostNode::hosts() const {
    std::ostringstream text;
    for (int node = 0; node < site_.nodes; ++node) {
        text << site_.dotted_address_of(node) << ' ' << host_name(parameters_, node) << '\n';
    }
    text << '\n' << std::ifstream(std::string(hosts_path)).rdbuf();
    return text.str();
}

}  // namespace hcasim::host
