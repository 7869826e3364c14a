#include "host/preload/counted/own_code.h"

#include <elf.h>

#include <algorithm>

#include "host/preload/cache/block.h"
#include "host/preload/replace.h"
#include "host/preload/x86_64/image.h"

namespace hcasim::preload {
namespace {

// The linker's index for unwinders, whose addresses are relative to its start.
struct UnwindIndex {
    struct Entry {
        std::int32_t function;
        std::int32_t description;
    };
    std::uint32_t encodings;
    std::int32_t descriptions;
    std::uint32_t count;
};

}  // namespace

bool starts_own_function(std::uint64_t address) {
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(__ehdr_start);
    const auto* segments = reinterpret_cast<const Elf64_Phdr*>(__ehdr_start + header.e_phoff);
    const Elf64_Phdr* segment = std::find_if(segments, segments + header.e_phnum, [](const Elf64_Phdr& one) {
        return one.p_type == PT_GNU_EH_FRAME;
    });
    const auto* index = reinterpret_cast<const UnwindIndex*>(__ehdr_start + segment->p_vaddr);
    const auto* entries = reinterpret_cast<const UnwindIndex::Entry*>(index + 1);
    const UnwindIndex::Entry wanted{static_cast<std::int32_t>(address - address_of(index)), 0};
    return std::binary_search(
        entries, entries + index->count, wanted,
        [](const auto& left, const auto& right) { return left.function < right.function; });
}

std::uint64_t function_behind(std::uint64_t address) {
    for (const Replaced* replaced = __start_hcasim_replaced; replaced != __stop_hcasim_replaced; ++replaced) {
        if (reinterpret_cast<std::uint64_t>(replaced->own) == address && !replaced->serves_counted_code) {
            return reinterpret_cast<std::uint64_t>(replaced->next);
        }
    }
    return 0;
}

}  // namespace hcasim::preload
