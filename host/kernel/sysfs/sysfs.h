// The files through which libibverbs, ibstat and UCX find and describe an adapter.
#pragma once

#include <filesystem>

namespace hcasim::host {

struct KernelAdapter;

// `root` takes the place of "/". Throws std::system_error if a file cannot be written.
void write_sysfs(const KernelAdapter& adapter, const std::filesystem::path& root);

}  // namespace hcasim::host
