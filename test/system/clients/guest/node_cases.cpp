// What a program finds on its node besides the adapter.
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include <array>
#include <cstdio>

#include "test/kit/guest.h"

namespace {

void print_interface(const char* name, const sockaddr* address) {
    if (address != nullptr && address->sa_family == AF_INET) {
        std::printf("%s %u %s\n", name, if_nametoindex(name),
                    inet_ntoa(reinterpret_cast<const sockaddr_in*>(address)->sin_addr));
    }
}

}  // namespace

GUEST_CASE(interfaces_by_netlink) {
    ifaddrs* list = nullptr;
    REQUIRE(getifaddrs(&list) == 0);
    for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
        print_interface(entry->ifa_name, entry->ifa_addr);
    }
    freeifaddrs(list);
}

GUEST_CASE(interfaces_by_ioctl) {
    std::array<ifreq, 8> entries{};
    ifconf list{sizeof entries, {reinterpret_cast<char*>(entries.data())}};
    REQUIRE(ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCGIFCONF, &list) == 0);
    for (std::size_t index = 0; index < list.ifc_len / sizeof(ifreq); ++index) {
        print_interface(entries.at(index).ifr_name, &entries.at(index).ifr_addr);
    }
}

GUEST_CASE(huge_pages) {
    constexpr std::size_t huge_page = 2 << 20;
    void* mapped = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
    REQUIRE(mapped != MAP_FAILED && reinterpret_cast<std::uintptr_t>(mapped) % huge_page == 0);
    static_cast<volatile char*>(mapped)[huge_page - 1] = 1;
    REQUIRE(munmap(mapped, huge_page) == 0);

    const int segment = shmget(IPC_PRIVATE, 1, SHM_HUGETLB | IPC_CREAT | 0600);
    void* attached = shmat(segment, nullptr, 0);
    REQUIRE(shmctl(segment, IPC_RMID, nullptr) == 0);
    static_cast<volatile char*>(attached)[huge_page - 1] = 1;
}
