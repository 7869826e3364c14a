#include "host/preload/call_table.h"

#include <cerrno>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/huge_pages.h"
#include "host/preload/calls/interfaces.h"
#include "host/preload/calls/paths.h"
#include "host/preload/machine.h"
#include "host/preload/signals.h"
#include "host/preload/thread.h"

namespace hcasim::preload {
namespace {

// Newer than Debian 12's headers.
constexpr long new_futex_wake = 454;
constexpr long new_futex_wait = 455;
constexpr long new_futex_requeue = 456;

long pass_on(const Syscall& call) {
    return call.run_until_signal();
}

// The C library then falls back on an older call, which we do serve.
long refuse(const Syscall& /*call*/) {
    return -ENOSYS;
}

// The host's clock must not be set to a simulated time.
long forbid(const Syscall& /*call*/) {
    return -EPERM;
}

template <long (*handler)(const Syscall&, std::size_t), std::size_t index>
long path_at(const Syscall& call) {
    return handler(call, index);
}

// Calls that keep the traps alive. They are all that the child of vfork or posix_spawn needs.
CallHandler handler_for_traps(long number) {
    switch (number) {
        case SYS_rt_sigaction:
            return set_signal_action;
        case SYS_rt_sigprocmask:
            return set_signal_mask;
        case SYS_sigaltstack:
            return set_signal_stack;
        case SYS_execve:
        case SYS_execveat:
            return call_exec;
        case SYS_ptrace:
            return call_ptrace;
        default:
            return nullptr;
    }
}

// Calls that start, end or change a process, on either clock.
CallHandler handler_for_process(long number) {
    switch (number) {
        case SYS_kill:
            return call_kill_any;
        case SYS_prctl:
            return call_prctl;
        case SYS_uname:
            return call_uname;
        case SYS_exit:
        case SYS_exit_group:
            return call_exit;
        case SYS_clone:
            return machine::spawn;
        case SYS_setuid:
        case SYS_setgid:
        case SYS_setreuid:
        case SYS_setregid:
        case SYS_setresuid:
        case SYS_setresgid:
        case SYS_setgroups:
        case SYS_capset:
            return call_change_credentials;
        case SYS_clone3:
            return call_clone3;
#if defined(__x86_64__)
        case SYS_fork:
        case SYS_vfork:
            return machine::spawn;
#endif
        default:
            return nullptr;
    }
}

CallHandler handler_for_path(long number) {
    switch (number) {
        case SYS_openat:
            return path_at<call_open, 1>;
        case SYS_newfstatat:
        case SYS_statx:
        case SYS_faccessat:
        case SYS_faccessat2:
        case SYS_readlinkat:
            return path_at<call_with_path, 1>;
        case SYS_openat2:
            return call_openat2;
        case SYS_getcwd:
            return call_getcwd;
        case SYS_fstatfs:
            return call_fstatfs;
        case SYS_listxattr:
        case SYS_llistxattr:
        case SYS_chdir:
        case SYS_statfs:
        case SYS_getxattr:
        case SYS_lgetxattr:
            return path_at<call_with_path, 0>;
#if defined(__x86_64__)
        case SYS_open:
            return path_at<call_open, 0>;
        case SYS_stat:
        case SYS_lstat:
        case SYS_access:
        case SYS_readlink:
            return path_at<call_with_path, 0>;
#endif
        default:
            return handler_for_process(number);
    }
}

// Calls that make a node: its devices, files, address and memory.
CallHandler handler_for_node(long number) {
    switch (number) {
        case SYS_read:
        case SYS_readv:
        case SYS_recvfrom:
        case SYS_recvmsg:
        case SYS_accept:
        case SYS_accept4:
            return call_receive;
        case SYS_write:
        case SYS_writev:
        case SYS_sendto:
        case SYS_sendmsg:
            return call_send;
        case SYS_recvmmsg:
            return call_recvmmsg;
        case SYS_sendmmsg:
            return call_sendmmsg;
        case SYS_preadv2:
        case SYS_pwritev2:
            return call_with_optional_offset;
        case SYS_sendfile:
        case SYS_splice:
        case SYS_tee:
        case SYS_vmsplice:
            return call_splice;
        case SYS_close:
            return call_close;
        case SYS_close_range:
            return call_close_range;
        case SYS_dup:
        case SYS_dup3:
            return call_dup;
        case SYS_fcntl:
            return call_fcntl;
        case SYS_fstat:
            return call_fstat;
        case SYS_socket:
            return call_socket;
        case SYS_bind:
            return call_bind;
        case SYS_connect:
            return call_connect;
        case SYS_listen:
            return call_listen;
        case SYS_setsockopt:
            return call_setsockopt;
        case SYS_ioctl:
            return call_ioctl;
        case SYS_shmget:
            return call_shmget;
        case SYS_mmap:
            return call_mmap;
        case SYS_munmap:
            return call_munmap;
        case SYS_mremap:
        case SYS_madvise:
        case SYS_brk:
        case SYS_mprotect:
        case SYS_pkey_mprotect:
        case SYS_shmat:
        case SYS_shmdt:
        case SYS_remap_file_pages:
        case SYS_ftruncate:
        case SYS_fallocate:
            return call_on_mappings;
#if defined(__x86_64__)
        case SYS_dup2:
            return call_dup;
#endif
        default:
            return handler_for_path(number);
    }
}

CallHandler handler_for_ipc(long number) {
    switch (number) {
        case SYS_semop:
        case SYS_semtimedop:
            return call_semop;
        case SYS_msgsnd:
        case SYS_msgrcv:
            return call_system_v_message;
        case SYS_mq_timedsend:
        case SYS_mq_timedreceive:
            return call_posix_message;
        case SYS_semctl:
        case SYS_msgctl:
            return call_and_notify;
        default:
            return nullptr;
    }
}

// Calls that read the time, wait, or end another's wait.
CallHandler handler_for_time(long number) {
    switch (number) {
        case SYS_clock_gettime:
            return call_clock_gettime;
        case SYS_gettimeofday:
            return call_gettimeofday;
        case SYS_times:
            return call_times;
        case SYS_getrusage:
            return call_getrusage;
        case SYS_nanosleep:
            return call_nanosleep;
        case SYS_clock_nanosleep:
            return call_clock_nanosleep;
        case SYS_sched_yield:
            return call_sched_yield;
        case SYS_futex:
            return call_futex;
        case SYS_rt_sigsuspend:
            return call_sigsuspend;
        case SYS_rt_sigtimedwait:
            return call_sigtimedwait;
        case SYS_setitimer:
            return call_setitimer;
        case SYS_getitimer:
            return call_getitimer;
        case SYS_timer_create:
            return call_timer_create;
        case SYS_timer_settime:
        case SYS_timerfd_settime:
            return call_timer_settime;
        case SYS_timer_gettime:
        case SYS_timerfd_gettime:
            return call_timer_gettime;
        case SYS_timer_getoverrun:
            return call_timer_getoverrun;
        case SYS_timer_delete:
            return call_timer_delete;
        case SYS_timerfd_create:
            return call_timerfd_create;
        case SYS_ppoll:
            return call_ppoll;
        case SYS_pselect6:
            return call_select;
        case SYS_epoll_pwait:
        case SYS_epoll_pwait2:
            return call_epoll_wait;
        case SYS_epoll_ctl:
            return call_epoll_ctl;
        case SYS_shutdown:
            return call_and_notify;
        case SYS_inotify_add_watch:
        case SYS_fanotify_mark:
            return call_watch_file;
        case SYS_signalfd4:
            return call_signalfd;
        case SYS_settimeofday:
        case SYS_clock_settime:
            return forbid;
        case SYS_flock:
            return call_lock_file;
        case SYS_wait4:
        case SYS_waitid:
            return call_wait;
        case SYS_tkill:
        case SYS_tgkill:
        case SYS_rt_sigqueueinfo:
        case SYS_rt_tgsigqueueinfo:
        case SYS_pidfd_send_signal:
            return call_kill;
        case SYS_getcpu:
            return call_getcpu;
        case SYS_sched_getaffinity:
            return call_sched_getaffinity;
        case SYS_sched_setaffinity:
            return call_sched_setaffinity;
        case SYS_io_uring_setup:
        case SYS_futex_waitv:
        case new_futex_wake:
        case new_futex_wait:
        case new_futex_requeue:
            return refuse;
#if defined(__x86_64__)
        case SYS_time:
            return call_time;
        case SYS_alarm:
            return call_alarm;
        case SYS_pause:
            return call_sigsuspend;
        case SYS_poll:
            return call_poll;
        case SYS_select:
            return call_select;
        case SYS_epoll_wait:
            return call_epoll_wait;
#endif
        default:
            return handler_for_ipc(number);
    }
}

CallHandler handler_for_numa(long number) {
    switch (number) {
        case SYS_set_mempolicy:
            return call_set_mempolicy;
        case SYS_get_mempolicy:
            return call_get_mempolicy;
        case SYS_mbind:
            return call_mbind;
        case SYS_move_pages:
            return call_move_pages;
        default:
            return nullptr;
    }
}

}  // namespace

CallHandler handler_for(long number) {
    CallHandler handler = handler_for_traps(number);
    if (handler == nullptr && !thread.lent_to_child) {
        handler = handler_for_node(number);
        if (handler == nullptr && on_simulated_time()) {
            handler = handler_for_time(number);
            handler = handler != nullptr ? handler : handler_for_numa(number);
        }
    }
    return handler != nullptr ? handler : pass_on;
}

bool may_touch_files(long number) {
    return handler_for_traps(number) == nullptr && handler_for_time(number) == nullptr;
}

}  // namespace hcasim::preload
