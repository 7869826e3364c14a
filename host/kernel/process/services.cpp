#include "host/kernel/process/services.h"

#include <algorithm>
#include <csignal>
#include <cstring>

#include "hcasim/cluster.h"
#include "hcasim/incident.h"
#include "host/kernel/driver/adapter.h"
#include "host/kernel/process/file_waits.h"
#include "host/kernel/process/mapping_changes.h"
#include "host/kernel/process/timer_calls.h"
#include "host/kernel/sysfs/core_sets.h"
#include "host/time/timers.h"

namespace hcasim::host {
namespace {

using protocol::Call;

std::string text_of(const Thread& thread) {
    const auto text = thread.slot->text;
    return {text.data(), strnlen(text.data(), text.size())};
}

FutexWait futex_in(const protocol::Request& request) {
    const auto& words = request.arguments;
    return {static_cast<UserAddress>(words[0]), static_cast<std::uint32_t>(words[1]),
            static_cast<std::uint32_t>(words[2]), words[3] != 0};
}

std::shared_ptr<File> shared_file(const Process& process, std::int64_t descriptor) {
    const auto found = process.files.find(static_cast<int>(descriptor));
    return found == process.files.end() ? nullptr : found->second;
}

void report_refusal(KernelAdapter& adapter, std::string failure) {
    if (IncidentSink* sink = adapter.cluster.incidents()) {
        sink->report(incident::Setback{adapter.firmware.query_port().lid, "refused", std::move(failure)});
    }
}

std::int64_t list_regions(BusMemory& memory, Thread& thread) {
    const auto regions = memory.pages().registered_pages(*thread.process.memory);
    protocol::Slot& slot = *thread.slot;
    if (regions.size() > slot.ranges.size()) {
        return -E2BIG;
    }
    for (const auto& [begin, end] : regions) {
        slot.ranges[slot.range_count++] = {begin, end};
    }
    return 0;
}

}  // namespace

Services::Services(const config::Parameters& parameters, ThreadScheduler& scheduler, Futexes& futexes,
                   ProcessTable& processes, Nodes& nodes, std::vector<std::unique_ptr<BusMemory>>& memories,
                   Caveats& caveats)
    : parameters_(parameters),
      scheduler_(scheduler),
      futexes_(futexes),
      processes_(processes),
      nodes_(nodes),
      memories_(memories),
      caveats_(caveats) {
    for (std::size_t node = 0; node < memories.size(); ++node) {
        introduce_programs(memories[node]->pages(), processes, static_cast<int>(node));
    }
}

void Services::serve(Thread& thread) {
    const protocol::Request& request = thread.request;
    scheduler_.thread_ran(thread);
    thread.awaited_file = nullptr;
    switch (request.call) {
        case Call::wait:
            scheduler_.park(thread, request.wakers, request.until);
            return;
        case Call::futex_wait:
            if (futexes_.wait(thread, futex_in(request), request.until)) {
                return;
            }
            break;
        case Call::file_await:
            if (await_file(scheduler_, thread)) {
                return;
            }
            break;
        case Call::thread_exits:
            processes_.end_thread(thread);
            return;
        case Call::process_exits:
            processes_.end_process(thread.process);
            return;
        default:
            thread.reply.value = answer(thread);
    }
    scheduler_.make_ready(thread, scheduler_.now());
}

std::int64_t Services::answer(Thread& thread) {
    const auto& words = thread.request.arguments;
    Process& process = thread.process;
    switch (thread.request.call) {
        case Call::sync:
        case Call::flush_journal:
            return 0;
        case Call::yield:
            scheduler_.yield(thread);
            return 0;
        case Call::list_regions:
            thread.slot->range_count = 0;
            return !nodes_[process.node]->kernel().has_connected_qps()
                       ? 0
                       : list_regions(*memories_[process.node], thread);
        case Call::futex_wake:
            return futexes_.wake(process, futex_in(thread.request), words[1]);
        case Call::notify_io:
            scheduler_.descriptors_changed();
            if (words[0] != 0) {
                scheduler_.descriptor_closed(process);
            }
            return 0;
        case Call::listening:
            on_listening(process.node, static_cast<std::uint16_t>(words[0]));
            return 0;
        case Call::refused:
            report_refusal(nodes_[process.node]->kernel().adapter(0), text_of(thread));
            return 0;
        case Call::remote_shell:
            caveats_.used_remote_shell(process);
            return 0;
        case Call::prepare_path:
            return static_cast<std::int64_t>(nodes_[process.node]->prepare(text_of(thread), process.pid));
        case Call::pages_at_risk:
        case Call::pages_spared:
        case Call::pages_returned:
        case Call::pages_removed:
        case Call::file_cut:
            return answer_on_mappings(memories_[process.node]->pages(), thread);
        case Call::rdma_netlink:
            return nodes_[process.node]->answer_netlink(thread.slot->text, words[0]);
        case Call::is_member:
            return processes_.find(static_cast<pid_t>(words[0])) != nullptr ? 1 : 0;
        case Call::cpu_time:
            return tell_cpu_time(thread);
        case Call::notify_signal:
        case Call::signal_group:
        case Call::thread_spawned:
        case Call::process_spawned:
        case Call::exec_begins:
        case Call::exec_failed:
            return answer_on_process(thread);
        case Call::timer_open:
            offer(thread, std::make_shared<TimerFile>(scheduler_, process.node, static_cast<int>(words[0])));
            return 0;
        case Call::timer_create:
        case Call::timer_get:
        case Call::timer_set:
        case Call::timer_delete:
            return answer_on_timer(scheduler_, thread);
        case Call::affinity_get:
        case Call::affinity_set:
            return answer_on_affinity(thread);
        case Call::memory_policy_get:
        case Call::memory_policy_set:
        case Call::memory_bind:
        case Call::memory_move:
        case Call::memory_node:
            return answer_on_memory(numa_layout(parameters_.host), thread);
        default:
            return answer_on_file(thread);
    }
}

std::int64_t Services::answer_on_process(Thread& thread) {
    const auto& words = thread.request.arguments;
    Process& process = thread.process;
    const Time start = scheduler_.now() + (process.real_clock ? Time{} : scheduler_.costs().spawn());
    switch (thread.request.call) {
        case Call::notify_signal:
            note_signal(static_cast<pid_t>(words[0]));
            return 0;
        case Call::signal_group:
            for (const pid_t member : own_descendants_in(static_cast<pid_t>(words[0]))) {
                if (words[0] != -1 || member != process.pid) {
                    kill(member, static_cast<int>(words[1]));
                    note_signal(member);
                }
            }
            return 0;
        case Call::thread_spawned:
            if (protocol::Slot* slot = process.block->slot(words[0])) {
                processes_.add_thread(process, static_cast<pid_t>(words[1]), slot, &thread, start);
            }
            return 0;
        case Call::process_spawned:
            // Only a real child is taken on, as it may be signalled later.
            if (const auto pid = static_cast<pid_t>(words[0]);
                processes_.find(pid) == nullptr && TaskWatch(pid, pid).read().parent == process.pid) {
                Process& child = processes_.expect(pid, process.node, &thread, start);
                child.in_exec = words[1] != 0;
                // A debugger's helpers must run while it has stopped time.
                child.real_clock = process.real_clock;
                if (child.in_exec && !child.real_clock) {
                    ProcessTable::await_new_image(child);
                }
            }
            return 0;
        default:
            process.in_exec = thread.request.call == Call::exec_begins;
            process.memory->is_being_replaced = process.in_exec;
            return 0;
    }
}

void Services::note_signal(pid_t pid) {
    for (Process* target : processes_.all()) {
        if (pid == 0 || pid == target->pid) {
            target->was_signalled = true;
            scheduler_.check_for_overtaking(target->node);
            scheduler_.signal_sent(*target);
        }
    }
}

Thread* Services::thread_numbered(std::int64_t tid) const {
    for (int node = 0; node < scheduler_.nodes(); ++node) {
        for (Thread* thread : scheduler_.threads_on(node)) {
            if (thread->tid == tid) {
                return thread;
            }
        }
    }
    return nullptr;
}

std::int64_t Services::tell_cpu_time(Thread& thread) const {
    const Thread* owner = thread_numbered(thread.request.arguments[0]);
    if (owner == nullptr) {
        return -ESRCH;
    }
    const Time now = scheduler_.now();
    thread.reply.extra[0] = (thread.request.arguments[1] != 0 ? owner->busy + owner->spun_until(now)
                                                              : owner->process.cpu_time(now))
                                .count();
    return 0;
}

void Services::offer(Thread& thread, std::shared_ptr<File> file) {
    file->on_readable = [this, node = thread.process.node, &readable = *file] {
        scheduler_.descriptors_changed(node);
        wake_readers(scheduler_, node, readable, scheduler_.costs().wakeup());
    };
    thread.opened = std::move(file);
    thread.reply.opened = 1;
}

std::int64_t Services::answer_on_file(Thread& thread) {
    const auto& words = thread.request.arguments;
    Process& process = thread.process;
    const Call call = thread.request.call;
    const Credentials credentials{process.number, (*process.block)->credential_changes};
    if (call == Call::file_open) {
        std::shared_ptr<File> device = nodes_[process.node]->kernel().open(text_of(thread));
        if (!device) {
            return -ENOENT;
        }
        process.uses_adapter = true;
        device->opener = credentials;
        offer(thread, std::move(device));
        return 0;
    }
    if (call == Call::file_adopt) {
        if (std::shared_ptr<File> opened = std::move(thread.opened); opened && words[0] >= 0) {
            process.files[static_cast<int>(words[0])] = opened;
        }
        return 0;
    }
    if (call == Call::file_receive) {
        const std::shared_ptr<File> arrived = files_in_flight_.receive(words[1]);
        if (arrived) {
            process.files[static_cast<int>(words[0])] = arrived;
        }
        return arrived ? 1 : 0;
    }
    const std::shared_ptr<File> file = shared_file(process, words[0]);
    if (!file) {
        return -EBADF;
    }
    const Caller caller{process.memory, thread.core, [&](int number) { return shared_file(process, number); },
                        credentials};
    CallResult result;
    switch (call) {
        case Call::file_read:
            become_handler(thread, *file);
            result = file->read(caller, words[1], words[2]);
            break;
        case Call::file_write:
            note_toucher(numa_layout(parameters_.host), thread);  // the command may pin pages
            result = file->write(caller, words[1], words[2]);
            break;
        case Call::file_map:
            result = file->map(words[1], words[2]);
            break;
        case Call::file_copy:
            process.files[static_cast<int>(words[1])] = file;
            break;
        case Call::file_send:
            files_in_flight_.send(file);
            break;
        case Call::file_close:
            process.files.erase(static_cast<int>(words[0]));
            break;
        default:
            return -ENOSYS;
    }
    if (!result.failure().empty()) {
        report_refusal(nodes_[process.node]->kernel().adapter(0), result.failure());
    }
    if (result.opened) {
        offer(thread, std::move(result.opened));
        thread.reply.descriptor_address = result.descriptor_address;
    }
    thread.reply.extra[0] = result.cost.count();
    return result.value();
}

std::int64_t Services::answer_on_affinity(Thread& thread) {
    const std::int64_t tid = thread.request.arguments[0];
    Thread* target = tid == 0 ? &thread : thread_numbered(tid);
    if (target == nullptr) {
        return -ESRCH;
    }
    protocol::CoreMask cores = target->affinity;
    if (thread.request.call == Call::affinity_get) {
        std::memcpy(thread.slot->text.data(), cores.data(), sizeof cores);
        return 0;
    }
    std::memcpy(cores.data(), thread.slot->text.data(), sizeof cores);
    target->process.chooses_places = true;
    return scheduler_.set_affinity(*target, cores) ? 0 : -EINVAL;
}

}  // namespace hcasim::host
