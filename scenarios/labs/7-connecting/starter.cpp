#include <rdma/rdma_cma.h>

#include "exercise.h"

ibv_qp* connect_by_hand([[maybe_unused]] const std::function<std::string(const std::string&)>& swap) {
    // TODO: open the device, make a PD, a CQ and a QP, swap addresses, and take the QP through INIT and RTR
    // to RTS.
    return nullptr;
}

ibv_qp* accept_with_cm([[maybe_unused]] std::uint16_t port,
                       [[maybe_unused]] const std::function<void()>& listening) {
    // TODO: listen, take the request, give it a QP, and accept it.
    return nullptr;
}

ibv_qp* connect_with_cm([[maybe_unused]] const std::string& server, [[maybe_unused]] std::uint16_t port) {
    // TODO: resolve the address and the route, make a QP, and connect.
    return nullptr;
}
