// Reasons to doubt what a run printed. They are gathered as it goes, and each is told once at its end.
#pragma once

#include <string>
#include <vector>

#include "hcasim/time.h"
#include "host/protocol/protocol.h"

namespace hcasim::host {

struct Process;

class Caveats {
public:
    void ran_on_in_silence(const Process& process, Time slip);
    void followed_wall_clock(const Process& process);
    void ran_untrapped(const Process& process);
    void overtook(const Process& process);
    void guessed_wait(const Process& process);
    // Those that the process has noted itself.
    void take_doubts(const Process& process);
    void escaped(const Process& process);
    void used_remote_shell(const Process& process);
    void judge_uncharged_computing(const Process& process, Time now);

    // Says those that have not been said yet.
    void tell();

private:
    void admit(const Process& process, protocol::Doubt doubt);
    // One line for each cause and program name.
    void add(const char* cause, const Process& process, std::string line);

    struct Caveat {
        std::string key;
        std::string line;
    };
    std::vector<Caveat> caveats_;
    std::size_t told_ = 0;
};

}  // namespace hcasim::host
