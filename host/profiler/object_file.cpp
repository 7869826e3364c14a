#include "host/profiler/object_file.h"

#include <dwarf.h>

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <cstdlib>
#include <filesystem>

namespace hcasim::host {
namespace {

constexpr std::size_t longest_symbol = 512;
constexpr std::size_t longest_whole_name = 60;

// Debugging information is in the file, or is found by its build id. elfutils' usual search would also ask
// servers, so traces would depend on the network.
const Dwfl_Callbacks local_files{nullptr, dwfl_build_id_find_debuginfo, dwfl_offline_section_address,
                                 nullptr};

std::string file_name(const char* path) {
    return path != nullptr ? std::filesystem::path(path).filename().string() : "";
}

// The arguments of a template can fill a page. The name of an operator may have a lone bracket.
std::string without_template_arguments(const std::string& name) {
    std::string shorter;
    int depth = 0;
    for (const char letter : name) {
        depth -= letter == '>' ? 1 : 0;
        shorter.append(depth == 0 ? 1 : 0, letter);
        depth += letter == '<' ? 1 : 0;
    }
    return depth == 0 && name.size() > longest_whole_name ? shorter : name;
}

// Alone, a short name such as "f" would be taken for the code of a type.
std::string demangled(const std::string& symbol) {
    return (symbol.rfind("_Z", 0) == 0 ? without_template_arguments(boost::core::demangle(symbol.c_str()))
                                       : symbol)
        .substr(0, longest_symbol);
}

std::string function_name(Dwarf_Die& function) {
    Dwarf_Attribute attribute;
    const char* name = dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
    name = name != nullptr ? name : dwarf_diename(&function);
    return name != nullptr ? demangled(name) : "";
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number);
    return number;
}

// Goes down to the innermost function at the address, but not into a wrapper that was inlined.
void find_function(Dwarf_Die& unit, Dwarf_Addr address, CodeSite& site) {
    Dwarf_Die* found = nullptr;
    int count = dwarf_getscopes(&unit, address, &found);
    const std::unique_ptr<Dwarf_Die, void (*)(void*)> innermost(count > 0 ? found : nullptr, std::free);
    count = innermost ? dwarf_getscopes_die(innermost.get(), &found) : 0;
    const std::unique_ptr<Dwarf_Die, void (*)(void*)> scopes(count > 0 ? found : nullptr, std::free);
    for (int index = 0; index < count; ++index) {
        Dwarf_Die& scope = scopes.get()[index];
        const bool is_inlined = dwarf_tag(&scope) == DW_TAG_inlined_subroutine;
        if (!is_inlined && dwarf_tag(&scope) != DW_TAG_subprogram) {
            continue;
        }
        site.function = function_name(scope);
        Dwarf_Files* files = nullptr;
        if (!is_inlined || !is_in_wrapper(site) || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
            return;
        }
        site.file = file_name(dwarf_filesrc(files, number_of(scope, DW_AT_call_file), nullptr, nullptr));
        site.line = static_cast<int>(number_of(scope, DW_AT_call_line));
    }
}

}  // namespace

ObjectFile::ObjectFile(const std::string& path)
    : name_(file_name(path.c_str())), session_(dwfl_begin(&local_files), dwfl_end) {
    if (std::error_code failure; session_ && std::filesystem::is_regular_file(path, failure)) {
        module_ = dwfl_report_elf(session_.get(), name_.c_str(), path.c_str(), -1, 0, true);
        dwfl_report_end(session_.get(), nullptr, nullptr);
    }
}

std::uint64_t ObjectFile::address_at(std::uint64_t offset) const {
    Dwarf_Addr bias = 0;
    Elf* elf = dwfl_module_getelf(module_, &bias);
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
            return segment.p_vaddr + (offset - segment.p_offset);
        }
    }
    return offset;
}

CodeSite ObjectFile::site_at(std::uint64_t offset) const {
    CodeSite site;
    site.object = name_;
    site.address = module_ != nullptr ? address_at(offset) : offset;
    if (module_ == nullptr) {
        return site;
    }
    GElf_Off into = 0;
    GElf_Sym symbol{};
    if (const char* name =
            dwfl_module_addrinfo(module_, site.address, &into, &symbol, nullptr, nullptr, nullptr);
        name != nullptr && into < symbol.st_size) {
        site.function = demangled(name);
    }
    // Clang writes no index from addresses to units.
    Dwarf_Addr bias = 0;
    for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module_, unit, &bias)) != nullptr;) {
        if (dwarf_haspc(unit, site.address - bias) == 1) {
            Dwarf_Line* line = dwarf_getsrc_die(unit, site.address - bias);
            site.file = file_name(dwarf_linesrc(line, nullptr, nullptr));
            dwarf_lineno(line, &site.line);
            find_function(*unit, site.address - bias, site);
            break;
        }
    }
    return site;
}

bool is_in_wrapper(const CodeSite& site) {
    const auto prefixes = {"ibv_", "rdma_post_", "hcasimdv_"};
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [&](const char* prefix) { return site.function.rfind(prefix, 0) == 0; });
}

}  // namespace hcasim::host
