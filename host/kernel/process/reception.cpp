#include "host/kernel/process/reception.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <fcntl.h>
#include <algorithm>
#include <cstring>
#include <system_error>

#include "host/kernel/process/newcomers.h"
#include "host/messages.h"
#include "host/time/bell.h"

namespace hcasim::host {
namespace {

using protocol::Greeting;

constexpr std::uint32_t address_blocks = 4096;

// Clear of the addresses that systems give a meaning to. All have as many digits, so that a program takes the
// same steps to read them, whichever block its run has.
std::uint32_t first_address_of(std::uint32_t block) {
    constexpr std::uint32_t blocks_in_row = 64;
    constexpr std::uint32_t first = 0x7f646400;  // 127.100.100.0
    return first + (block / blocks_in_row << 16) + block % blocks_in_row * protocol::address_block_size;
}

void raise_sigio_on_input(int descriptor) {
    fcntl(descriptor, F_SETOWN, getpid());
    fcntl(descriptor, F_SETFL, O_NONBLOCK | O_ASYNC);
}

struct RightsMessage {
    RightsMessage(void* data, std::size_t size) : body{data, size} {
        header.msg_iov = &body;
        header.msg_iovlen = 1;
        header.msg_control = control.data();
    }

    iovec body;
    msghdr header{};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
};

void answer(const UniqueFd& connection, std::initializer_list<int> descriptors,
            protocol::Welcome welcome = protocol::Welcome::granted) {
    RightsMessage message(&welcome, sizeof welcome);
    if (const std::size_t size = descriptors.size() * sizeof(int); size > 0) {
        auto* rights = reinterpret_cast<cmsghdr*>(message.control.data());
        *rights = {CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
        std::memcpy(CMSG_DATA(rights), descriptors.begin(), size);
        message.header.msg_controllen = CMSG_SPACE(size);
    }
    sendmsg(connection.get(), &message.header, MSG_NOSIGNAL);
}

}  // namespace

UniqueFd claim_site(RunSite& site) {
    UniqueFd listener(checked(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "cannot make a socket"));
    for (std::uint32_t block = 0; block < address_blocks; ++block) {
        site.first_address = first_address_of(block);
        site.socket_name = fmt::format("hcasim-{}", site.dotted_address_of(-1));
        sockaddr_un address{AF_UNIX, {}};
        site.socket_name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
        const auto size =
            static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + site.socket_name.size());
        if (bind(listener.get(), reinterpret_cast<sockaddr*>(&address), size) == 0) {
            checked(listen(listener.get(), SOMAXCONN), "cannot listen for programs");
            return listener;
        }
        checked(errno == EADDRINUSE ? 0 : -1, "cannot name a socket");
    }
    throw std::runtime_error("too many runs at once: no block of loopback addresses is free");
}

Reception::Reception(UniqueFd listener, ProcessTable& processes, ThreadScheduler& scheduler, int bell)
    : listener_(std::move(listener)), processes_(processes), scheduler_(scheduler), bell_(bell) {
    raise_sigio_on_input(listener_.get());
}

void Reception::attend() {
    if (Bell::take_knock()) {
        for (;;) {
            Visitor visitor{UniqueFd(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC))};
            if (!visitor.connection) {
                checked(errno == EMFILE || errno == ENFILE ? -1 : 0, "cannot answer a program");
                break;
            }
            ucred peer{};
            socklen_t size = sizeof peer;
            getsockopt(visitor.connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
            visitor.pid = peer.pid;
            visitor.uid = peer.uid;
            raise_sigio_on_input(visitor.connection.get());
            visitors_.push_back(std::move(visitor));
        }
    }
    visitors_.erase(
        std::remove_if(visitors_.begin(), visitors_.end(), [&](Visitor& visitor) { return serve(visitor); }),
        visitors_.end());
}

bool Reception::serve(Visitor& visitor) {
    if (!visitor.greeting) {
        Greeting greeting;
        RightsMessage message(&greeting, sizeof greeting);
        message.header.msg_controllen = CMSG_LEN(sizeof(int));
        const ssize_t size = recvmsg(visitor.connection.get(), &message.header, MSG_CMSG_CLOEXEC);
        if (size < 0) {
            return errno != EAGAIN;
        }
        if ((message.header.msg_flags & MSG_CTRUNC) != 0 && CMSG_FIRSTHDR(&message.header) == nullptr) {
            throw std::system_error(EMFILE, std::generic_category(), "cannot answer a program");
        }
        if (const cmsghdr* rights = CMSG_FIRSTHDR(&message.header)) {
            int gift = -1;
            std::memcpy(&gift, CMSG_DATA(rights), sizeof gift);
            visitor.gift = UniqueFd(gift);
        }
        if (size != sizeof greeting || greeting.version != protocol::version) {
            return true;
        }
        visitor.greeting = greeting;
    }
    if (visitor.greeting->kind == Greeting::Kind::process) {
        return admit_process(visitor);
    }
    if (Process* process = processes_.find(visitor.pid); process != nullptr && process->block) {
        serve_thread(visitor, *process);
    }
    return true;
}

bool Reception::admit_process(Visitor& visitor) {
    const Greeting& greeting = *visitor.greeting;
    Process* process = processes_.find(visitor.pid);
    if (greeting.node < 0 || greeting.node >= scheduler_.nodes()) {
        say(fmt::format("there is no node {}: this run has nodes 0 to {} (see --nodes)", greeting.node,
                        scheduler_.nodes() - 1));
        if (process != nullptr) {
            process->in_exec = false;  // it has not escaped
        }
        answer(visitor.connection, {}, protocol::Welcome::refused_with_message);
        return true;
    }
    if (process == nullptr) {
        const Process* parent = processes_.find(TaskWatch(visitor.pid, visitor.pid).read().parent);
        // The parent is about to tell us of it, and of when it starts.
        if (parent != nullptr && parent->block && (*parent->block)->spawns_in_flight != 0) {
            return false;
        }
        if (parent == nullptr && visitor.uid != geteuid()) {
            return true;
        }
        process =
            &processes_.expect(visitor.pid, greeting.node,
                               parent != nullptr ? parent->threads.front().get() : nullptr, scheduler_.now());
        if (parent == nullptr && scheduler_.awaits_newcomers()) {
            process->outside_files = outside_files_of(visitor.pid);
            process->is_newcomer = true;
        }
    }
    processes_.begin_image(*process, greeting, std::move(visitor.gift));
    answer(visitor.connection, {process->block->take_file().get(), bell_});
    return true;
}

void Reception::serve_thread(Visitor& visitor, Process& process) {
    protocol::Slot* slot = process.block->slot(visitor.greeting->slot);
    if (slot == nullptr) {
        return;
    }
    const auto owner = std::find_if(process.threads.begin(), process.threads.end(),
                                    [&](const auto& thread) { return thread->slot == slot; });
    if (visitor.greeting->kind == Greeting::Kind::thread && owner == process.threads.end()) {
        processes_.add_thread(process, visitor.greeting->tid, slot, nullptr, scheduler_.now());
        answer(visitor.connection, {});
    } else if (visitor.greeting->kind == Greeting::Kind::watch && owner != process.threads.end()) {
        scheduler_.ready_sets().watch(**owner, std::move(visitor.gift));
        answer(visitor.connection, {});
    } else if (owner != process.threads.end() && (*owner)->opened) {
        answer(visitor.connection, {(*owner)->opened->stand_in()});
    }
}

}  // namespace hcasim::host
