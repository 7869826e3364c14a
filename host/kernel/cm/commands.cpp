#include "host/kernel/cm/commands.h"

#include <infiniband/verbs.h>

#include <algorithm>

#include "host/kernel/cm/channel.h"
#include "host/kernel/cm/manager.h"
#include "host/kernel/cm/paths.h"

namespace hcasim::host::cm {
namespace {

class CommandCall {
public:
    CommandCall(Manager& manager, EventChannel& channel, const Caller& caller, UserAddress buffer,
                std::size_t size)
        : manager_(manager), channel_(channel), caller_(caller), body_(buffer + sizeof header_) {
        require(size >= sizeof header_);
        require(caller.memory->read(buffer, &header_, sizeof header_), EFAULT);
        require(sizeof header_ + header_.in <= size);
    }

    void execute() {
        using Handler = void (CommandCall::*)();
        // In the order of their codes.
        constexpr std::array<Handler, RDMA_USER_CM_CMD_MIGRATE_ID + 1> handlers{
            &CommandCall::create_id,     &CommandCall::destroy_id,
            &CommandCall::bind,          &CommandCall::resolve,
            &CommandCall::resolve_route, &CommandCall::query_route,
            &CommandCall::connect,       &CommandCall::listen,
            &CommandCall::accept,        &CommandCall::reject,
            &CommandCall::disconnect,    &CommandCall::init_qp_attr,
            &CommandCall::get_event,     nullptr,
            &CommandCall::set_option,    &CommandCall::notify,
            &CommandCall::join,          &CommandCall::leave,
            &CommandCall::migrate_id};
        require(header_.cmd < handlers.size() && handlers[header_.cmd] != nullptr, ENOSYS);
        (this->*handlers[header_.cmd])();
    }

private:
    // Older libraries send and expect structures without their later fields.
    template <typename Request>
    Request request() const {
        Request value{};
        require(caller_.memory->read(body_, &value, std::min<std::size_t>(header_.in, sizeof value)), EFAULT);
        return value;
    }

    template <typename Response>
    void respond(UserAddress address, const Response& value, std::size_t least = sizeof(Response)) const {
        require(header_.out >= least, ENOSPC);
        require(caller_.memory->write(address, &value, std::min<std::size_t>(header_.out, sizeof value)),
                EFAULT);
    }

    static Identifier& owned(Identifier* identifier, const File* owner) {
        require(identifier != nullptr, ENOENT);
        require(identifier->channel == owner);
        return *identifier;
    }
    Identifier& identifier(std::uint32_t number) const { return owned(manager_.find(number), &channel_); }

    void create_id() {
        const auto asked = request<rdma_ucm_create_id>();
        std::uint8_t qp_type = asked.qp_type;
        if (asked.ps != RDMA_PS_IB) {
            require(asked.ps == RDMA_PS_TCP || asked.ps == RDMA_PS_UDP || asked.ps == RDMA_PS_IPOIB);
            qp_type = asked.ps == RDMA_PS_TCP ? IBV_QPT_RC : IBV_QPT_UD;
        }
        // Once to be sure that the answer can be stored, before there is anything to undo.
        respond(asked.response, rdma_ucm_create_id_resp{});
        Identifier& made = manager_.create(channel_, asked.ps, qp_type);
        made.user_handle = asked.uid;
        respond(asked.response, rdma_ucm_create_id_resp{made.number});
    }

    void destroy_id() {
        const auto asked = request<rdma_ucm_destroy_id>();
        Identifier& doomed = identifier(asked.id);
        respond(asked.response, rdma_ucm_destroy_id_resp{doomed.events_read});
        manager_.destroy(doomed);
    }

    void bind() {
        const auto asked = request<rdma_ucm_bind_ip>();
        manager_.bind(identifier(asked.id), Address::from(asked.addr));
    }

    void resolve() {
        constexpr std::uint32_t longest_timeout_ms = 24 * 3600 * 1000;
        const auto asked = request<rdma_ucm_resolve_ip>();
        manager_.resolve_address(identifier(asked.id), Address::from(asked.src_addr),
                                 Address::from(asked.dst_addr),
                                 std::chrono::milliseconds(std::min(asked.timeout_ms, longest_timeout_ms)));
    }

    void resolve_route() {
        manager_.resolve_route(identifier(request<rdma_ucm_resolve_route>().id),
                               manager_.subnet_query_time());
    }

    void query_route() {
        const auto asked = request<rdma_ucm_query>();
        respond(asked.response, describe_route(manager_.network, manager_.adapter, identifier(asked.id)),
                offsetof(rdma_ucm_query_route_resp, ibdev_index));
    }

    void connect() {
        const auto asked = request<rdma_ucm_connect>();
        manager_.handshake.connect(identifier(asked.id), asked.conn_param);
    }

    void listen() {
        const auto asked = request<rdma_ucm_listen>();
        manager_.listen(identifier(asked.id), asked.backlog);
    }

    // The active side accepts the reply, and has no parameters to give.
    void accept() {
        const auto asked = request<rdma_ucm_accept>();
        Identifier& accepted = identifier(asked.id);
        if (asked.conn_param.valid == 0) {
            manager_.handshake.confirm(accepted);
        } else {
            manager_.handshake.accept(accepted, asked.conn_param);
            accepted.user_handle = asked.uid;
        }
    }

    void reject() {
        const auto asked = request<rdma_ucm_reject>();
        const std::uint32_t reason = asked.reason == 0 ? rejection::consumer : asked.reason;
        require(reason == rejection::consumer || reason == rejection::vendor_option);
        manager_.handshake.reject(identifier(asked.id), reason,
                                  {asked.private_data, asked.private_data + asked.private_data_len});
    }

    void disconnect() { manager_.handshake.disconnect(identifier(request<rdma_ucm_disconnect>().id)); }

    void init_qp_attr() {
        const auto asked = request<rdma_ucm_init_qp_attr>();
        respond(asked.response,
                qp_attributes_for(manager_.network, manager_.adapter, identifier(asked.id), asked.qp_state));
    }

    void get_event() {
        const auto asked = request<rdma_ucm_get_event>();
        const rdma_ucm_event_resp* event = channel_.next_event();
        require(event != nullptr, EAGAIN);
        respond(asked.response, *event, offsetof(rdma_ucm_event_resp, reserved));
        channel_.take_event();
    }

    template <typename Value>
    Value option_value(const rdma_ucm_set_option& asked) const {
        Value value{};
        require(asked.optlen == sizeof value);
        require(caller_.memory->read(asked.optval, &value, sizeof value), EFAULT);
        return value;
    }

    void set_option() {
        const auto asked = request<rdma_ucm_set_option>();
        Identifier& target = identifier(asked.id);
        // There is one path to each node, so a program that brings its own only saves the query.
        if (asked.level == RDMA_OPTION_IB && asked.optname == RDMA_OPTION_IB_PATH) {
            require(asked.optlen != 0 && asked.optlen % sizeof(ib_path_rec_data) == 0);
            manager_.resolve_route(target, Time{});
            return;
        }
        require(asked.level == RDMA_OPTION_ID, ENOSYS);
        if (asked.optname == RDMA_OPTION_ID_TOS) {
            target.traffic_class = option_value<std::uint8_t>(asked);
        } else if (asked.optname == RDMA_OPTION_ID_REUSEADDR) {
            const bool reuses = option_value<int>(asked) != 0;
            require(target.state == IdState::idle || (reuses && target.state != IdState::listening));
            target.reuses_address = reuses;
        } else if (asked.optname == RDMA_OPTION_ID_AFONLY) {
            require(target.state == IdState::idle || target.state == IdState::bound);
            target.one_family = option_value<int>(asked) != 0;
        } else {
            require(asked.optname == RDMA_OPTION_ID_ACK_TIMEOUT, ENOSYS);
            require(!target.is_datagram());
            target.ack_timeout = option_value<std::uint8_t>(asked) & 31;
        }
    }

    void notify() {
        const auto asked = request<rdma_ucm_notify>();
        require(asked.event == IBV_EVENT_COMM_EST);
        manager_.handshake.establish(identifier(asked.id));
    }

    void join() {
        const auto asked = request<rdma_ucm_join_ip_mcast>();
        respond(asked.response, rdma_ucm_create_id_resp{});
        respond(asked.response, rdma_ucm_create_id_resp{manager_.join(identifier(asked.id),
                                                                      Address::from(asked.addr), asked.uid)});
    }

    void leave() {
        const auto asked = request<rdma_ucm_destroy_id>();
        Identifier& member = owned(manager_.member(asked.id), &channel_);
        respond(asked.response, rdma_ucm_destroy_id_resp{member.memberships.at(asked.id).events_read});
        manager_.leave(member, asked.id);
    }

    void migrate_id() {
        const auto asked = request<rdma_ucm_migrate_id>();
        const std::shared_ptr<File> former = caller_.file_of(static_cast<int>(asked.fd));
        Identifier& moved = owned(manager_.find(asked.id), former.get());
        respond(asked.response, rdma_ucm_migrate_resp{moved.events_read});
        if (moved.channel != &channel_) {
            moved.channel->hand_over(moved, channel_);
        }
    }

    Manager& manager_;
    EventChannel& channel_;
    const Caller& caller_;
    rdma_ucm_cmd_hdr header_{};
    UserAddress body_;
};

}  // namespace

void execute_command(Manager& manager, EventChannel& channel, const Caller& caller, UserAddress buffer,
                     std::size_t size) {
    CommandCall(manager, channel, caller, buffer, size).execute();
}

}  // namespace hcasim::host::cm
