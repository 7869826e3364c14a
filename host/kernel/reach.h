// Which nodes can write to which, as far as their QPs have ever been connected.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace hcasim::host {

class Kernel;

class Reach {
public:
    explicit Reach(std::vector<Kernel*> kernels);
    Reach(const Reach&) = delete;
    Reach& operator=(const Reach&) = delete;

    // The nodes whose QPs lead to this one. Null if any of them has ever sent, or if it is among them itself.
    const std::vector<int>* silent_peers_of(int node) const;

private:
    // A datagram QP has no one destination.
    void connect(int node, std::optional<int> destination);
    void add_peer(int node, int peer);

    std::vector<Kernel*> kernels_;
    std::vector<std::vector<int>> peers_;
    std::vector<int> with_datagrams_;
};

}  // namespace hcasim::host
