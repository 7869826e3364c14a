// Notices when no thread can ever go on, or when the time limit has come. In doubt, the run goes on.
#pragma once

#include <chrono>
#include <optional>

#include "host/diagnoses/overseer.h"
#include "host/kernel/process/process_table.h"
#include "host/launch/run.h"

namespace hcasim::host {

class HangWatch {
public:
    HangWatch(const RunPlan& plan, model::Cluster& cluster, ThreadScheduler& scheduler,
              ProcessTable& processes, Diagnoser& diagnoser);

    // Call it after every step. Once it is true, report() says why.
    bool must_stop();
    void report();

private:
    struct Suspicion {
        Time since{};
        std::chrono::steady_clock::time_point in_wall_time;
        std::uint64_t fingerprint = 0;
        bool is_excused = false;
        int checks = 0;
    };

    bool is_hung();
    // Changes when any thread has got on. There is none unless every thread waits without a deadline.
    std::optional<std::uint64_t> fingerprint_of_waits() const;
    bool has_alarm() const;
    bool model_is_stuck(Time since) const;
    bool spinners_have_had_their_chance();
    bool has_escaped_child() const;
    bool someone_may_be_waiting_on_purpose() const;
    void point_out_lone_server();

    bool is_on_;
    bool closed_;  // no further client can come, so listening is no excuse
    model::Cluster& cluster_;
    ThreadScheduler& scheduler_;
    ProcessTable& processes_;
    Diagnoser& diagnoser_;

    Alarm limit_;
    bool reached_limit_ = false;
    bool hung_ = false;
    bool has_hinted_ = false;
    Time next_check_{};
    std::optional<Suspicion> suspicion_;
};

}  // namespace hcasim::host
