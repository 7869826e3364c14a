#include "host/preload/process.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstring>

#include "host/preload/calls/served_files.h"
#include "host/preload/counting.h"
#include "host/preload/environment.h"
#include "host/preload/machine.h"
#include "host/preload/replace.h"
#include "host/preload/syscall.h"
#include "host/preload/text.h"
#include "host/preload/thread.h"

namespace hcasim::preload {

OwnProcess process;

namespace {

using protocol::Greeting;
using Descriptors = std::array<int, 2>;

constexpr int exit_own_failure = 125;

sockaddr_un simulator_address{};
socklen_t simulator_address_size = 0;
int home_node = 0;

struct GreetingMessage {
    explicit GreetingMessage(Greeting& greeting) : body{&greeting, sizeof greeting} {
        header.msg_iov = &body;
        header.msg_iovlen = 1;
    }

    iovec body;
    msghdr header{};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Descriptors))> control{};
};

long despite_signals(const Syscall& call) {
    long result = 0;
    do {
        result = call.run();
    } while (result == -EINTR);
    return result;
}

// A connection lasts for one exchange: a descriptor kept open would be at the mercy of the program.
long greet(Greeting greeting, int gift, Descriptors& received) {
    const long connection = raw(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (failed(connection)) {
        return connection;
    }
    greeting.tid = static_cast<std::int32_t>(raw(SYS_gettid));
    GreetingMessage message(greeting);
    message.header.msg_control = message.control.data();
    auto* rights = reinterpret_cast<cmsghdr*>(message.control.data());
    if (gift >= 0) {
        *rights = {CMSG_LEN(sizeof gift), SOL_SOCKET, SCM_RIGHTS};
        std::memcpy(CMSG_DATA(rights), &gift, sizeof gift);
        message.header.msg_controllen = CMSG_SPACE(sizeof gift);
    }
    long result =
        despite_signals(make_syscall(SYS_connect, connection, &simulator_address, simulator_address_size));
    if (!failed(result)) {
        result = despite_signals(make_syscall(SYS_sendmsg, connection, &message.header, MSG_NOSIGNAL));
    }
    if (!failed(result)) {
        message.header.msg_controllen = message.control.size();
        result = despite_signals(make_syscall(SYS_recvmsg, connection, &message.header, MSG_CMSG_CLOEXEC));
    }
    raw(SYS_close, connection);
    if (result <= 0) {
        return result == 0 ? -ECONNREFUSED : result;
    }
    if (*static_cast<protocol::Welcome*>(message.body.iov_base) == protocol::Welcome::refused_with_message) {
        raw(SYS_exit_group, exit_own_failure);
    }
    if ((message.header.msg_flags & MSG_CTRUNC) != 0) {
        return -EMFILE;
    }
    if (message.header.msg_controllen != 0) {
        std::memcpy(received.data(), CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
    }
    return 0;
}

template <class Shared>
Shared* map_shared(int descriptor, Shared* in_place_of) {
    const long address = raw(SYS_mmap, in_place_of, sizeof(Shared), PROT_READ | PROT_WRITE,
                             MAP_SHARED | (in_place_of != nullptr ? MAP_FIXED : 0), descriptor, 0);
    raw(SYS_close, descriptor);
    if (failed(address)) {
        die("this process has no address space left for the simulator's memory (see `ulimit -v`)");
    }
    raw(SYS_madvise, address, sizeof(Shared), MADV_DONTDUMP);
    return reinterpret_cast<Shared*>(address);
}

void join(bool forked) {
    Greeting greeting;
    greeting.node = home_node;
    greeting.trapping = process.trapping ? 1 : 0;
    greeting.forked = forked ? 1 : 0;

    const long memory = raw(SYS_openat, AT_FDCWD, "/proc/self/mem", O_RDWR | O_CLOEXEC);
    Descriptors received{-1, -1};
    const long result = greet(greeting, static_cast<int>(memory), received);
    raw(SYS_close, memory);
    if (failed(result)) {
        die(result == -EMFILE
                ? "this process has too few descriptors left to reach the simulator (see `ulimit -n`)"
                : "the simulator is gone, or has refused this process");
    }
    process.block = map_shared(received[0], process.block);
    process.bell = map_shared(received[1], process.bell);
    // Under Yama only an ancestor may copy our memory quickly, and the simulator of `hcasim up` is none.
    raw(SYS_prctl, PR_SET_PTRACER, settings().simulator);
    begin_thread(process.block->slots[0]);
}

// The loader passes the environment; the C library's own pointer to it is not yet set.
__attribute__((constructor)) void start(int /*count*/, char** /*arguments*/, char** environment) {
    // Later, dlsym could come inside a signal handler or a sanitizer, and would clear the program's dlerror.
    for (Replaced* replaced = __start_hcasim_replaced; replaced != __stop_hcasim_replaced; ++replaced) {
        next_of(*replaced);
    }
    const char* run = find_variable(environment, protocol::run_variable);
    const char* node = find_variable(environment, protocol::node_variable);
    const std::size_t length = run == nullptr ? 0 : std::strlen(run);
    if (length == 0 || length + 1 >= sizeof simulator_address.sun_path) {
        return;
    }
    simulator_address.sun_family = AF_UNIX;
    std::memcpy(simulator_address.sun_path + 1, run, length);
    simulator_address_size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
    home_node = node == nullptr ? 0 : static_cast<int>(leading_number(node));
    remember_environment(environment);

    process.trapping = machine::prepare_traps(environment);
    if (!process.trapping) {
        pthread_atfork(nullptr, nullptr, join_after_fork);
    }
    join(false);
    adopt_inherited_files();
}

}  // namespace

void join_after_fork() {
    process.sleeps = thread.sleeps = 0;
    counting::after_fork();
    forget_waiting_calls();
    join(true);
}

void announce_thread(std::uint32_t slot) {
    Greeting greeting;
    greeting.kind = Greeting::Kind::thread;
    greeting.slot = slot;
    Descriptors received{-1, -1};
    if (failed(greet(greeting, -1, received))) {
        die("a new thread cannot reach the simulator");
    }
}

bool hand_over_set(std::uint32_t slot, int set) {
    Greeting greeting;
    greeting.kind = Greeting::Kind::watch;
    greeting.slot = slot;
    Descriptors received{-1, -1};
    return !failed(greet(greeting, set, received));
}

long fetch_descriptor(std::uint32_t slot) {
    Greeting greeting;
    greeting.kind = Greeting::Kind::descriptor;
    greeting.slot = slot;
    Descriptors received{-1, -1};
    const long result = greet(greeting, -1, received);
    return failed(result) ? result : received[0];
}

long own_status_field(std::string_view label) {
    std::array<char, 512> buffer{};
    const long file = raw(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    raw(SYS_read, file, buffer.data(), buffer.size() - 1);
    raw(SYS_close, file);
    const std::size_t found = std::string_view(buffer.data()).find(label);
    return found == std::string_view::npos ? 0 : leading_number(buffer.data() + found + label.size());
}

void die(std::string_view reason) {
    FixedText<200> line;
    line << "hcasim: " << reason << "\n";
    raw(SYS_write, 2, line.c_str(), line.view().size());
    for (;;) {
        raw(SYS_exit_group, exit_own_failure);
    }
}

}  // namespace hcasim::preload

// AddressSanitizer would otherwise refuse to start behind another preloaded library.
HCASIM_EXPORT const char*
__asan_default_options() {  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
    return "verify_asan_link_order=0";
}
