// The files of a port in sysfs that change while programs run: its counters and its state.
#pragma once

#include <string>
#include <string_view>

namespace hcasim::host {

struct KernelAdapter;

// Brings up to date those that a program may reach by `path`, in the tree at `root`.
void refresh_port_files(const KernelAdapter& adapter, const std::string& root, std::string_view path);

}  // namespace hcasim::host
