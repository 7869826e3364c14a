// The simulator's record of each program and thread in the run.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "host/kernel/file.h"
#include "host/kernel/process/memory_policy.h"
#include "host/kernel/process/shared_block.h"
#include "host/kernel/process/task_status.h"
#include "host/protocol/protocol.h"
#include "host/time/agenda.h"

namespace hcasim::host {

struct Process;
class Profiler;
class ProgramTimer;

struct FutexWait {
    UserAddress address = 0;
    std::uint32_t expected = 0;
    std::uint32_t bitset = 0;
    bool shared = false;
    std::uint64_t arrival = 0;
};

struct Thread : Appointment {
    enum class State {
        requesting,  // its request waits for simulated time to reach its clock
        ready,
        parked,
        running,  // it holds the baton
        blocked,  // in the real kernel, without the baton
        silent,   // it has computed for so long that it runs on without the baton
        free,     // on the real clock
        gone,
    };

    Thread(Process& owner, pid_t id);

    bool is_loose() const {
        return state == State::blocked || state == State::silent || state == State::free;
    }
    bool spins() const { return (wakers & protocol::spin_wakers) != 0; }
    // It is counted, and has listed the words that it reads.
    bool watches() const { return (wakers & protocol::wake_on_watched) != 0; }
    // It makes no call by which we could tell when a store reaches it.
    bool minds_any_store() const {
        return wakers == protocol::wake_on_memory || (watches() && (wakers & protocol::wake_on_memory) != 0);
    }
    bool keeps_to_itself() const { return request.is_counted != 0 && request.shares_memory == 0; }
    Time spun_until(Time now) const { return state == State::parked && spins() ? now - clock : Time{}; }
    bool may_use(int number) const { return (affinity[number / 64] >> (number % 64) & 1) != 0; }
    bool has_request() const { return slot != nullptr && slot->turn.load() == protocol::Turn::simulator; }

    Process& process;
    pid_t tid;
    int number = 0;  // within its process; unlike its tid, the same on every run
    TaskWatch watch;
    protocol::Slot* slot = nullptr;  // null until its program has greeted us
    State state = State::ready;

    Time clock{};
    Time resumed_at{};
    Time busy{};
    std::uint64_t last_turn = 0;  // counted in changes from one thread to another
    Time unrivalled_until{};      // when its latest turn began, no neighbour was due before this
    bool is_dormant = false;
    Time unwritten_until{};  // when its latest turn began, no payload was expected before this
    bool has_slept = false;  // since its latest turn
    int core = 0;
    protocol::CoreMask affinity{};
    MemoryPolicy policy;

    protocol::Request request;
    protocol::Reply reply;  // gathered until its next turn
    std::uint32_t journal_read = 0;
    std::uint32_t wakers = 0;
    std::optional<FutexWait> futex;
    const File* awaited_file = nullptr;  // only compared
    std::shared_ptr<File> opened;        // waits for its descriptor

    // The real CPU time since its last call, as far as the watchdog has seen it, and where it was spent.
    struct Silence {
        std::uint64_t hooks = 0;
        std::optional<std::chrono::nanoseconds> began;
        std::chrono::nanoseconds length{};
        std::set<std::uint64_t> places;
        std::set<std::uint64_t> states;
        int states_seen_again = 0;
    } silence;
};

struct Process {
    using OutsideFiles = decltype(protocol::Settings::outside);

    Process(pid_t id, int home);
    ~Process();

    File* file(std::int64_t descriptor) const {
        const auto found = files.find(static_cast<int>(descriptor));
        return found == files.end() ? nullptr : found->second.get();
    }

    // Also counts the laps of loops that are parked.
    Time cpu_time(Time now) const;

    pid_t pid;
    pid_t parent = 0;
    std::uint64_t number = 0;  // unlike its pid, the same on every run
    std::uint64_t images = 0;  // that it has run
    int threads_started = 0;
    int node;
    Profiler* profiler = nullptr;  // in a traced run
    std::string name;
    TaskWatch watch;
    std::optional<SharedBlock> block;
    std::shared_ptr<AddressSpace> memory;
    std::vector<std::unique_ptr<Thread>> threads;
    std::map<int, std::shared_ptr<File>> files;
    std::unique_ptr<ProgramTimer> alarm;
    std::map<int, std::unique_ptr<ProgramTimer>> timers;
    // The pipes and sockets that lead out of the run, if they are not the simulator's own.
    std::optional<OutsideFiles> outside_files;
    bool is_newcomer = false;  // it, or an ancestor, joined from another terminal

    bool trapping = false;
    bool real_clock = false;
    bool in_exec = false;  // a new image is loading, and has not greeted us yet
    bool was_signalled = false;
    bool uses_adapter = false;
    bool has_spun = false;
    bool chooses_places = false;      // it has set an affinity or a memory policy
    bool has_dormant_timers = false;  // they count its CPU time, and none has passed
    bool gone = false;

    Time born{};
    Time busy{};
    std::chrono::nanoseconds uncharged{};  // real computing since it opened the adapter
    // Places in its code that were silent until something was written to its memory.
    std::set<std::uint64_t> waiting_places;
};

}  // namespace hcasim::host
