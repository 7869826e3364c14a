// The border between a program's process and the simulator. Both come from one build, and check `version`.
// A process shares one block of memory with the simulator, which trusts nothing that it reads there.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "hcasim/card/limits.h"
#include "hcasim/time.h"
#include "host/protocol/driver_event.h"
#include "host/protocol/host_cpu.h"
#include "host/protocol/instruction_costs.h"
#include "host/protocol/numa.h"
#include "host/protocol/register_pages.h"

namespace hcasim::protocol {

inline constexpr std::uint32_t version = 1;

// The name of the simulator's abstract socket, and the node that a new program joins.
inline constexpr const char* run_variable = "HCASIM_RUN";
inline constexpr const char* node_variable = "HCASIM_NODE";

// Sent on a fresh connection, which is the only way that descriptors travel.
struct Greeting {
    enum class Kind : std::uint32_t {
        process,     // brings /proc/self/mem; the answer brings the ProcessBlock and the Bell
        thread,      // a thread whose creation we did not see has claimed `slot`
        watch,       // brings an epoll set of all that the thread in `slot` waits for
        descriptor,  // the answer brings the stand-in of the file that the thread in `slot` just opened
    };
    std::uint32_t version = protocol::version;
    Kind kind = Kind::process;
    std::int32_t node = 0;
    std::int32_t tid = 0;
    std::uint32_t slot = 0;
    std::uint32_t trapping = 0;  // system calls, rdtsc and spins are all caught
    std::uint32_t forked = 0;    // same image as the parent, so it has the parent's descriptors
};

// The one byte of the answer.
enum class Welcome : std::uint8_t { granted, refused_with_message };

// Each call is served when simulated time reaches the caller's clock. Arguments are in brackets.
enum class Call : std::uint32_t {
    sync,
    flush_journal,    // served at once
    wait,             // until Request::until, or what Request::wakers names
    futex_wait,       // [address, expected, bitset, shared]
    futex_wake,       // [address, count, bitset, shared] -> the number woken
    yield,            // lets a thread that waits for the core have it
    list_regions,     // -> ranges: the pages that DMA can reach, apart from those of queues
    notify_io,        // [whether one was closed]: a descriptor may have become ready for someone
    notify_signal,    // [pid, or 0 for any]
    signal_group,     // [process group, or -1 for all, signal]: those that are in the run
    cpu_time,         // [pid or tid, whether a thread] -> {its simulated CPU time}
    is_member,        // [pid] -> whether the process is in the run
    thread_spawned,   // [slot, tid, address cleared at exit]
    process_spawned,  // [pid, whether it has called exec]
    exec_begins,
    exec_failed,
    refused,       // text: why a library is about to refuse a call by itself
    thread_exits,  // [address cleared at exit]
    process_exits,
    listening,     // [port]
    remote_shell,  // the program is connecting to an ssh server
    prepare_path,  // text: a redirected path that is about to be used -> the length of a start of it that is
                   // settled
    rdma_netlink,  // [n], text: a request -> text: message n of the answer, and its size; then 0 or an error
    file_open,     // text: a name in /dev/infiniband
    file_adopt,    // [descriptor]: the number under which the opened file was installed
    file_read,     // [descriptor, buffer, size]
    file_await,    // [descriptor]: until it has something to read -> whether the thread slept
    file_write,    // [descriptor, buffer, size]
    file_map,      // [descriptor, offset, size]
    file_copy,     // [descriptor, its duplicate]
    file_close,    // [descriptor]
    file_send,     // [descriptor]: it is on its way through a socket
    file_receive,  // [descriptor, inode]: it came through a socket -> whether it is one of ours
    timer_create,  // [clock, signal or 0, value, tid or 0] -> id
    timer_open,    // [clock]: a timerfd
    timer_get,     // [TimerKind, id] -> clock, {remaining, interval}
    timer_set,     // [TimerKind, id, interval], first due at Request::until; answers as timer_get did before
    timer_delete,  // [id]
    affinity_get,  // [tid] -> text: a CoreMask
    affinity_set,  // [tid], text: a CoreMask

    memory_policy_get,  // -> mode, {nodes}
    memory_policy_set,  // [mode, nodes]
    memory_bind,        // [mode, nodes, address, size], for the pages that have not been touched
    memory_move,        // likewise, for all of them
    memory_node,        // [address] -> its NUMA node

    // [address, size, PageFate] -> a receipt if private pages are pinned there; ranges: spare mappings to
    // unmap. Or {start, end}, which must be given a spare mapping before the call is made again.
    pages_at_risk,
    pages_spared,    // [address, size, the address of their spare mapping or 0]
    pages_returned,  // [address, size, their new address, receipt]
    pages_removed,   // [address, size]: from the object that is mapped there
    file_cut,        // [device, inode, offset, size]
};

// What a system call is about to do to the pages of a range.
enum class PageFate : std::int64_t {
    unmapped,
    emptied,  // the mapping stays, and so do shared pages
    write_protected,
    detached,  // the range is the System V segment at the address
};

// Why a program's times may be wrong.
enum class Doubt : std::uint32_t {
    skipped_laps,
    late_store,  // a loop that reads the clock, and is not counted, ran past a write
    too_many_threads,
    // After these the process is not counted.
    no_decoder,
    no_room_for_copies,
    no_memory_map,
    unknown_instruction,
    rewrites_code,
    count,
};

// A device that is closed lives on while its pages are mapped. The simulator then knows it by this number.
constexpr std::int64_t key_after_close(std::int64_t descriptor) {
    return ~descriptor;
}

enum class TimerKind : std::int64_t { alarm, posix, descriptor };

// What ends a wait, besides its deadline and a signal.
enum Waker : std::uint32_t {
    wake_on_io = 1U << 0,
    wake_on_child = 1U << 1,
    wake_on_completion = 1U << 2,  // the thread spins on calls, such as polls of a CQ
    wake_on_memory = 1U << 3,      // the thread spins on a load
    wake_on_outside = 1U << 4,     // something that is not simulated may end the wait
    wake_on_watched = 1U << 5,     // a counted loop reads the slot's `ranges`, and no other memory
    wake_on_ready_set =
        1U << 6,  // beside wake_on_io: only if the set that the thread has handed over is ready
};

// A thread that waits for any of these keeps its core.
inline constexpr std::uint32_t spin_wakers = wake_on_completion | wake_on_memory | wake_on_watched;

struct Request {
    Call call = Call::sync;
    std::uint32_t wakers = 0;
    std::uint8_t progressed = 0;  // since the last request, the thread did more than look and find nothing
    std::uint8_t spinning = 0;
    std::uint8_t is_counted = 0;
    std::uint8_t computed = 0;  // since the last request, it ran counted instructions
    std::uint8_t was_secluded = 0;
    std::uint8_t shares_memory = 0;  // with other processes
    std::uint8_t expects_dma = 0;    // even if no other node sends
    Time stretch{};                  // how long it has computed or spun since it last progressed
    Time until = never;
    std::array<std::int64_t, 4> arguments{};
};

struct Reply {
    std::int64_t value = 0;  // as a system call returns it
    std::array<std::int64_t, 2> extra{};
    std::uint64_t descriptor_address = 0;
    std::uint32_t opened = 0;   // a file was opened: fetch its descriptor, and store it at the address above
    std::uint32_t changed = 0;  // the process's memory may have changed since the request
    std::uint32_t signalled = 0;  // the wait ended because the process was sent a signal
    std::uint32_t finish = 0;     // the run is over: flush the output and exit
};

inline constexpr std::size_t max_cores = 256;
using CoreMask = std::array<std::uint64_t, max_cores / 64>;

enum class Turn : std::uint32_t { unused, thread, simulator };

// What a thread is doing, for the watchdog.
enum class ThreadActivity : std::uint32_t { program, counted, hook, writing_outside };

// A loop that has found nothing for this long lets the simulator have a look at it.
inline constexpr Time long_spin = std::chrono::seconds(1);

// What tells a hang from a wait, and describes it.
struct Idling {
    std::uint64_t advances;  // counts the times that the thread did more than look
    std::int64_t system_call;
    std::int64_t first_argument;
    // Of a loop that finds nothing: what it looks at, what could end it, and its age unless it reads a clock.
    std::uint64_t subject;
    std::uint32_t wakers;
    Time spun;
    Time followed_until;  // set by the simulator: until then, none of the loop's laps is skipped
};

struct AddressRange {
    std::uint64_t begin;
    std::uint64_t end;
};

// One thread's end of the baton.
struct alignas(64) Slot {
    static constexpr std::uint32_t journal_cells = 1024;
    static constexpr std::size_t most_ranges = 64;

    std::atomic<Turn> turn;
    std::atomic<std::uint32_t> asleep;   // 0, or 1 more than the index of its futex in the Bell
    std::atomic<std::int32_t> host_cpu;  // where it last waited
    std::atomic<std::uint32_t> watched;  // the simulator spins on `turn`, so there is no need to ring
    std::uint32_t ticket;                // its name at the Bell

    // Apart from `turn`, on which the thread spins while these are written.
    alignas(64) Time clock;
    // Up to `horizon` nothing can change the thread's memory; up to `io_horizon` nothing happens at all.
    std::atomic<Time> horizon;
    std::atomic<Time> io_horizon;
    // Counted instructions may go a little further, as a store of another core's takes time to arrive.
    std::atomic<Time> block_horizon;
    std::atomic<Time> poll_horizon;  // nearer than that if only completions can arrive
    Time secluded_horizon;           // for a thread that keeps away from its registered memory
    Time resumed_at;
    Time busy;          // simulated CPU time before `resumed_at`
    Time process_busy;  // that of all its process's threads
    std::uint32_t core;
    std::uint32_t gets_only_completions;  // up to its horizons
    std::uint32_t others_wait_for_io;
    std::uint32_t others_wait_for_core;
    std::uint32_t is_disturbed;        // while it was parked, another thread changed a word that it watches
    std::uint32_t runs_often;          // so staying awake for its next turn is worth while
    std::atomic<std::uint32_t> loose;  // the thread runs without the baton, and must ask for it back
    Request request;
    Reply reply;

    std::atomic<ThreadActivity> activity;
    std::atomic<std::uint32_t> signal_arrived;
    std::atomic<std::uint64_t> hooks;  // counts the calls that moved the clock
    // Where the latest probe found the thread, and the real CPU time that it had used by then.
    std::atomic<std::uint64_t> probed_place;
    std::atomic<std::uint64_t> probed_state;  // a hash of its registers, or 0
    std::atomic<std::int64_t> probed_cpu_ns;
    std::atomic<std::int64_t> computing_ns;  // estimate of the real CPU time spent between calls

    // While the first is odd, a silent thread stands still in its probe, and shows so by copying it.
    std::atomic<std::uint32_t> hold;
    std::atomic<std::uint32_t> held;

    Idling idling;

    // A ring of events. The bytes of an MMIO write fill the cells after it.
    std::atomic<std::uint32_t> journal_written;
    std::atomic<std::uint32_t> journal_read;
    alignas(64) std::array<DriverEvent, journal_cells> journal;

    std::array<char, 256> text;
    std::uint32_t range_count;
    std::array<AddressRange, most_ranges> ranges;

    // Whoever gets the baton would miss these lines in its cache one after the other.
    void prefetch(std::uint32_t journal_position) const {
        constexpr std::size_t line = 64;
        constexpr std::size_t journal_lines = 4;
        for (std::size_t offset = offsetof(Slot, clock); offset < offsetof(Slot, journal); offset += line) {
            prefetch_to_write(reinterpret_cast<const char*>(this) + offset);
        }
        for (std::size_t cell = 0; cell < journal_lines * line / sizeof(DriverEvent);
             cell += line / sizeof(DriverEvent)) {
            prefetch_to_write(&journal[(journal_position + cell) % journal_cells]);
        }
    }
};

inline constexpr std::size_t max_mmio_bytes = 256;

constexpr std::uint32_t cells_for(std::size_t bytes) {
    return static_cast<std::uint32_t>((bytes + sizeof(DriverEvent) - 1) / sizeof(DriverEvent));
}

struct FileIdentity {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
};

// A node's one network interface besides the loopback.
struct Interface {
    static constexpr int index = 2;

    std::array<char, 16> name{};
    std::uint32_t type = 0;  // ARPHRD_*
    std::uint32_t mtu = 0;
    std::array<std::uint8_t, 20> hardware_address{};
    std::uint32_t hardware_address_size = 0;
};

using DriverCosts = std::array<Time, static_cast<std::size_t>(DriverStep::count)>;

struct ThreadCosts {
    DriverCosts steps{};         // of every post and poll, whichever provider runs
    DriverCosts kernel_steps{};  // likewise, for contexts on the kernel path
    Time softirq{};
    Time waking{};
    Time numa_distance{};
    Time call_gap{};
    Time clock_read{};
    Time counter_read{};
    Time system_call{};
    Time cache_transfer{};
    bool counts_instructions = false;
    InstructionCosts instructions;
};

struct Settings {
    ThreadCosts costs;
    card::FamilyLimits limits;
    std::array<PageLayout, 2> page_layouts{};
    std::uint32_t has_owner_bits = 0;  // so that a WQE counts as posted before its doorbell
    std::uint32_t starts_on_kernel_path = 0;
    NumaLayout numa;
    std::int64_t calendar_start = 0;  // in seconds since 1970
    Time jitter{};
    std::uint64_t seed = 0;
    Time lookahead{};
    double counter_hz = 0;
    double adapter_hz = 0;
    std::uint32_t cores = 0;
    std::uint32_t tracing = 0;
    std::uint32_t strict = 0;
    std::int32_t simulator = 0;  // its pid
    std::int32_t node = 0;
    std::uint64_t image_number = 0;  // tells the programs of a run apart, and is the same on every run
    std::uint32_t address = 0;       // the node's IPv4 address, in host order
    Interface interface;
    std::array<char, 65> host_name{};
    std::array<char, 256> tree{};  // the directory that stands for "/" in redirected paths
    // Paths that lead into the tree. One that ends in '*' is a prefix.
    std::array<std::array<char, 64>, 40> redirected{};
    std::array<FileIdentity, 16> outside{};  // pipes and sockets that the run inherited
    std::uint32_t slot_count = 0;
    // The descriptors of the simulator's files that have come through exec.
    std::uint32_t inherited_count = 0;
    std::array<std::int32_t, 256> inherited{};
};

// A run owns 512 loopback addresses: one for each node, and a spare 256 higher for IPv6-only listeners.
inline constexpr std::uint32_t address_block_size = 512;
inline constexpr std::uint32_t spare_address_offset = 256;

inline constexpr std::uint32_t max_threads = 2048;
inline constexpr std::uint32_t max_timers = 65536;
// Only the kernel can send a signal in its own name, so that of alarm() comes as a timer's, with this id.
inline constexpr int alarm_timer_id = -1;

// Mostly untouched. Under a limit on the size of files, it ends after `settings.slot_count` slots.
struct ProcessBlock {
    Settings settings;
    std::atomic<std::uint32_t> real_clock;  // the process keeps the wall clock, and never waits for the baton
    std::atomic<std::uint32_t> spawns_in_flight;
    std::atomic<std::uint32_t> credential_changes;
    std::atomic<std::uint32_t> doubts;  // a bit for each Doubt
    // How often each POSIX timer has expired since the program last took its signal.
    std::array<std::atomic<std::uint32_t>, max_timers> expirations;
    std::atomic<std::uint32_t> mapping_changes;  // counts the calls that may have changed its shared mappings
    std::array<Slot, max_threads> slots;
};

// How to wait for the baton before going to sleep, from a loaded host to an idle one.
enum class Waiting : std::uint32_t { sleep, yield, spin };

struct alignas(8) Runner {
    std::uint32_t ticket = 0;
    std::int32_t cpu = unknown_cpu;
};

// Wakes the simulator. One serves the whole run; a program that spoils it only slows the run down.
struct BellPage {
    std::atomic<std::uint32_t> rings;
    std::atomic<std::uint32_t> simulator_asleep;

    // What a waiting thread must know to make way, in a cache line that seldom changes.
    alignas(64) std::atomic<Waiting> waiting;
    std::atomic<std::int32_t> simulator_cpu;
    std::atomic<std::uint32_t> watches_files;  // someone uses inotify, so any call may wake them
    std::atomic<Runner> next_runner;           // it has the baton, or is likely to get it next

    // Waking an idle processor takes several times as long as a switch on a busy one. So the thread that ran
    // last offers to wake the next on its own processor, and is then given the value of that one's `asleep`.
    static constexpr std::uint32_t offer = ~0U;
    alignas(64) std::atomic<std::uint32_t> errand;
    // Threads sleep on these, so that one can wake another of any process.
    alignas(64) std::array<std::atomic<std::uint32_t>, 4096> futexes;

    std::atomic<std::uint32_t>& futex_of(std::uint32_t asleep) {
        return futexes[(asleep - 1) % futexes.size()];
    }
};

// A SIGTRAP that carries this value asks the thread to look at whether it is spinning.
inline constexpr int probe_signal_value = 0x68636173;

static_assert(std::atomic<Time>::is_always_lock_free && sizeof(std::atomic<Turn>) == 4);
static_assert(std::atomic<Runner>::is_always_lock_free);
static_assert(sizeof(Greeting) == 28 && sizeof(Request) == 64 && sizeof(Reply) == 48);

}  // namespace hcasim::protocol
