// How a program finds its node's files, and takes its ports.
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>

#include "test/kit/guest.h"

namespace {

int error_of(long result) {
    return result < 0 ? errno : 0;
}

long open_with(int directory, const char* path, std::uint64_t resolve) {
    open_how how{O_RDONLY, 0, resolve};
    return syscall(SYS_openat2, directory, path, &how, sizeof how);
}

ino_t inode_at(int directory, const std::string& path) {
    struct stat status = {};
    return fstatat(directory, path.c_str(), &status, 0) == 0 ? status.st_ino : 0;
}

int bound_socket(std::uint16_t& port, int reuses, int& error) {
    const int number = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(number, SOL_SOCKET, SO_REUSEADDR, &reuses, sizeof reuses);
    sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    error = error_of(bind(number, reinterpret_cast<sockaddr*>(&address), size));
    getsockname(number, reinterpret_cast<sockaddr*>(&address), &size);
    port = error == 0 ? ntohs(address.sin_port) : port;
    return number;
}

}  // namespace

// Wanders through sysfs at random. The path so far must always lead where the last step does from the open
// directory, and where realpath and chdir say.
GUEST_CASE(wander) {
    const std::array steps{"..",     ".",          "",           "sys",          "class",  "bus",
                           "pci",    "devices",    "pci0000:f0", "0000:f0:00.0", "driver", "subsystem",
                           "device", "infiniband", "mlx4_0",     "net",          "ib0",    "system",
                           "cpu",    "cpu1",       "node0",      "drivers",      "ports",  "mlx4_core"};
    std::mt19937 random(1);
    int arrivals = 0;
    for (int walk = 0; walk < 8; ++walk) {
        std::string path = "/sys/class/infiniband/";
        int directory = open(path.c_str(), O_RDONLY);
        for (int tries = 0; tries < 120; ++tries) {
            const std::string step = std::string(steps.at(random() % steps.size())) + '/';
            const std::string longer = path + step;
            const ino_t inode = inode_at(AT_FDCWD, longer);
            REQUIRE(inode == inode_at(directory, "./" + step));
            std::array<char, PATH_MAX> real{};
            std::array<char, PATH_MAX> working{};
            REQUIRE((realpath(longer.c_str(), real.data()) != nullptr) == (inode != 0));
            if (inode != 0) {
                REQUIRE(inode == inode_at(AT_FDCWD, real.data()));
                REQUIRE(fchdir(directory) == 0 && chdir(("./" + step).c_str()) == 0);
                REQUIRE(getcwd(working.data(), working.size()) != nullptr);
                REQUIRE(std::strcmp(working.data(), real.data()) == 0);
                close(directory);
                directory = open(".", O_RDONLY);
                path = longer;
                arrivals += std::strstr(real.data(), "0000:f0") != nullptr ? 1 : 0;
            }
        }
    }
    guest::report("arrivals", arrivals);
}

GUEST_CASE(path_calls) {
    const int classes = open("/sys/class", O_RDONLY);
    REQUIRE(open_with(classes, "infiniband/mlx4_0/fw_ver", 0) >= 0);
    REQUIRE(error_of(open_with(classes, "infiniband/mlx4_0/fw_ver", RESOLVE_NO_SYMLINKS)) == ELOOP);
    REQUIRE(error_of(open_with(classes, "../bus", RESOLVE_BENEATH)) == EXDEV);
    REQUIRE(error_of(syscall(SYS_openat2, classes, "infiniband", nullptr, sizeof(open_how))) == EFAULT);
    REQUIRE(error_of(syscall(SYS_openat, classes, 1, O_RDONLY)) == EFAULT);
    REQUIRE(error_of(openat(classes, "infiniband/mlx4_0", O_NOFOLLOW)) == ELOOP);
    REQUIRE(error_of(openat(classes, "infiniband/none/../mlx4_0", O_RDONLY)) == ENOENT);
    REQUIRE(error_of(openat(classes, "infiniband/mlx4_0/fw_ver/..", O_RDONLY)) == ENOTDIR);
    REQUIRE(error_of(openat(classes, "infiniband/mlx4_0/fw_ver/", O_RDONLY)) == ENOTDIR);
    REQUIRE(error_of(openat(-1, "infiniband", O_RDONLY)) == EBADF);

    std::string circle = "infiniband";
    for (int lap = 0; lap < 21; ++lap) {
        circle += "/mlx4_0/subsystem";
    }
    REQUIRE(error_of(openat(classes, circle.c_str(), O_RDONLY)) == ELOOP);
    REQUIRE(openat(classes, ("." + std::string(3000, '/') + "infiniband/mlx4_0").c_str(), O_RDONLY) >= 0);

    struct statfs file_system = {};
    REQUIRE(fstatfs(classes, &file_system) == 0 && file_system.f_type == SYSFS_MAGIC);
    struct stat status = {};
    REQUIRE(fstat(openat(classes, "../../dev//infiniband/./uverbs0", O_RDWR), &status) == 0);
    REQUIRE(S_ISCHR(status.st_mode));

    std::array<char, 8> text{};
    REQUIRE(fchdir(classes) == 0 && getcwd(text.data(), text.size()) == nullptr && errno == ERANGE);
    REQUIRE(readlink("/proc/self/cwd", text.data(), 6) == 6 && std::strcmp(text.data(), "/sys/c") == 0);
}

GUEST_CASE(second_bind) {
    for (const int reuse : {0, 1, 2, 3}) {
        std::uint16_t port = 0;
        int error = 0;
        close(bound_socket(port, 0, error));
        bound_socket(port, reuse & 1, error);
        bound_socket(port, reuse >> 1, error);
        REQUIRE(error == (reuse == 3 ? 0 : EADDRINUSE));
    }
}

// The side that closes first stays in TIME_WAIT.
GUEST_CASE(bind_after_closing) {
    std::uint16_t port = 0;
    for (int round = 0; round < 3; ++round) {
        int error = 0;
        const int listener = bound_socket(port, 0, error);
        REQUIRE(error == 0);
        bound_socket(port, 0, error);
        REQUIRE(error == EADDRINUSE && listen(listener, 1) == 0);
        const int client = socket(AF_INET, SOCK_STREAM, 0);
        const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
        REQUIRE(connect(client, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
        close(accept(listener, nullptr, nullptr));
        close(client);
        close(listener);
    }
}

// Holds two PDs and a CQ of the last adapter while a command runs.
GUEST_CASE(hold_resources) {
    int count = 0;
    ibv_device* device = ibv_get_device_list(&count)[1];
    REQUIRE(count == 2 && ibv_get_device_index(device) == 1 &&
            ibv_is_fork_initialized() == IBV_FORK_UNNEEDED);
    ibv_context* context = ibv_open_device(device);
    REQUIRE(ibv_alloc_pd(context) != nullptr && ibv_alloc_pd(context) != nullptr);
    REQUIRE(ibv_create_cq(context, 1, nullptr, nullptr, 0) != nullptr);
    REQUIRE(std::system(argument.c_str()) == 0);
}
