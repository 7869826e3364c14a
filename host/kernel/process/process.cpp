#include "host/kernel/process/process.h"

#include "host/time/timers.h"

namespace hcasim::host {

Thread::Thread(Process& owner, pid_t id) : process(owner), tid(id), watch(owner.pid, id) {}

Process::Process(pid_t id, int home) : pid(id), node(home), watch(id, id) {}

Process::~Process() = default;

}  // namespace hcasim::host
