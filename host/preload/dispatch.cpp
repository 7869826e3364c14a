#include "host/preload/dispatch.h"

#include "host/preload/call_table.h"
#include "host/preload/calls/netlink.h"
#include "host/preload/counting.h"
#include "host/preload/machine.h"
#include "host/preload/signals.h"
#include "host/preload/thread.h"

namespace hcasim::preload {
namespace {

long serve(const Syscall& call) {
    return is_netlink_call(call) ? call_on_netlink_socket(call) : handler_for(call.number)(call);
}

long serve_under_watch(const Syscall& call) {
    {
        const Hook hook;
        catch_up_fully();
    }
    const long result = serve(call);
    if (!failed(result)) {
        const Hook hook;
        notify_io();
    }
    return result;
}

}  // namespace

void note_system_call(const Syscall& call) {
    if (thread.slot != nullptr && !thread.lent_to_child) {
        thread.slot->idling.system_call = call.number;
        thread.slot->idling.first_argument = call.words[0];
        if (process.counts) {
            counting::before_system_call(call);
        }
    }
}

long dispatch_once(const Syscall& call) {
    const bool is_watched = process.bell->watches_files.load(std::memory_order_relaxed) != 0 &&
                            on_simulated_time() && !thread.lent_to_child && may_touch_files(call.number);
    return machine::serve_guarded(is_watched ? serve_under_watch : serve, call);
}

long dispatch(const Syscall& call) {
    if (thread.lent_to_child && call.number == SYS_exit_group) {
        thread.lent_to_child = false;
        return call.run();
    }
    note_system_call(call);
    long result = dispatch_once(call);
    for (; result == restart_call; result = dispatch_once(call)) {
        if (thread.is_counted) {
            deliver_deferred_signals();
        }
    }
    return result;
}

}  // namespace hcasim::preload
