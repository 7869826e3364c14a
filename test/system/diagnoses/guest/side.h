// One end of a connection between two nodes, whose attributes a case may spoil.
#pragma once

#include <functional>

#include "test/kit/endpoint.h"

namespace guest {

using Spoiler = std::function<void(ibv_qp_attr&)>;

struct Side : Endpoint {
    explicit Side(const std::string& server, const EndpointOptions& wanted = {});
    ~Side();

    // Both ends call it, and each applies its own spoiler. A QP goes as far as the `qp_state` that is left.
    void reconnect(const Spoiler& on_client, const Spoiler& on_server = {});
    // Signalled, with its buffer and its target at the start of each end's region.
    ibv_send_wr request(ibv_wr_opcode opcode, std::uint32_t size = 8);
    int try_post(ibv_send_wr request) const;
    // The client posts it and reports its status, while the server waits.
    void run(const ibv_send_wr& request) const;
    // The server finds a number, and both ends return it.
    std::int64_t from_server(const std::function<std::int64_t()>& find) const;
    // Replaces the QP with a UD one, and returns a request to the server's.
    ibv_send_wr become_datagram(std::uint32_t size);
    std::int64_t next_async_event() const;

    std::string server_address;
    bool is_client;
    ibv_ah* path = nullptr;
    ibv_sge piece{};
};

}  // namespace guest
