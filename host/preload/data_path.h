// One call on the data path: it charges the driver's steps, and passes on what the provider stored.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

#include "host/preload/calls/descriptors.h"
#include "host/preload/thread.h"

namespace hcasim::preload {

// What the thread has spent in each step of posting sends.
inline thread_local std::array<Time, static_cast<std::size_t>(DriverStep::count)> time_in_step{};

class DataPathCall {
public:
    // `handle` is that of the QP, SRQ or CQ that the call works on.
    DataPathCall(const ibv_context& context, std::uint32_t handle) : DataPathCall(context.cmd_fd, handle) {}
    DataPathCall(int device_descriptor, std::uint32_t handle);
    ~DataPathCall();

    const ibv_context_ops& provider() const { return *device_.provider; }
    int device_descriptor() const { return descriptor_; }
    std::uint32_t handle() const { return handle_; }

    bool on_kernel_path() const { return device_.on_kernel_path; }

    Time cost_of(DriverStep step, std::uint32_t times = 1) const;
    // How long a fence at `time` has to wait for the thread's latest doorbell to leave the core.
    Time wait_of_fence_at(Time time) const;
    // Whether a post pays for fetching the control structure from another NUMA node. It may pass the baton.
    bool misses_far_away(const void* control) const;
    // Charges a step of a send, which a trace shows by name.
    void take_step(DriverStep step, std::uint32_t times = 1);
    void take_step(DriverStep step, Time cost);
    void record(DriverEvent::Kind kind, Time started, Time ended, std::uint32_t value = 0) const;
    void record_post(DriverEvent::Kind kind, Time started, Time ended, const CallRecord& origin,
                     std::uint32_t bytes = 0) const;

    // Around a poll of `cq`. One that only goes on with a batch pays for nothing but its entry.
    static void before_poll();
    void after_poll(const void* cq, int found, bool is_whole_poll) const;

    // Charges a store to a register, and sends it on. `bytes` are its own, unless it has been overwritten.
    void pass_on(const StoredRegister& stored, const std::uint8_t* bytes, std::uint32_t size);
    // Does so for what the provider has left in the registers of one kind, if anything.
    void pass_on_stores(bool that_arm_cq);

private:
    Hook hook_;
    Descriptor& device_;
    int descriptor_;
    std::uint32_t handle_;
    bool runs_freely_;
    Time began_{};
};

}  // namespace hcasim::preload
