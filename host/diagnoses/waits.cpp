#include "host/diagnoses/waits.h"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

#include "hcasim/dice.h"
#include "host/diagnoses/stuck_queues.h"
#include "host/kernel/cm/channel.h"
#include "host/kernel/event_file.h"

namespace hcasim::host {
namespace {

// A thread has no slot before its program has greeted us, nor once it has ended.
const auto& idling_of(const Thread& thread) {
    static const decltype(protocol::Slot::idling) never_idle{};
    return thread.slot != nullptr ? thread.slot->idling : never_idle;
}

// Such as "socket:[1234]".
std::string target_of_link(const std::filesystem::path& link) {
    std::error_code ignored;
    return std::filesystem::read_symlink(link, ignored);
}

// In the tables of /proc/net, `state` stands in the fourth column of a listening socket's line.
void add_listeners(std::set<std::string>& sockets, const char* table, const char* state,
                   std::size_t inode_column) {
    std::ifstream file(table);
    for (std::string line; std::getline(file, line);) {
        std::istringstream stream(line);
        const std::vector<std::string> columns{std::istream_iterator<std::string>(stream), {}};
        if (columns.size() > inode_column && columns[3] == state) {
            sockets.insert("socket:[" + columns[inode_column] + "]");
        }
    }
}

// By thread, since /proc shows no descriptors for a process whose first thread has ended.
bool holds_listening_socket(const Thread& thread) {
    std::set<std::string> listeners;
    add_listeners(listeners, "/proc/net/tcp", "0A", 9);
    add_listeners(listeners, "/proc/net/tcp6", "0A", 9);
    add_listeners(listeners, "/proc/net/unix", "00010000", 6);
    std::error_code error;
    for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/fd", thread.tid), error), end;
         !error && entry != end; entry.increment(error)) {
        if (listeners.count(target_of_link(entry->path())) > 0) {
            return true;
        }
    }
    return false;
}

bool accepts(const Thread& thread) {
    const std::int64_t call = idling_of(thread).system_call;
    return call == SYS_accept || call == SYS_accept4;
}

std::string describe_descriptor_wait(const Thread& thread) {
    const std::optional<int> number = awaited_descriptor(thread);
    if (!number) {
        return accepts(thread) ? "waits for a connection" : "waits in poll, select or epoll_wait";
    }
    if (const auto* events = dynamic_cast<const EventFile*>(thread.process.file(*number))) {
        return events->kind() == EventFile::Kind::completions ? "waits in ibv_get_cq_event"
                                                              : "waits in ibv_get_async_event";
    }
    if (dynamic_cast<const cm::EventChannel*>(thread.process.file(*number)) != nullptr) {
        return "waits in rdma_get_cm_event";
    }
    if (thread.process.file(*number) != nullptr) {
        return fmt::format("waits for an event on descriptor {}", *number);
    }
    const std::string target = target_of_link(fmt::format("/proc/{}/fd/{}", thread.tid, *number));
    return fmt::format("waits on descriptor {} ({})", *number, target.substr(0, target.find(":[")));
}

std::string describe_activity(const Thread& thread) {
    // Its request says what it does, whether or not that has been served yet.
    const bool is_parked =
        thread.slot != nullptr && !thread.is_loose() && thread.request.call == protocol::Call::wait;
    const std::uint32_t wakers = is_parked ? thread.request.wakers : 0;
    if (idling_of(thread).subject != 0) {
        return describe_polling(thread.process, idling_of(thread).subject);
    }
    if (thread.futex) {
        return "waits for a lock, a condition or another thread";
    }
    if ((wakers & (protocol::wake_on_memory | protocol::wake_on_watched)) != 0) {
        return "spins on memory that nothing writes";
    }
    if ((wakers & protocol::wake_on_child) != 0) {
        return "waits for a child";
    }
    if ((wakers & protocol::wake_on_io) != 0 || thread.awaited_file != nullptr) {
        return describe_descriptor_wait(thread);
    }
    return is_parked ? "sleeps" : "runs";
}

}  // namespace

std::optional<int> awaited_descriptor(const Thread& thread) {
    if (thread.awaited_file != nullptr) {
        return static_cast<int>(thread.request.arguments[0]);
    }
    switch (idling_of(thread).system_call) {
        case SYS_read:
        case SYS_readv:
        case SYS_recvfrom:
        case SYS_recvmsg:
        case SYS_write:
        case SYS_writev:
        case SYS_sendto:
        case SYS_sendmsg:
        case SYS_connect:
        case SYS_flock:
            return static_cast<int>(idling_of(thread).first_argument);
        default:
            return std::nullopt;
    }
}

Wait wait_of(const Thread& thread, OutsideWaits outside) {
    const protocol::Request& request = thread.request;
    const bool minds_outside = ((request.wakers | idling_of(thread).wakers) & protocol::wake_on_outside) != 0;
    if (thread.slot == nullptr || thread.is_loose() || thread.process.real_clock || thread.process.in_exec ||
        (minds_outside && outside == OutsideWaits::ignored)) {
        return Wait::none;
    }
    if (idling_of(thread).spun >= protocol::long_spin) {
        return Wait::polls;
    }
    if (request.call == protocol::Call::wait && (request.wakers & protocol::wake_on_completion) == 0 &&
        request.stretch >= protocol::long_spin / 2) {
        return Wait::spins_on_memory;
    }
    // A spinner that is not counted looks again after a time that doubles, in case it has missed a store.
    if (request.call == protocol::Call::wait && request.wakers == protocol::wake_on_memory &&
        request.until - thread.clock >= protocol::long_spin / 2) {
        return Wait::spins_on_memory;
    }
    if (thread.state != Thread::State::parked || thread.due() != never) {
        return Wait::none;
    }
    if (thread.futex) {
        return Wait::futex;
    }
    if ((request.wakers & protocol::wake_on_io) != 0 || thread.awaited_file != nullptr) {
        return Wait::descriptor;
    }
    return (request.wakers & protocol::wake_on_child) != 0 ? Wait::child : Wait::sleeps;
}

std::optional<std::uint64_t> fingerprint_of_waits(const std::vector<Thread*>& threads, OutsideWaits outside,
                                                  std::uint64_t seed) {
    for (const Thread* thread : threads) {
        if (wait_of(*thread, outside) == Wait::none) {
            return std::nullopt;
        }
        seed = Dice(seed ^ thread->slot->idling.advances).roll();
    }
    return seed;
}

std::string describe_wait(const Thread& thread) {
    std::vector<const Thread*> threads;
    for (const auto& other : thread.process.threads) {
        if (other->state != Thread::State::gone) {
            threads.push_back(other.get());
        }
    }
    const auto number = std::find(threads.begin(), threads.end(), &thread) - threads.begin() + 1;
    return fmt::format("{}{} on node {} {}", threads.size() > 1 ? fmt::format("thread {} of ", number) : "",
                       thread.process.name, thread.process.node, describe_activity(thread));
}

bool awaits_clients(const Process& process) {
    const auto listens = [](const auto& file) { return file.second->is_listening(); };
    const auto may_accept = [](const auto& thread) {
        return wait_of(*thread) == Wait::descriptor ? !awaited_descriptor(*thread)
                                                    : (idling_of(*thread).wakers & protocol::wake_on_io) != 0;
    };
    const auto& threads = process.threads;
    const auto acceptor = std::find_if(threads.begin(), threads.end(), may_accept);
    return std::any_of(process.files.begin(), process.files.end(), listens) ||
           (acceptor != threads.end() && holds_listening_socket(**acceptor));
}

}  // namespace hcasim::host
