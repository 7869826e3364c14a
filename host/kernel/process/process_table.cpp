#include "host/kernel/process/process_table.h"

#include <sys/wait.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "host/kernel/process/travelling_files.h"
#include "host/time/bell.h"
#include "host/time/timers.h"

namespace hcasim::host {
namespace {

using namespace std::chrono_literals;

bool has_ended(const Process& process) {
    const TaskStatus status = process.watch.read();
    return status.state == TaskStatus::State::dead && status.threads <= 1;
}

// A program that announces its end and then does not end is waited for only so long.
template <class Condition>
bool await_kernel(WallTime limit, Condition holds) {
    const auto began = WallClock::now();
    for (WallTime nap = 20us; !holds(); nap = std::min<WallTime>(nap * 5 / 4, 5ms)) {
        if (WallClock::now() - began > limit || Bell::stop_signal() != 0) {
            return false;
        }
        std::this_thread::sleep_for(nap);
    }
    return true;
}

}  // namespace

ProcessTable::ProcessTable(ThreadScheduler& scheduler, Futexes& futexes, Nodes& nodes, Caveats& caveats,
                           bool real_clock)
    : scheduler_(scheduler), futexes_(futexes), nodes_(nodes), caveats_(caveats), real_clock_(real_clock) {}

Process* ProcessTable::find(pid_t pid) const {
    const auto found = by_pid_.find(pid);
    return found == by_pid_.end() ? nullptr : found->second;
}

std::vector<Process*> ProcessTable::all() const {
    std::vector<Process*> living;
    for (const auto& process : processes_) {
        if (!process->gone) {
            living.push_back(process.get());
        }
    }
    return living;
}

Process& ProcessTable::expect(pid_t pid, int node, const Thread* parent, Time start) {
    Process& process = *processes_.emplace_back(std::make_unique<Process>(pid, node));
    by_pid_[pid] = &process;
    process.number = ++processes_started_;
    process.born = start;
    process.profiler = profiler;
    process.real_clock = real_clock_;
    process.name = process.watch.read().name;
    if (parent != nullptr) {
        process.parent = parent->process.pid;
        process.files = parent->process.files;
        process.outside_files = parent->process.outside_files;
        process.is_newcomer = parent->process.is_newcomer;
        process.uses_adapter = parent->process.uses_adapter;
    }
    add_thread(process, pid, nullptr, parent, start);
    return process;
}

Thread& ProcessTable::add_thread(Process& process, pid_t tid, protocol::Slot* slot, const Thread* creator,
                                 Time start) {
    Thread& thread = *process.threads.emplace_back(std::make_unique<Thread>(process, tid));
    thread.number = process.threads_started++;
    thread.slot = slot;
    thread.clock = start;
    if (creator != nullptr) {
        thread.affinity = creator->affinity;
        thread.policy = creator->policy;
    }
    if (slot != nullptr) {
        thread.journal_read = slot->journal_read;
    }
    scheduler_.add(thread);
    scheduler_.make_ready(thread, start);
    return thread;
}

void ProcessTable::end_image(Thread& survivor) {
    Process& process = survivor.process;
    for (const auto& thread : process.threads) {
        if (thread.get() != &survivor) {
            retire(*thread);
        }
    }
    survivor.slot = nullptr;
    survivor.tid = process.pid;
    survivor.watch = TaskWatch(process.pid, process.pid);
    process.files.clear();
    process.timers.clear();
    process.waiting_places.clear();
    caveats_.take_doubts(process);
    process.uses_adapter = false;
    if (process.memory) {
        process.memory->end();
    }
    // Its close-on-exec descriptors are gone.
    scheduler_.descriptors_changed();
}

void ProcessTable::begin_image(Process& process, const protocol::Greeting& greeting, UniqueFd memory_file) {
    const auto rank = [](const std::unique_ptr<Thread>& thread) {
        return (thread->state == Thread::State::running ? 2 : 0) +
               (thread->state != Thread::State::gone ? 1 : 0);
    };
    Thread& thread =
        **std::max_element(process.threads.begin(), process.threads.end(),
                           [&](const auto& left, const auto& right) { return rank(left) < rank(right); });
    const auto former_files = process.files;
    if (thread.slot != nullptr) {
        end_image(thread);
    }
    if (process.real_clock && !real_clock_ && greeting.forked == 0 && tracer_of(process.pid) != 0) {
        // It had its debugger's clock, but now turns out to be the program that is debugged.
        process.real_clock = false;
        thread.clock = thread.resumed_at = scheduler_.now();
    }
    const bool awaits_turn = thread.state != Thread::State::running && !thread.is_loose();
    const Time turn = thread.state == Thread::State::ready ? thread.due() : thread.clock;
    if (process.node != greeting.node) {
        scheduler_.remove(thread);
        process.node = greeting.node;
        scheduler_.add(thread);
    }
    if (awaits_turn) {
        scheduler_.make_ready(thread, turn);
    }
    process.in_exec = false;
    process.name = process.watch.read().name;
    process.trapping = greeting.trapping != 0;
    process.memory = std::make_shared<AddressSpace>(process.pid, std::move(memory_file));
    process.memory->runs_concurrently = process.real_clock;

    auto& block = process.block.emplace(nodes_[process.node]->settings());
    block->settings.calendar_start = calendar_start;
    if (greeting.forked == 0) {
        keep_inherited_files(process, former_files);
        process.uses_adapter = false;
    }
    block->settings.outside = process.outside_files.value_or(block->settings.outside);
    block->settings.image_number = process.number << 8 | process.images++ % 256;
    block->real_clock = process.real_clock ? 1 : 0;
    // The greeting counts as a request, so that it is found by whoever is waiting for one.
    thread.slot = block.slot(0);
    thread.journal_read = 0;
    thread.silence = {};
    thread.slot->clock = thread.clock;
    thread.slot->request = {};
    thread.slot->turn = protocol::Turn::simulator;
}

void ProcessTable::await_new_image(const Process& process) {
    await_kernel(5s, [&] {
        const TaskStatus status = process.watch.read();
        return status.cpu > 20ms || (status.state != TaskStatus::State::running &&
                                     status.state != TaskStatus::State::in_disk_wait);
    });
}

void ProcessTable::retire(Thread& thread) {
    scheduler_.remove(thread);
    thread.state = Thread::State::gone;
    thread.slot = nullptr;
    thread.opened.reset();
    needs_sweep_ = true;
}

void ProcessTable::end_thread(Thread& thread) {
    const auto& threads = thread.process.threads;
    if (std::all_of(threads.begin(), threads.end(), [&](const auto& other) {
            return other.get() == &thread || other->state == Thread::State::gone;
        })) {
        end_process(thread.process);
        return;
    }
    await_kernel(5s, [&] { return thread.watch.read().state == TaskStatus::State::dead; });
    if (thread.slot != nullptr) {
        thread.slot->activity = protocol::ThreadActivity::program;
        thread.slot->turn = protocol::Turn::unused;
    }
    retire(thread);
    scheduler_.thread_ended(thread.process);
    futexes_.wake_changed();
}

void ProcessTable::end_process(Process& process) {
    await_kernel(10s, [&] { return has_ended(process); });
    // This takes a lock that the kernel holds until it has also sent SIGCHLD.
    siginfo_t ignored{};
    waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT);

    if (process.in_exec && !process.was_signalled) {
        const std::string name = process.watch.read().name;
        process.name = name.empty() ? process.name : name;
        caveats_.escaped(process);
    }
    caveats_.take_doubts(process);
    if (process.block && process.uses_adapter && !process.real_clock) {
        caveats_.judge_uncharged_computing(process, scheduler_.now());
        if (!process.trapping) {
            caveats_.ran_untrapped(process);
        }
    }
    for (const auto& thread : process.threads) {
        retire(*thread);
    }
    process.files.clear();
    process.timers.clear();
    process.alarm.reset();
    if (process.memory) {
        process.memory->end();
    }
    process.gone = true;
    by_pid_.erase(process.pid);

    scheduler_.descriptors_changed();
    futexes_.wake_changed();
    if (Process* parent = find(process.parent)) {
        scheduler_.child_changed(*parent);
    }
    on_exit(process);
}

void ProcessTable::bury(Thread& thread) {
    // With traps we would have heard of a thread's own exit, so a signal has killed them all.
    if (thread.process.trapping || has_ended(thread.process)) {
        end_process(thread.process);
    } else {
        end_thread(thread);
    }
}

void ProcessTable::bury_the_dead() {
    for (Process* process : all()) {
        // One whose exit is due must wait for its time.
        const auto has_appointment = [](const auto& thread) {
            return thread->state == Thread::State::ready || thread->state == Thread::State::requesting;
        };
        if (std::none_of(process->threads.begin(), process->threads.end(), has_appointment) &&
            has_ended(*process)) {
            end_process(*process);
        }
    }
}

void ProcessTable::sweep() {
    if (!std::exchange(needs_sweep_, false)) {
        return;
    }
    for (const auto& process : processes_) {
        auto& threads = process->threads;
        threads.erase(std::remove_if(threads.begin(), threads.end(),
                                     [](const auto& thread) { return thread->state == Thread::State::gone; }),
                      threads.end());
    }
    processes_.erase(std::remove_if(processes_.begin(), processes_.end(),
                                    [](const auto& process) { return process->gone; }),
                     processes_.end());
}

}  // namespace hcasim::host
