#include "host/kernel/process/process.h"

#include "host/time/timers.h"

namespace hcasim::host {

Thread::Thread(Process& owner, pid_t id) : process(owner), tid(id), watch(owner.pid, id) {}

Process::Process(pid_t id, int home) : pid(id), node(home), watch(id, id) {}

Process::~Process() = default;

Time Process::cpu_time(Time now) const {
    Time total = busy;
    for (const auto& thread : threads) {
        total += thread->spun_until(now);
    }
    return total;
}

}  // namespace hcasim::host
