// Counted execution: once a process has opened an adapter, its threads run from copies of their code that
// charge for themselves. cache/ makes the copies, and counted/ runs them. Other processors than x86-64 have
// neither, and these functions do nothing there.
#pragma once

#include <csignal>
#include <cstdint>
#include <optional>

#include "host/preload/syscall.h"
#include "host/protocol/protocol.h"

namespace hcasim::preload::counting {

// Called when an adapter has been opened.
void start();
// Brings a native thread of a counted process into the cache, as soon as it has left the preload.
void seek_cache();
// The same, for the code that a signal handler of ours is about to return to.
void enter_on_return(void* context);

// For an exported function that only looks at a call. If the call came from the cache, it goes on there in
// `function` with the same arguments once ours has returned, and this returns true.
bool go_on_in(void* function);

struct CallerFrame {
    const std::uint64_t* return_address;  // on the program's stack
    std::uint64_t frame_pointer;
};
// If a function of ours was called from the cache, it runs on a stack of ours, and this is its caller.
std::optional<CallerFrame> caller_frame();

void before_system_call(const Syscall& call);
// Before the thread touches a queue.
void before_verb();
void before_hand_over(protocol::Request& request);
void before_exit();
// The thread will run no more of the program.
void end_thread();
void after_fork();

// After a fault in the cache: has the thread come out, and then make the access again.
void redo_from_runtime(void* context);
// Returns true if the signal was only a means of ours.
bool absorb_signal(int signal, const siginfo_t& info, void* context);
// Makes the context what the program would have seen, if the thread stands between two of its instructions.
// Returns whether it does.
bool show_program(bool is_fault, siginfo_t& info, void* context);
// Runs a handler, counted, on the frame that the kernel has made. It does not return.
void run_handler(std::uintptr_t handler, int signal, siginfo_t* info, void* context);

}  // namespace hcasim::preload::counting
