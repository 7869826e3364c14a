#include "host/preload/cache/tariffs.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>

#include "host/preload/cache/mappings.h"

namespace hcasim::preload {
namespace {

struct TolledFunction {
    std::uint64_t address = 0;
    Toll toll = Toll::none;
};

std::array<TolledFunction, 128> tolled_functions;
std::size_t tolled_count = 0;

void add_tolled(void* library, Toll toll, std::initializer_list<const char*> names) {
    for (const char* name : names) {
        tolled_functions[tolled_count++] = {address_of(dlsym(library, name)), toll};
    }
}

Toll toll_at(std::uint64_t address) {
    const auto* end = tolled_functions.begin() + tolled_count;
    const auto* found = std::find_if(tolled_functions.cbegin(), end, [&](const TolledFunction& function) {
        return function.address == address;
    });
    return found == end ? Toll::none : found->toll;
}

constexpr Tariff tariff_after(Toll toll) {
    return toll == Toll::sized_call    ? Tariff::copying
           : toll == Toll::string_call ? Tariff::searching
                                       : Tariff::exempt;
}

bool can_run(const MappedRange* mapping) {
    return mapping != nullptr && (mapping->protection & PROT_EXEC) != 0 &&
           (mapping->protection & PROT_READ) != 0;
}

bool may_change(const MappedRange& mapping) {
    return mapping.is_shared || (mapping.protection & PROT_WRITE) != 0;
}

}  // namespace

void find_tolled_functions(void* c_library) {
    // The instructions of these two kinds depend on alignment, and on the host's processor.
    add_tolled(c_library, Toll::sized_call,
               {"memcpy", "memmove", "mempcpy", "memset", "memcmp", "__memcmpeq", "strncpy", "stpncpy",
                "__memcpy_chk", "__memmove_chk", "__mempcpy_chk", "__memset_chk"});
    add_tolled(
        c_library, Toll::string_call,
        {"memchr",  "memrchr", "rawmemchr", "strlen",     "strnlen",     "strchr",       "strchrnul",
         "strrchr", "strcmp",  "strncmp",   "strcasecmp", "strncasecmp", "strcasecmp_l", "strncasecmp_l",
         "strcpy",  "stpcpy",  "strcat",    "strncat",    "wcslen",      "wcsnlen",      "wcschr",
         "wcsrchr", "wcscmp",  "wcsncmp",   "wmemchr"});
    // Those of these depend on what differs from run to run: process ids, ports, paths and the environment.
    add_tolled(
        c_library, Toll::text_call,
        {"printf",           "fprintf",          "dprintf",         "sprintf",         "snprintf",
         "asprintf",         "vprintf",          "vfprintf",        "vdprintf",        "vsprintf",
         "vsnprintf",        "vasprintf",        "__printf_chk",    "__fprintf_chk",   "__dprintf_chk",
         "__sprintf_chk",    "__snprintf_chk",   "__asprintf_chk",  "__vprintf_chk",   "__vfprintf_chk",
         "__vdprintf_chk",   "__vsprintf_chk",   "__vsnprintf_chk", "__vasprintf_chk", "sscanf",
         "fscanf",           "vsscanf",          "vfscanf",         "__isoc99_sscanf", "__isoc99_fscanf",
         "__isoc99_vsscanf", "__isoc99_vfscanf", "__isoc23_sscanf", "__isoc23_fscanf", "__isoc23_vsscanf",
         "__isoc23_vfscanf", "getenv",           "setenv",          "unsetenv",        "putenv",
         "getaddrinfo",      "getnameinfo",      "gethostbyname",   "inet_ntop",       "inet_pton",
         "inet_ntoa",        "mkstemp",          "mkostemp",        "mkdtemp"});
}

std::optional<BlockSource> source_at(CodePlace place) {
    const MappedRange* found = mapping_at(place.address);
    if (!can_run(found)) {
        return std::nullopt;
    }
    const MappedRange mapping = *found;
    BlockSource source{mapping.end, Tariff::counted, Toll::none, may_change(mapping)};
    // An instruction may lie across two mappings, as when one page of a library has been patched.
    if (mapping.end - place.address < longest_instruction) {
        if (const MappedRange* next = mapping_at(mapping.end); can_run(next)) {
            source.limit = next->end;
            source.may_change = source.may_change || may_change(*next);
        }
    }
    if (mapping.owner == CodeOwner::verbs) {
        source.tariff = Tariff::exempt;
    } else if (mapping.owner == CodeOwner::runtime) {
        // What an exempt function calls is exempt too, until control leaves these libraries.
        source.toll = place.tariff == Tariff::counted ? toll_at(place.address) : Toll::none;
        source.tariff = source.toll == Toll::none ? place.tariff : tariff_after(source.toll);
    }
    return source;
}

}  // namespace hcasim::preload
