// The files through which libibverbs, ibstat and UCX find and describe an adapter.
#pragma once

#include <filesystem>

namespace hcasim::runtime {

struct Adapter;

// `root` takes the place of "/". Throws std::system_error if a file cannot be written.
void write_sysfs(const Adapter& adapter, const std::filesystem::path& root);

}  // namespace hcasim::runtime
