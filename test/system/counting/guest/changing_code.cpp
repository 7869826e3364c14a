// Programs whose code is not what it was when it last ran.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <sstream>

#include "test/system/counting/guest/adapter.h"

using namespace guest;

namespace {

constexpr std::size_t code_page = 4096;
constexpr int all_rights = PROT_READ | PROT_WRITE | PROT_EXEC;

// mov $value, %eax; ret
void write_function(void* place, std::int32_t value) {
    std::array<std::uint8_t, 6> code{0xb8, 0, 0, 0, 0, 0xc3};
    std::memcpy(&code[1], &value, sizeof value);
    std::memcpy(place, code.data(), code.size());
}

int call(void* place) {
    asm volatile("" : : : "memory");
    return reinterpret_cast<int (*)()>(place)();
}

void* map_page(int rights, int descriptor = -1) {
    void* page = mmap(nullptr, code_page, rights, descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED,
                      descriptor, 0);
    REQUIRE(page != MAP_FAILED);
    return page;
}

std::uint64_t rewrite(void* writable, void* runnable, int times) {
    std::uint64_t hash = 0;
    for (int value = 0; value < times; ++value) {
        write_function(writable, value);
        hash = hash * 31 + call(runnable) + call(runnable);
    }
    return hash;
}

}  // namespace

// As UCX does to mmap.
COUNTED_CASE(patched_library) {
    auto* function = static_cast<char*>(dlsym(RTLD_DEFAULT, "getpgrp"));
    void* page = function - reinterpret_cast<std::uintptr_t>(function) % code_page;
    REQUIRE(call(function) == getpgid(0));
    std::uint64_t hash = 0;
    for (int value = 0; value < 50; ++value) {
        REQUIRE(mprotect(page, 2 * code_page, all_rights) == 0);
        write_function(function, value);
        REQUIRE(mprotect(page, 2 * code_page, PROT_READ | PROT_EXEC) == 0);
        hash = hash * 31 + call(function);
    }
    report_bits("hash", hash);
}

COUNTED_CASE(writable_code) {
    void* page = map_page(all_rights);
    report_bits("hash", rewrite(page, page, 100));
    // incb 1(%rip), which changes the constant of the very next instruction
    const std::array<std::uint8_t, 6> increment{0xfe, 0x05, 1, 0, 0, 0};
    std::memcpy(page, increment.data(), increment.size());
    write_function(static_cast<char*>(page) + increment.size(), 0);
    report("first", call(page));
    report("second", call(page));
}

COUNTED_CASE(code_mapped_twice) {
    const int file = memfd_create("code", 0);
    REQUIRE(ftruncate(file, code_page) == 0);
    report_bits("hash",
                rewrite(map_page(PROT_READ | PROT_WRITE, file), map_page(PROT_READ | PROT_EXEC, file), 100));
}

// The argument names two libraries.
COUNTED_CASE(reloaded_libraries) {
    std::array<std::string, 2> paths;
    std::istringstream(argument) >> paths[0] >> paths[1];
    long value = 1;
    for (int round = 0; round < 20; ++round) {
        void* library = dlopen(paths[round % 2].c_str(), RTLD_LAZY);
        REQUIRE(library != nullptr);
        value = reinterpret_cast<long (*)(long)>(dlsym(library, "multiply"))(value);
        dlclose(library);
    }
    report("value", value);
}

// More blocks than the cache holds, so that it is emptied while the caller's copies are in it.
COUNTED_CASE(much_code) {
    constexpr std::size_t blocks = 700'000;
    const std::array<std::uint8_t, 4> step{0xff, 0xc0, 0x75, 0};  // inc %eax; jnz to the next
    const std::size_t size = blocks * step.size() + code_page;
    auto* code = static_cast<std::uint8_t*>(
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    write_function(code, 0);
    std::uint8_t* end = code + 5;
    for (std::size_t block = 0; block < blocks; ++block) {
        end = std::copy(step.begin(), step.end(), end);
    }
    *end = 0xc3;
    REQUIRE(mprotect(code, size, PROT_READ | PROT_EXEC) == 0);
    report("steps", call(code));
}

GUEST_CASE(endless_rewriting) {
    open_adapter_if_any();
    void* page = map_page(all_rights);
    report_bits("hash", rewrite(page, page, 10'000));
}

GUEST_CASE(other_segment) {
    open_adapter_if_any();
    static const long word = 42;
    long found = 0;
    asm volatile("mov %%gs:(%1), %0" : "=r"(found) : "r"(&word), "m"(word));
    report("found", found);
}
