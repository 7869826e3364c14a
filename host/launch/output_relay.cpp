#include "host/launch/output_relay.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <string_view>

#include "host/messages.h"

namespace hcasim::host {
namespace {

constexpr std::size_t pipe_capacity = 65536;
constexpr std::size_t longest_line = std::size_t{1} << 20;

// False if nobody reads any more.
bool write_whole(int descriptor, std::string_view text) {
    for (ssize_t written = 0; !text.empty(); text.remove_prefix(written)) {
        if (written = write(descriptor, text.data(), text.size()); written < 0) {
            return false;
        }
    }
    return true;
}

}  // namespace

OutputRelay::OutputRelay()
    : readable_(checked(epoll_create1(EPOLL_CLOEXEC), "cannot watch the commands' output")),
      stop_(checked(eventfd(0, EFD_CLOEXEC), "cannot watch the commands' output")) {
    epoll_event event{EPOLLIN, {nullptr}};
    epoll_ctl(readable_.get(), EPOLL_CTL_ADD, stop_.get(), &event);
    // Signals are for the simulator's thread.
    sigset_t all;
    sigset_t former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    thread_ = std::thread([this] { serve(); });
    pthread_sigmask(SIG_SETMASK, &former, nullptr);
}

OutputRelay::~OutputRelay() {
    eventfd_write(stop_.get(), 1);
    thread_.join();
    for (RelayedPipe& pipe : pipes_) {
        take(pipe);
        pass_on(pipe, true);
    }
}

UniqueFd OutputRelay::open(std::string prefix, int destination) {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe for a command's output");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    const std::lock_guard lock(mutex_);
    epoll_event event{EPOLLIN,
                      {&pipes_.emplace_back(RelayedPipe{UniqueFd(ends[0]), std::move(prefix), destination})}};
    epoll_ctl(readable_.get(), EPOLL_CTL_ADD, ends[0], &event);
    return UniqueFd(ends[1]);
}

void OutputRelay::catch_up() {
    const std::lock_guard lock(mutex_);
    for (RelayedPipe& pipe : pipes_) {
        take(pipe);
    }
}

void OutputRelay::serve() {
    for (epoll_event event{};;) {
        if (epoll_wait(readable_.get(), &event, 1, -1) != 1) {
            continue;
        }
        if (event.data.ptr == nullptr) {
            return;
        }
        const std::lock_guard lock(mutex_);
        take(*static_cast<RelayedPipe*>(event.data.ptr));
    }
}

void OutputRelay::take(RelayedPipe& pipe) {
    std::array<char, pipe_capacity> bytes;
    const ssize_t size = read(pipe.reader.get(), bytes.data(), bytes.size());
    if (size >= 0) {
        pipe.unfinished_line.append(bytes.data(), size);
        pass_on(pipe, size == 0 || pipe.unfinished_line.size() > longest_line);
    }
    if (size == 0) {
        pipe.reader = UniqueFd();
    }
}

void OutputRelay::pass_on(RelayedPipe& pipe, bool ends_line) {
    std::string& text = pipe.unfinished_line;
    text += ends_line && !text.empty() && text.back() != '\n' ? "\n" : "";
    std::string lines;
    std::size_t from = 0;
    for (std::size_t end = 0; (end = text.find('\n', from)) != std::string::npos; from = end + 1) {
        lines.append(pipe.prefix).append(text, from, end + 1 - from);
    }
    text.erase(0, from);
    // The command then gets the SIGPIPE that it would get without us.
    if (!write_whole(pipe.destination, lines)) {
        pipe.reader = UniqueFd();
    }
}

}  // namespace hcasim::host
