#include "test/system/verbs/host.h"

#include <filesystem>

#include <poll.h>

#include <stdexcept>

namespace hcasim::test {

bool is_mlx5() {
    // Only once, as it would overwrite the errno that a test is about to check.
    static const bool exists = std::filesystem::exists("/sys/class/infiniband/mlx5_0");
    return exists;
}

std::string device_name(int adapter) {
    return (is_mlx5() ? "mlx5_" : "mlx4_") + std::to_string(adapter);
}

Host::Host(int adapter) : buffer(buffer_size) {
    for (std::size_t index = 0; index < buffer.size(); ++index) {
        buffer[index] = static_cast<std::uint8_t>(index % 127 * 2 + adapter);
    }
    int count = 0;
    ibv_device** devices = ibv_get_device_list(&count);
    const std::string name = device_name(adapter);
    for (int index = 0; index < count; ++index) {
        if (name == ibv_get_device_name(devices[index])) {
            context = own(ibv_open_device(devices[index]));
        }
    }
    if (!context) {
        throw std::runtime_error("run this under `hcasim run --set host.adapters=2`");
    }
    ibv_free_device_list(devices);
    pd = own(ibv_alloc_pd(context.get()));
    cq = make_cq(255);
    mr = make_mr(full_access);
    ibv_port_attr port{};
    EXPECT_EQ(ibv_query_port(context.get(), 1, &port), 0);
    EXPECT_EQ(ibv_query_gid(context.get(), 1, 0, &gid), 0);
    lid = port.lid;
}

ibv_qp_init_attr_ex Host::qp_shape(ibv_qp_type type) const {
    ibv_qp_init_attr_ex shape{};
    shape.send_cq = shape.recv_cq = cq.get();
    shape.cap = {32, 32, 2, 2, 64};
    shape.qp_type = type;
    shape.comp_mask = IBV_QP_INIT_ATTR_PD;
    shape.pd = pd.get();
    return shape;
}

Owned<ibv_qp> Host::make_qp(ibv_qp_init_attr_ex shape) const {
    return own(ibv_create_qp_ex(context.get(), &shape));
}

Owned<ibv_cq> Host::make_cq(int entries, ibv_comp_channel* channel) const {
    return own(ibv_create_cq(context.get(), entries, nullptr, channel, 0));
}

Owned<ibv_srq> Host::make_srq(std::uint32_t depth) const {
    ibv_srq_init_attr shape{nullptr, {depth, 1, 0}};
    return own(ibv_create_srq(pd.get(), &shape));
}

Owned<ibv_mr> Host::make_mr(int access, ibv_pd* domain) {
    return own(ibv_reg_mr(domain != nullptr ? domain : pd.get(), buffer.data(), buffer.size(), access));
}

ibv_ah_attr Host::path_to_it() const {
    ibv_ah_attr path{};
    path.dlid = lid;
    path.port_num = 1;
    return path;
}

ibv_wc Host::completion() const {
    return completion_on(cq.get());
}

std::optional<ibv_async_event> Host::event() const {
    pollfd file{context->async_fd, POLLIN, 0};
    ibv_async_event event{};
    if (poll(&file, 1, 1) != 1 || ibv_get_async_event(context.get(), &event) != 0) {
        return std::nullopt;
    }
    ibv_ack_async_event(&event);
    return event;
}

int Host::event_type() const {
    const auto next = event();
    return next ? static_cast<int>(next->event_type) : -1;
}

bool Host::stays_quiet() const {
    return !event() && !completion_within(cq.get(), 0s);
}

std::optional<ibv_wc> completion_within(ibv_cq* cq, Clock::duration limit) {
    const Clock::time_point deadline = Clock::now() + limit;
    do {
        ibv_wc completion{};
        if (const int found = ibv_poll_cq(cq, 1, &completion); found != 0) {
            EXPECT_EQ(found, 1);
            return completion;
        }
    } while (Clock::now() < deadline);
    return std::nullopt;
}

ibv_wc completion_on(ibv_cq* cq) {
    if (const auto completion = completion_within(cq, 1min)) {
        return *completion;
    }
    throw std::runtime_error("no completion came");
}

}  // namespace hcasim::test
