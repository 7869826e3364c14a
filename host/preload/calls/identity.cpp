// A node's name and its cores.
#include <sys/utsname.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "host/preload/calls/calls.h"
#include "host/preload/thread.h"

namespace hcasim::preload {

long call_uname(const Syscall& call) {
    const long result = call.run();
    if (result == 0) {
        static_assert(sizeof(utsname::nodename) == sizeof(protocol::Settings::host_name));
        std::memcpy(call.get<utsname*>(0)->nodename, settings().host_name.data(), sizeof(utsname::nodename));
    }
    return result;
}

long call_getcpu(const Syscall& call) {
    const Hook hook;
    if (auto* core = call.get<unsigned*>(0)) {
        *core = thread.slot->core;
    }
    if (auto* numa_node = call.get<unsigned*>(1)) {
        *numa_node = settings().numa.node_of(thread.slot->core);
    }
    return 0;
}

long call_sched_getaffinity(const Syscall& call) {
    const auto size = std::min<std::size_t>(call.get<unsigned>(1), sizeof(protocol::CoreMask));
    if (size * 8 < settings().cores || size % sizeof(long) != 0) {
        return -EINVAL;
    }
    if (call.words[2] == 0) {
        return -EFAULT;
    }
    const Hook hook;
    const long result = ask(protocol::Call::affinity_get, {call.get<int>(0)}).value;
    if (failed(result)) {
        return result;
    }
    std::memcpy(call.get<void*>(2), thread.slot->text.data(), size);
    return static_cast<long>(size);
}

long call_sched_setaffinity(const Syscall& call) {
    if (call.words[2] == 0) {
        return -EFAULT;
    }
    const Hook hook;
    process.chooses_places = true;
    thread.slot->text = {};
    std::memcpy(thread.slot->text.data(), call.get<const void*>(2),
                std::min<std::size_t>(call.get<unsigned>(1), sizeof(protocol::CoreMask)));
    return ask(protocol::Call::affinity_set, {call.get<int>(0)}).value;
}

}  // namespace hcasim::preload
