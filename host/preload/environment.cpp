#include "host/preload/environment.h"

#include <alloca.h>

#include "host/preload/text.h"
#include "host/protocol/protocol.h"

namespace hcasim::preload {
namespace {

constexpr std::string_view preload_variable = "LD_PRELOAD";
constexpr std::string_view preload_file = "libhcasim-preload.so";
constexpr std::array<std::string_view, 3> kept_names = {protocol::run_variable, protocol::node_variable,
                                                        "RDMAV_DRIVERS"};

// Copies, as programs overwrite their first environment to rename themselves.
std::array<FixedText<1024>, kept_names.size()> kept_entries;
FixedText<1024> own_path;

void remember_own_path(std::string_view libraries) {
    const std::size_t name = libraries.find(preload_file);
    if (name != std::string_view::npos) {
        const std::size_t start = libraries.find_last_of(": ", name) + 1;
        own_path << std::string_view(libraries.data() + start, name + preload_file.size() - start);
    }
}

}  // namespace

void remember_environment(char** environment) {
    for (std::size_t i = 0; i < kept_names.size(); ++i) {
        if (const char* value = find_variable(environment, kept_names[i])) {
            kept_entries[i] << kept_names[i] << "=" << value;
        }
    }
    if (const char* libraries = find_variable(environment, preload_variable)) {
        remember_own_path(libraries);
    }
}

std::string_view own_directory() {
    return {own_path.c_str(), own_path.view().rfind('/') + 1};
}

long exec_inside_run(const Syscall& call, std::size_t index) {
    auto* const* given = call.get<char**>(index);
    // An empty name is how a program leaves on purpose.
    const char* run = find_variable(given, protocol::run_variable);
    if (run != nullptr && *run == '\0') {
        return call.run();
    }
    std::size_t count = 0;
    while (given != nullptr && given[count] != nullptr) {
        ++count;
    }
    const char* libraries = find_variable(given, preload_variable);
    const bool lacks_preload = libraries == nullptr || !contains(libraries, preload_file);

    auto** entries = static_cast<const char**>(alloca((count + kept_names.size() + 2) * sizeof(char*)));
    const char** next = entries;
    for (std::size_t i = 0; i < count; ++i) {
        if (!lacks_preload || value_in(given[i], preload_variable) == nullptr) {
            *next++ = given[i];
        }
    }
    FixedText<2048> preload;
    if (lacks_preload) {
        preload << preload_variable << "=" << (libraries != nullptr ? libraries : "") << ":"
                << own_path.view();
        *next++ = preload.c_str();
    }
    for (std::size_t i = 0; i < kept_names.size(); ++i) {
        if (!kept_entries[i].view().empty() && find_variable(given, kept_names[i]) == nullptr) {
            *next++ = kept_entries[i].c_str();
        }
    }
    *next = nullptr;
    return call.with(index, entries).run();
}

}  // namespace hcasim::preload
