// How programs in other terminals find a fabric that stays. Its name is that of an abstract socket, so it
// leaves no file, and is free again however the fabric ends.
#pragma once

#include <sys/types.h>

#include <string>
#include <thread>
#include <vector>

#include "host/unique_fd.h"

namespace hcasim::host {

// All that a program needs in order to join.
struct Invitation {
    int nodes = 0;
    std::string run;  // the name of the simulator's socket
    std::string preload;
    std::string drivers;
};

// Hands the invitation to this user's processes. It has a thread, so it answers even while time stands still.
class Lobby {
public:
    Lobby(const std::string& name, const Invitation& invitation);
    ~Lobby();
    Lobby(const Lobby&) = delete;
    Lobby& operator=(const Lobby&) = delete;

private:
    UniqueFd listener_;
    std::thread porter_;
};

// Without a name, the user must have exactly one fabric up. Throws std::runtime_error with advice.
Invitation fetch_invitation(const std::string& name);

}  // namespace hcasim::host
