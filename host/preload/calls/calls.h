// The system calls that we serve or adjust. Each returns what the kernel would, or restart_call.
#pragma once

#include "host/preload/syscall.h"

namespace hcasim::preload {

// clocks.cpp
long call_clock_gettime(const Syscall& call);
long call_gettimeofday(const Syscall& call);
long call_time(const Syscall& call);
long call_times(const Syscall& call);
long call_getrusage(const Syscall& call);

// sleeps.cpp
long call_nanosleep(const Syscall& call);
long call_clock_nanosleep(const Syscall& call);
long call_sched_yield(const Syscall& call);
long call_futex(const Syscall& call);
long call_sigsuspend(const Syscall& call);
long call_sigtimedwait(const Syscall& call);

// ipc.cpp
long call_semop(const Syscall& call);
long call_system_v_message(const Syscall& call);
long call_posix_message(const Syscall& call);
long call_lock_inheriting_priority(const Syscall& call);

// timers.cpp
long call_alarm(const Syscall& call);
long call_setitimer(const Syscall& call);
long call_getitimer(const Syscall& call);
long call_timer_create(const Syscall& call);
long call_timer_settime(const Syscall& call);
long call_timer_gettime(const Syscall& call);
long call_timer_getoverrun(const Syscall& call);
long call_timer_delete(const Syscall& call);
long call_timerfd_create(const Syscall& call);
long call_signalfd(const Syscall& call);

// receives.cpp
long call_receive(const Syscall& call);
long call_recvmmsg(const Syscall& call);

// sends.cpp
long call_send(const Syscall& call);
long call_sendmmsg(const Syscall& call);

// transfers.cpp
long call_with_optional_offset(const Syscall& call);
long call_splice(const Syscall& call);
long call_and_notify(const Syscall& call);
long call_lock_file(const Syscall& call);
long call_watch_file(const Syscall& call);

// polls.cpp
long call_poll(const Syscall& call);
long call_ppoll(const Syscall& call);
long call_select(const Syscall& call);
long call_epoll_wait(const Syscall& call);
long call_epoll_ctl(const Syscall& call);

// descriptors.cpp
long call_close(const Syscall& call);
long call_close_range(const Syscall& call);
long call_dup(const Syscall& call);
long call_fcntl(const Syscall& call);
long call_fstat(const Syscall& call);
long call_munmap(const Syscall& call);

// paths.cpp; `index` is that of the path among the arguments
long call_open(const Syscall& call, std::size_t index);
long call_with_path(const Syscall& call, std::size_t index);

// network.cpp
long call_socket(const Syscall& call);
long call_bind(const Syscall& call);
long call_connect(const Syscall& call);
long call_listen(const Syscall& call);
long call_setsockopt(const Syscall& call);

// memory.cpp
long call_mmap(const Syscall& call);
long call_on_mappings(const Syscall& call);

// numa.cpp
long call_set_mempolicy(const Syscall& call);
long call_get_mempolicy(const Syscall& call);
long call_mbind(const Syscall& call);
long call_move_pages(const Syscall& call);

// processes.cpp
long call_exec(const Syscall& call);
long call_clone3(const Syscall& call);
long call_exit(const Syscall& call);
long call_wait(const Syscall& call);
long call_kill(const Syscall& call);
long call_kill_any(const Syscall& call);
long call_prctl(const Syscall& call);
long call_change_credentials(const Syscall& call);
long call_ptrace(const Syscall& call);

// identity.cpp
long call_uname(const Syscall& call);
long call_getcpu(const Syscall& call);
long call_sched_getaffinity(const Syscall& call);
long call_sched_setaffinity(const Syscall& call);

}  // namespace hcasim::preload
