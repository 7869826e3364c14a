#include "host/kernel/cm/commands.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "host/kernel/cm/channel.h"
#include "host/kernel/cm/manager.h"
#include "host/kernel/cm/options.h"
#include "host/kernel/cm/paths.h"
#include "host/kernel/cm/queries.h"
#include "host/kernel/refusal.h"

namespace hcasim::host::cm {
namespace {

bool may_bind_low_ports(pid_t process) {
    __user_cap_header_struct question{_LINUX_CAPABILITY_VERSION_3, process};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    return syscall(SYS_capget, &question, sets.data()) == 0 &&
           (sets[0].effective & CAP_TO_MASK(CAP_NET_BIND_SERVICE)) != 0;
}

// Cut to a day, as a negative one would overflow the clock.
Time timeout_of(std::uint32_t milliseconds) {
    constexpr std::uint32_t longest = 24 * 3600 * 1000;
    return std::chrono::milliseconds(std::min(milliseconds, longest));
}

template <typename Storage>
Address source_in(const Storage& storage) {
    sa_family_t family = AF_UNSPEC;
    std::memcpy(&family, &storage, sizeof family);
    return family == AF_UNSPEC ? Address{} : Address::from("src_addr", storage);
}

void require_size(const char* field, std::uint16_t size, const Address& address) {
    require(size == address.size(), EINVAL, "{} is {}, and the address's family has {}", field, size,
            address.size());
}

class CommandCall {
public:
    CommandCall(Manager& manager, EventChannel& channel, const Caller& caller, UserAddress buffer)
        : manager_(manager), channel_(channel), caller_(caller), buffer_(buffer) {}

    CallResult execute(std::size_t size) {
        try {
            const Handler handler = choose_handler(size);
            if (header_.cmd == RDMA_USER_CM_CMD_GET_EVENT && channel_.next_event() == nullptr) {
                return CallResult::nothing_yet();
            }
            (this->*handler)();
            return CallResult(size, manager_.adapter.costs.uverbs_command());
        } catch (const Refusal& refusal) {
            return CallResult(name_, refusal);
        }
    }

private:
    using Handler = void (CommandCall::*)();

    Handler choose_handler(std::size_t size) {
        // In the order of their codes, each with the function that a program knows it by.
        static constexpr std::array<std::pair<const char*, Handler>, RDMA_USER_CM_CMD_JOIN_MCAST + 1>
            commands{{
                {"rdma_create_id", &CommandCall::create_id},
                {"rdma_destroy_id", &CommandCall::destroy_id},
                {"rdma_bind_addr", &CommandCall::bind_ip},
                {"rdma_resolve_addr", &CommandCall::resolve_ip},
                {"rdma_resolve_route", &CommandCall::resolve_route},
                {"rdma_cm's QUERY_ROUTE", &CommandCall::query_route},
                {"rdma_connect", &CommandCall::connect},
                {"rdma_listen", &CommandCall::listen},
                {"rdma_accept", &CommandCall::accept},
                {"rdma_reject", &CommandCall::reject},
                {"rdma_disconnect", &CommandCall::disconnect},
                {"rdma_init_qp_attr (for rdma_create_qp, rdma_accept or a reply)",
                 &CommandCall::init_qp_attr},
                {"rdma_get_cm_event", &CommandCall::get_event},
                {"rdma_cm's GET_OPTION", nullptr},
                {"rdma_set_option", &CommandCall::set_option},
                {"rdma_notify", &CommandCall::notify},
                {"rdma_join_multicast", &CommandCall::join_ip},
                {"rdma_leave_multicast", &CommandCall::leave},
                {"rdma_migrate_id", &CommandCall::migrate_id},
                {"rdma_cm's QUERY", &CommandCall::query},
                {"rdma_bind_addr", &CommandCall::bind},
                {"rdma_resolve_addr", &CommandCall::resolve_address},
                {"rdma_join_multicast", &CommandCall::join},
            }};
        require(size >= sizeof header_, EINVAL, "its size is {}, less than a header's {}", size,
                sizeof header_);
        require(caller_.memory->read(buffer_, &header_, sizeof header_), EFAULT, "its buffer cannot be read");
        require(header_.cmd < commands.size(), EINVAL, "cmd is {}, over the limit of {}", header_.cmd,
                commands.size() - 1);
        const auto [name, handler] = commands.at(header_.cmd);
        name_ = name;
        require_opener();
        require(sizeof header_ + header_.in <= size, EINVAL, "in is {}, and only {} bytes follow the header",
                header_.in, size - sizeof header_);
        require(handler != nullptr, ENOSYS, "Linux does not have that command");
        return handler;
    }

    void require_opener() const {
        require(caller_.credentials.process == channel_.opener.process, EACCES,
                "the event channel was made by another process, and a child of fork cannot use it");
        require(caller_.credentials.changes == channel_.opener.changes, EACCES,
                "the process has changed its credentials, as by setuid, since it made the event channel");
    }

    // Older libraries send and expect structures without their later fields.
    template <typename Request>
    Request request(std::size_t least = 0) const {
        Request value{};
        require(header_.in >= least, EINVAL, "in is {}, less than the command's {}", header_.in, least);
        require(caller_.memory->read(buffer_ + sizeof header_, &value,
                                     std::min<std::size_t>(header_.in, sizeof value)),
                EFAULT, "the command cannot be read");
        return value;
    }

    template <typename Response>
    void respond(UserAddress address, const Response& value, std::size_t least = sizeof(Response)) const {
        require(header_.out >= least, ENOSPC, "out is {}, less than the response's {}", header_.out, least);
        require(caller_.memory->write(address, &value, std::min<std::size_t>(header_.out, sizeof value)),
                EFAULT, "response is {:#x}, which cannot be written", address);
    }

    static Identifier& owned(Identifier* identifier, const File* owner) {
        require(identifier != nullptr, ENOENT, "the id does not exist, or no longer");
        require(identifier->channel == owner, EINVAL, "the id belongs to another event channel");
        return *identifier;
    }
    static Identifier& usable(Identifier& identifier) {
        require(identifier.state != IdState::removed, ENXIO, "the id's device has been removed");
        return identifier;
    }
    Identifier& identifier(std::uint32_t number) const {
        return usable(owned(manager_.find(number), &channel_));
    }
    Identifier& identifier_with_device(std::uint32_t number) const {
        Identifier& found = identifier(number);
        found.require_state(found.has_device,
                            "one with a device, from resolving an address or binding to the adapter's");
        return found;
    }

    const Address& permitted(const Address& source) const {
        const auto port = static_cast<std::uint16_t>(source.port & source.service_mask);
        require(port == 0 || port >= IPPORT_RESERVED || may_bind_low_ports(caller_.memory->pid()), EACCES,
                "the port is {}, and those under {} need CAP_NET_BIND_SERVICE", port, int{IPPORT_RESERVED});
        return source;
    }

    void create_id() {
        const auto asked = request<rdma_ucm_create_id>();
        std::uint8_t qp_type = asked.qp_type;
        if (asked.ps != RDMA_PS_IB) {
            require(asked.ps == RDMA_PS_TCP || asked.ps == RDMA_PS_UDP || asked.ps == RDMA_PS_IPOIB, EINVAL,
                    "ps is {:#x}, which is not RDMA_PS_TCP, RDMA_PS_UDP, RDMA_PS_IB or RDMA_PS_IPOIB",
                    asked.ps);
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
        Identifier& doomed = owned(manager_.find(asked.id), &channel_);
        respond(asked.response, rdma_ucm_destroy_id_resp{doomed.events_read});
        channel_.acknowledgements.expect({name_, doomed.user_handle, doomed.user_handle, doomed.events_read});
        manager_.destroy(doomed);
    }

    void bind_ip() {
        const auto asked = request<rdma_ucm_bind_ip>();
        const Address address = Address::from("addr", asked.addr);
        manager_.bind(identifier(asked.id), permitted(address));
    }

    void bind() {
        const auto asked = request<rdma_ucm_bind>();
        const Address address = Address::from("addr", asked.addr);
        require(asked.reserved == 0, EINVAL, "reserved is not 0");
        require_size("addr_size", asked.addr_size, address);
        manager_.bind(identifier(asked.id), permitted(address));
    }

    template <typename Request>
    void resolve(const Request& asked) {
        const Address source = source_in(asked.src_addr);
        const Address destination = Address::from("dst_addr", asked.dst_addr);
        Identifier& resolving = identifier(asked.id);
        manager_.resolve_address(resolving, resolving.state == IdState::idle ? permitted(source) : source,
                                 destination, timeout_of(asked.timeout_ms));
    }

    void resolve_ip() { resolve(request<rdma_ucm_resolve_ip>()); }

    void resolve_address() {
        const auto asked = request<rdma_ucm_resolve_addr>();
        require(asked.reserved == 0, EINVAL, "reserved is not 0");
        if (asked.src_size != 0) {
            require_size("src_size", asked.src_size, source_in(asked.src_addr));
        }
        require_size("dst_size", asked.dst_size, Address::from("dst_addr", asked.dst_addr));
        resolve(asked);
    }

    void resolve_route() {
        const auto asked = request<rdma_ucm_resolve_route>();
        manager_.resolve_route(identifier_with_device(asked.id), timeout_of(asked.timeout_ms));
    }

    void query_route() {
        const auto asked = request<rdma_ucm_query>();
        respond(asked.response, describe_route(manager_, identifier(asked.id)),
                offsetof(rdma_ucm_query_route_resp, ibdev_index));
    }

    void query() {
        const auto asked = request<rdma_ucm_query>();
        const Identifier& subject = identifier(asked.id);
        require(asked.option <= RDMA_USER_CM_QUERY_GID, ENOSYS, "option is {}, over the limit of {}",
                asked.option, int{RDMA_USER_CM_QUERY_GID});
        if (asked.option == RDMA_USER_CM_QUERY_PATH) {
            respond(asked.response, describe_path(manager_, subject), offsetof(PathAnswer, path));
            return;
        }
        const auto describe = asked.option == RDMA_USER_CM_QUERY_GID ? describe_gids : describe_addresses;
        respond(asked.response, describe(manager_, subject), offsetof(rdma_ucm_query_addr_resp, ibdev_index));
    }

    void connect() {
        const auto asked = request<rdma_ucm_connect>(offsetof(rdma_ucm_connect, ece));
        require(asked.conn_param.valid != 0, EINVAL, "conn_param.valid is 0");
        manager_.handshake.connect(identifier_with_device(asked.id), asked.conn_param, asked.ece);
    }

    void listen() {
        const auto asked = request<rdma_ucm_listen>();
        manager_.listen(identifier(asked.id), asked.backlog);
    }

    void accept() {
        const auto asked = request<rdma_ucm_accept>(offsetof(rdma_ucm_accept, ece));
        Identifier& accepted = identifier_with_device(asked.id);
        const bool has_offer = asked.conn_param.valid != 0;
        manager_.handshake.accept(accepted, has_offer ? asked.conn_param : rdma_ucm_conn_param{}, asked.ece);
        if (has_offer) {
            accepted.user_handle = asked.uid;
        }
    }

    void reject() {
        const auto asked = request<rdma_ucm_reject>();
        const std::uint32_t reason = asked.reason == 0 ? rejection::consumer : asked.reason;
        require(reason == rejection::consumer || reason == rejection::vendor_option, EINVAL,
                "reason is {}, and must be {} or {}", reason, rejection::consumer, rejection::vendor_option);
        manager_.handshake.reject(identifier_with_device(asked.id), reason, asked.private_data,
                                  asked.private_data_len);
    }

    void disconnect() {
        manager_.handshake.disconnect(identifier_with_device(request<rdma_ucm_disconnect>().id));
    }

    void init_qp_attr() {
        const auto asked = request<rdma_ucm_init_qp_attr>();
        respond(asked.response, qp_attributes_for(manager_.network, manager_.adapter,
                                                  identifier_with_device(asked.id), asked.qp_state));
    }

    void get_event() {
        respond(request<rdma_ucm_get_event>().response, *channel_.next_event(),
                offsetof(rdma_ucm_event_resp, reserved));
        channel_.take_event();
    }

    void set_option() {
        const auto asked = request<rdma_ucm_set_option>();
        apply_option(manager_, identifier(asked.id), asked, *caller_.memory);
    }

    void notify() {
        const auto asked = request<rdma_ucm_notify>();
        Identifier& notified = identifier_with_device(asked.id);
        if (asked.event == IBV_EVENT_PATH_MIG) {
            notified.require_state(notified.state == IdState::established, "one that is connected");
            return;
        }
        require(asked.event == IBV_EVENT_COMM_EST, EINVAL,
                "event is {}, and must be IBV_EVENT_COMM_EST or IBV_EVENT_PATH_MIG", asked.event);
        manager_.handshake.establish(notified);
    }

    template <typename Request>
    void join_group(const Request& asked) {
        const Address group = Address::from("addr", asked.addr);
        Identifier& joiner = identifier_with_device(asked.id);
        respond(asked.response, rdma_ucm_create_id_resp{});
        respond(asked.response, rdma_ucm_create_id_resp{manager_.join(joiner, group, asked.uid)});
    }

    void join_ip() { join_group(request<rdma_ucm_join_ip_mcast>()); }

    // A member that only sends differs in that librdmacm does not attach its QP.
    void join() {
        const auto asked = request<rdma_ucm_join_mcast>();
        require_size("addr_size", asked.addr_size, Address::from("addr", asked.addr));
        require(asked.join_flags < RDMA_MC_JOIN_FLAG_RESERVED, EINVAL,
                "join_flags is {}, over the limit of {}", asked.join_flags, RDMA_MC_JOIN_FLAG_RESERVED - 1);
        join_group(asked);
    }

    void leave() {
        const auto asked = request<rdma_ucm_destroy_id>();
        Identifier& member = usable(owned(manager_.member(asked.id), &channel_));
        const Membership& membership = member.memberships.at(asked.id);
        respond(asked.response, rdma_ucm_destroy_id_resp{membership.events_read});
        channel_.acknowledgements.expect(
            {name_, membership.user_handle, member.user_handle, membership.events_read});
        manager_.leave(member, asked.id);
    }

    void migrate_id() {
        const auto asked = request<rdma_ucm_migrate_id>();
        const std::shared_ptr<File> former = caller_.file_of(static_cast<int>(asked.fd));
        require(former != nullptr, ENOENT, "fd is {}, which is not an open event channel", asked.fd);
        Identifier& moved = usable(owned(manager_.find(asked.id), former.get()));
        respond(asked.response, rdma_ucm_migrate_resp{moved.events_read});
        channel_.acknowledgements.expect({name_, moved.user_handle, moved.user_handle, moved.events_read});
        if (moved.channel != &channel_) {
            moved.channel->hand_over(moved, channel_);
        }
    }

    Manager& manager_;
    EventChannel& channel_;
    const Caller& caller_;
    UserAddress buffer_;
    rdma_ucm_cmd_hdr header_{};
    const char* name_ = "a write to rdma_cm";
};

}  // namespace

CallResult execute_command(Manager& manager, EventChannel& channel, const Caller& caller, UserAddress buffer,
                           std::size_t size) {
    return CommandCall(manager, channel, caller, buffer).execute(size);
}

}  // namespace hcasim::host::cm
