#include "host/kernel/sysfs/machine_files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "hcasim/activity.h"
#include "hcasim/cluster.h"
#include "host/kernel/driver/adapter.h"
#include "host/kernel/sysfs/core_sets.h"
#include "host/kernel/sysfs/pci_function.h"
#include "host/kernel/sysfs/port_files.h"

namespace hcasim::host {
namespace {

// A program that is still reading the old text keeps it.
void replace_file(const std::string& path, const std::string& text) {
    const std::string draft = path + ".new";
    std::filesystem::create_directories(std::filesystem::path(path).parent_path());
    if (std::ofstream file(draft); !(file << text).flush()) {
        throw std::runtime_error("cannot write " + path);
    }
    std::filesystem::rename(draft, path);
}

struct InterruptLine {
    std::string name;
    int core;
    std::uint64_t count;
};

std::vector<InterruptLine> interrupt_lines(const Kernel& kernel) {
    std::vector<InterruptLine> lines;
    for (int index = 0; index < kernel.adapter_count(); ++index) {
        const Interrupts& interrupts = kernel.adapter(index).interrupts;
        for (std::uint32_t eqn = 0; eqn <= interrupts.completion_vectors(); ++eqn) {
            lines.push_back({kernel.adapter(index).driver.interrupt_name(eqn) + pci_address(index),
                             interrupts.core_of(eqn), interrupts.taken(eqn)});
        }
    }
    return lines;
}

}  // namespace

bool MachineFiles::prepare(const std::string& root, std::string_view path, pid_t reader) const {
    const std::string place = root + std::string(path);
    if (path == "/proc/stat") {
        replace_file(place, stat(Time(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK)));
    } else if (path.rfind("/proc/hcasim", 0) == 0) {
        // Most simulated runs are shorter than a tick of /proc/stat.
        replace_file(root + "/proc/hcasim/stat", stat(std::chrono::nanoseconds(1)));
    } else if (path == "/proc/interrupts") {
        replace_file(place, interrupts());
    } else if (path == "/proc/self/status") {
        replace_file(place, status(reader));
    } else if (path == huge_pages_path) {
        // Whoever asks for huge pages gets plain ones, so the node never lacks them.
        replace_file(place, "1024\n");
    } else if (path == "/proc/self/cpuset") {
        // hwloc leaves out the cores that the host's group of that name may not use, so we name none of them.
        replace_file(place, "/hcasim\n");
    } else {
        return false;
    }
    return true;
}

void MachineFiles::refresh_counters(const std::string& root, std::string_view path) const {
    for (int adapter = 0; adapter < kernel_.adapter_count(); ++adapter) {
        refresh_port_files(kernel_.adapter(adapter), root, path);
    }
    if (path.find("/hw_counters") == std::string_view::npos) {
        return;
    }
    for (int adapter = 0; adapter < kernel_.adapter_count(); ++adapter) {
        const std::string port = fmt::format("{}/sys/class/infiniband/{}/ports/{}", root,
                                             kernel_.adapter(adapter).name(), only_port);
        const model::Activity& activity = cluster_.node(node_).activity(adapter);
        for (const auto& [name, count] : {std::pair{"doorbells", activity.doorbells},
                                          {"blueflame_writes", activity.blueflame_writes},
                                          {"dma_reads", activity.dma_reads},
                                          {"wqe_reads", activity.wqe_reads},
                                          {"payload_reads", activity.payload_reads}}) {
            const std::string file = fmt::format("{}/hw_counters/{}", port, name);
            if (path.find(name) != std::string_view::npos || !std::filesystem::exists(file)) {
                replace_file(file, fmt::format("{}\n", count));
            }
        }
    }
}

// A thread's time all counts as the user's.
std::string MachineFiles::stat(Time tick) const {
    const auto line = [&](const std::string& name, std::int64_t user, std::int64_t idle, std::int64_t irq) {
        return fmt::format("cpu{} {} 0 0 {} 0 {} 0 0 0 0\n", name, user, idle, irq);
    };
    std::string lines;
    std::array<std::int64_t, 3> all{};
    int number = 0;
    for (const model::Core& core : cluster_.node(node_).cores()) {
        const Time idle = std::max(cluster_.now() - core.thread_time() - core.handler_time(), Time{});
        lines += line(std::to_string(number++), core.thread_time() / tick, idle / tick,
                      core.handler_time() / tick);
        all = {all[0] + core.thread_time() / tick, all[1] + idle / tick, all[2] + core.handler_time() / tick};
    }
    std::uint64_t interrupts = 0;
    for (const InterruptLine& vector : interrupt_lines(kernel_)) {
        interrupts += vector.count;
    }
    lines = line(" ", all[0], all[1], all[2]) + lines + fmt::format("intr {}\n", interrupts);

    // ps and its kin need the host's boot time, as they show the host's processes.
    std::ifstream real("/proc/stat");
    for (std::string text; std::getline(real, text);) {
        lines += text.rfind("btime", 0) == 0 ? text + '\n' : "";
    }
    return lines;
}

std::string MachineFiles::interrupts() const {
    std::string text = "    ";
    for (int core = 0; core < layout_.cores; ++core) {
        text += fmt::format(" {:>10}", fmt::format("CPU{}", core));
    }
    int irq = first_irq;
    for (const InterruptLine& vector : interrupt_lines(kernel_)) {
        text += fmt::format("\n{:3}:", irq++);
        for (int core = 0; core < layout_.cores; ++core) {
            text += fmt::format(" {:10}", core == vector.core ? vector.count : 0);
        }
        text += "  PCI-MSI-edge  " + vector.name;
    }
    return text + '\n';
}

// libnuma learns here which cores and nodes it may name.
std::string MachineFiles::status(pid_t reader) const {
    constexpr std::int64_t node_mask_bits = 64;
    const NumberSet cores = all_below(layout_.cores, layout_.cores);
    const NumberSet nodes = all_below(layout_.nodes, node_mask_bits);
    std::string text;
    std::ifstream real(fmt::format("/proc/{}/status", reader));
    for (std::string line; std::getline(real, line);) {
        text += line.rfind("Cpus_allowed", 0) == 0 || line.rfind("Mems_allowed", 0) == 0 ? "" : line + '\n';
    }
    return text +
           fmt::format(
               "Cpus_allowed:\t{}\nCpus_allowed_list:\t{}\nMems_allowed:\t{}\nMems_allowed_list:\t{}\n",
               cores.mask(), cores.list(), nodes.mask(), nodes.list());
}

}  // namespace hcasim::host
