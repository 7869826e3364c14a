#include "host/kernel/process/file_waits.h"

#include <poll.h>

namespace hcasim::host {

bool await_file(ThreadScheduler& scheduler, Thread& thread) {
    const File* file = thread.process.file(thread.request.arguments[0]);
    if (file == nullptr) {
        return false;
    }
    if (pollfd readable{file->stand_in(), POLLIN, 0}; poll(&readable, 1, 0) > 0) {
        return false;
    }
    thread.awaited_file = file;
    scheduler.park(thread, 0, never);
    return true;
}

void wake_readers(ThreadScheduler& scheduler, int node, const File& file, Time wakeup) {
    for (Thread* thread : scheduler.threads_on(node)) {
        if (thread->awaited_file == &file && thread->state == Thread::State::parked) {
            const bool is_handler = become_handler(*thread, file);
            thread->reply.value = is_handler ? 0 : 1;
            scheduler.wake(*thread, scheduler.now() + (is_handler ? Time{} : wakeup));
        }
    }
}

bool become_handler(Thread& thread, const File& file) {
    const std::optional<int> core = file.handler_core();
    if (!core || (thread.affinity[*core / 64] >> (*core % 64) & 1) == 0) {
        return false;
    }
    thread.core = *core;
    return true;
}

}  // namespace hcasim::host
