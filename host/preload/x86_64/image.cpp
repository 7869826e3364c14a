#include "host/preload/x86_64/image.h"

#include <elf.h>
#include <fcntl.h>

#include <utility>

#include "host/preload/syscall.h"
#include "host/preload/text.h"

namespace hcasim::preload::machine {
namespace {

// The auxiliary vector follows the environment. getauxval may not work yet.
std::uint64_t auxiliary_value(char** environment, std::uint64_t type) {
    while (*environment++ != nullptr) {
    }
    for (const auto* entry = reinterpret_cast<Elf64_auxv_t*>(environment); entry->a_type != AT_NULL;
         ++entry) {
        if (entry->a_type == type) {
            return entry->a_un.a_val;
        }
    }
    return 0;
}

void replace_with_system_call(long memory_file, const char* function, std::uint64_t number) {
    // mov $number, %eax; syscall; ret
    const std::uint64_t code = 0xc3050f00000000b8U | number << 8;
    raw(SYS_pwrite64, memory_file, &code, sizeof code, function);
}

}  // namespace

// Its linker leaves a note named "Go".
bool is_go_program(char** environment) {
    const auto* headers = reinterpret_cast<const Elf64_Phdr*>(auxiliary_value(environment, AT_PHDR));
    if (headers == nullptr || headers->p_type != PT_PHDR) {
        return false;
    }
    const char* base = reinterpret_cast<const char*>(headers) - headers->p_vaddr;
    for (std::size_t i = 0; i < auxiliary_value(environment, AT_PHNUM); ++i) {
        const std::string_view notes(base + headers[i].p_vaddr, headers[i].p_filesz);
        if (headers[i].p_type == PT_NOTE && contains(notes, std::string_view("\4\0\0\0Go\0\0", 8))) {
            return true;
        }
    }
    return false;
}

void disable_vdso_clocks(char** environment) {
    constexpr std::array<std::pair<std::string_view, long>, 3> clocks = {
        {{"__vdso_clock_gettime", SYS_clock_gettime},
         {"__vdso_gettimeofday", SYS_gettimeofday},
         {"__vdso_time", SYS_time}}};
    const auto* base = reinterpret_cast<const char*>(auxiliary_value(environment, AT_SYSINFO_EHDR));
    if (base == nullptr) {
        return;
    }
    // Unlike mprotect, this also works on a sealed mapping.
    const long memory_file = raw(SYS_openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(base);
    const auto* sections = reinterpret_cast<const Elf64_Shdr*>(base + header.e_shoff);
    for (const Elf64_Shdr* table = sections; table != sections + header.e_shnum; ++table) {
        const auto* symbols = reinterpret_cast<const Elf64_Sym*>(base + table->sh_offset);
        for (std::size_t i = 0; table->sh_type == SHT_DYNSYM && i < table->sh_size / sizeof *symbols; ++i) {
            for (const auto& [name, number] : clocks) {
                if (name == base + sections[table->sh_link].sh_offset + symbols[i].st_name) {
                    replace_with_system_call(memory_file, base + symbols[i].st_value, number);
                }
            }
        }
    }
    raw(SYS_close, memory_file);
}

}  // namespace hcasim::preload::machine
