#include "host/launch/lobby.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <csignal>
#include <fstream>
#include <optional>
#include <set>

#include "host/messages.h"
#include "model/config/text.h"

namespace hcasim::host {
namespace {

constexpr std::string_view invitation_format = "hcasim invitation 1";

std::string lobby_prefix() {
    return fmt::format("hcasim-up/{}/", geteuid());
}

// `use` is bind or connect.
template <class Use>
bool at_lobby(const UniqueFd& socket, const std::string& name, Use use) {
    sockaddr_un address{AF_UNIX, {}};
    const std::size_t length =
        (lobby_prefix() + name).copy(address.sun_path + 1, sizeof address.sun_path - 1);
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
    return use(socket.get(), reinterpret_cast<sockaddr*>(&address), size) == 0;
}

UniqueFd lobby_socket() {
    return UniqueFd(checked(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "cannot make a socket"));
}

// Anyone may take an abstract name, or connect to one, so both ends ask the kernel who the other is.
bool has_our_user_as_peer(const UniqueFd& connection) {
    ucred peer{};
    socklen_t size = sizeof peer;
    return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

void hand_out(int listener, const std::string& message) {
    for (;;) {
        const UniqueFd caller(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
        if (caller && has_our_user_as_peer(caller)) {
            send(caller.get(), message.data(), message.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        } else if (!caller && errno == EINVAL) {
            return;  // the lobby has been shut
        } else if (!caller) {
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
    }
}

// Empty unless a fabric of this user's has the name.
UniqueFd enter_lobby(const std::string& name) {
    UniqueFd connection = lobby_socket();
    const timeval patience{5, 0};
    setsockopt(connection.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    return at_lobby(connection, name, connect) && has_our_user_as_peer(connection) ? std::move(connection)
                                                                                   : UniqueFd();
}

config::Names fabrics_that_are_up() {
    const std::string mark = " @" + lobby_prefix();
    std::set<std::string> listed;
    std::ifstream sockets("/proc/net/unix");
    for (std::string line; std::getline(sockets, line);) {
        if (const std::size_t at = line.find(mark); at != std::string::npos) {
            listed.insert(line.substr(at + mark.size()));
        }
    }
    config::Names names;
    for (const std::string& name : listed) {
        if (enter_lobby(name)) {
            names.push_back(name);
        }
    }
    return names;
}

std::string only_fabric() {
    const config::Names names = fabrics_that_are_up();
    if (names.empty()) {
        throw std::runtime_error(
            "you have no fabric up: start `hcasim up` in another terminal, or use `hcasim node` inside "
            "`hcasim run`");
    }
    if (names.size() > 1) {
        throw std::runtime_error(
            fmt::format("you have several fabrics up ({}): choose one, as in `hcasim node --fabric {} ...`",
                        config::join(names, ", "), names.front()));
    }
    return names.front();
}

}  // namespace

Lobby::Lobby(const std::string& name, const Invitation& invitation) : listener_(lobby_socket()) {
    if (!at_lobby(listener_, name, bind)) {
        checked(errno == EADDRINUSE ? 0 : -1, "cannot name the fabric");
        throw std::runtime_error(fmt::format(
            "a fabric named '{}' is up already: join it with `hcasim node`, or give this one a --name",
            name));
    }
    checked(listen(listener_.get(), SOMAXCONN), "cannot listen for other terminals");
    const std::string message = fmt::format("{}\n{}\n{}\n{}\n{}", invitation_format, invitation.nodes,
                                            invitation.run, invitation.preload, invitation.drivers);
    // Signals must interrupt the simulator's own waits, so the thread starts with all of them blocked.
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    porter_ = std::thread(hand_out, listener_.get(), message);
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

Lobby::~Lobby() {
    shutdown(listener_.get(), SHUT_RDWR);
    porter_.join();
}

Invitation fetch_invitation(const std::string& name) {
    const std::string chosen = name.empty() ? only_fabric() : name;
    const UniqueFd connection = enter_lobby(chosen);
    if (!connection) {
        throw std::runtime_error(fmt::format(
            "you have no fabric named '{0}' up: start `hcasim up --name {0}` in another terminal", chosen));
    }
    std::array<char, 16384> message{};
    const ssize_t size = recv(connection.get(), message.data(), message.size(), 0);
    if (size <= 0) {
        throw std::runtime_error(
            fmt::format("the fabric '{}' does not answer: is `hcasim up` suspended?", chosen));
    }
    const config::Names fields = config::split({message.data(), static_cast<std::size_t>(size)}, '\n');
    if (fields.size() != 5 || fields[0] != invitation_format) {
        throw std::runtime_error(
            fmt::format("the fabric '{}' was started by another version of hcasim", chosen));
    }
    return {std::stoi(fields[1]), fields[2], fields[3], fields[4]};
}

}  // namespace hcasim::host
