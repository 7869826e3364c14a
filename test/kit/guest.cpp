#include "test/kit/guest.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <map>

namespace guest {
namespace {

std::map<std::string, void (*)(const std::string&)>& cases() {
    static std::map<std::string, void (*)(const std::string&)> all;
    return all;
}

}  // namespace

bool add_case(const char* name, void (*body)(const std::string&)) {
    return cases().emplace(name, body).second;
}

void require(bool holds, const char* text, const char* file, int line) {
    if (!holds) {
        std::fprintf(stderr, "%s:%d: failed: %s (errno: %s)\n", file, line, text, std::strerror(errno));
        std::fflush(stdout);
        std::_Exit(1);
    }
}

std::int64_t now_ns() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void spin_for_ns(std::int64_t span) {
    for (const std::int64_t end = now_ns() + span; now_ns() < end;) {
    }
}

void report(const char* name, std::int64_t value) {
    std::printf("%s %lld\n", name, static_cast<long long>(value));
}

}  // namespace guest

int main(int count, char** words) {
    REQUIRE(count >= 2 && guest::cases().count(words[1]) == 1);
    guest::cases()[words[1]](count > 2 ? words[2] : "");
}
