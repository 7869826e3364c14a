#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <functional>
#include <string>

// Each function returns an RC QP that is connected to the other end's, or null. The QP must have room for 4
// sends and 4 receives, and must allow the other end one RDMA READ at a time. The bench never destroys it.

// Both ends call this. `swap` sends a short text to the other end, and returns the one that the other end
// sent.
ibv_qp* connect_by_hand(const std::function<std::string(const std::string&)>& swap);

// The server calls this. It must call `listening` once it listens, as the client starts only then.
ibv_qp* accept_with_cm(std::uint16_t port, const std::function<void()>& listening);
// The client calls this, with the server's IP address.
ibv_qp* connect_with_cm(const std::string& server, std::uint16_t port);
