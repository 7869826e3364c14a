#include "connection.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <sstream>
#include <stdexcept>

namespace scenario {
namespace {

constexpr int all_access =
    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
constexpr int enabled = 1;

int accept_client(int port) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(static_cast<std::uint16_t>(port));
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    check(listener >= 0, "socket");
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled);
    check(bind(listener, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0, "bind");
    check(listen(listener, 1) == 0, "listen");
    const int client = accept(listener, nullptr, nullptr);
    check(client >= 0, "accept");
    close(listener);
    return client;
}

int connect_to_server(const std::string& server, int port) {
    addrinfo wanted{};
    wanted.ai_family = AF_INET;
    wanted.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(server.c_str(), std::to_string(port).c_str(), &wanted, &found)) {
        throw std::runtime_error(server + ": " + gai_strerror(error));
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, freeaddrinfo);
    const int stream = socket(AF_INET, SOCK_STREAM, 0);
    check(stream >= 0 && connect(stream, address->ai_addr, address->ai_addrlen) == 0, "connect");
    return stream;
}

// Returns 0 if no port is active.
std::uint8_t first_active_port(ibv_context* context, ibv_port_attr& port) {
    for (std::uint8_t number = 1; ibv_query_port(context, number, &port) == 0; ++number) {
        if (port.state == IBV_PORT_ACTIVE) {
            return number;
        }
    }
    return 0;
}

using DeviceList = std::unique_ptr<ibv_device*, void (*)(ibv_device**)>;

DeviceList list_devices() {
    DeviceList list(ibv_get_device_list(nullptr), ibv_free_device_list);
    check(list != nullptr, "ibv_get_device_list");
    return list;
}

// RoCE v2 before v1, and an IPv4 address before a link-local one.
int best_roce_gid(const Device& device) {
    int best = 0;
    int best_rank = -1;
    for (int index = 0; index < device.port.gid_tbl_len; ++index) {
        ibv_gid_entry entry{};
        if (ibv_query_gid_ex(device.context.get(), device.port_number, index, &entry, 0) == 0) {
            const int rank = (entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? 1 : 0) +
                             (entry.gid.global.subnet_prefix == 0 ? 2 : 0);
            best = rank > best_rank ? index : best;
            best_rank = std::max(rank, best_rank);
        }
    }
    return best;
}

int most_reads(const Device& device) {
    return std::min({device.limits.max_qp_rd_atom, device.limits.max_qp_init_rd_atom, 16});
}

}  // namespace

void check(bool succeeded, const char* call) {
    if (!succeeded) {
        throw std::runtime_error(std::string(call) + ": " + std::strerror(errno));
    }
}

void check_verb(int error, const char* verb) {
    if (error != 0) {
        throw std::runtime_error(std::string(verb) + ": " + std::strerror(error));
    }
}

std::int64_t now_ns() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

Peer::Peer(const std::string& server, int port)
    : socket_(server.empty() ? accept_client(port) : connect_to_server(server, port)) {
    setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled);
}

Peer::~Peer() {
    close(socket_);
}

// Lines travel in records of one size, so a read never takes part of the next.
constexpr std::size_t line_record_size = 256;

void Peer::send(const std::string& line) const {
    std::string record = line;
    record.resize(line_record_size);
    check(::send(socket_, record.data(), record.size(), MSG_NOSIGNAL) == line_record_size, "send");
}

std::string Peer::receive() const {
    std::string record(line_record_size, '\0');
    if (recv(socket_, record.data(), record.size(), MSG_WAITALL) != line_record_size) {
        throw std::runtime_error("the other host has gone");
    }
    return record.substr(0, record.find('\0'));
}

void Peer::barrier() const {
    send("");
    receive();
}

std::vector<std::string> active_devices() {
    std::vector<std::string> names;
    const DeviceList list = list_devices();
    for (ibv_device** device = list.get(); *device != nullptr; ++device) {
        const Owned<ibv_context> context(ibv_open_device(*device), ibv_close_device);
        if (ibv_port_attr port{}; context && first_active_port(context.get(), port) != 0) {
            names.emplace_back(ibv_get_device_name(*device));
        }
    }
    return names;
}

Device::Device(const std::string& name, int wanted_gid_index) {
    const DeviceList list = list_devices();
    for (ibv_device** device = list.get(); *device != nullptr && port_number == 0; ++device) {
        if (name.empty() || name == ibv_get_device_name(*device)) {
            context.reset(ibv_open_device(*device));
            port_number = context ? first_active_port(context.get(), port) : 0;
        }
    }
    if (port_number == 0) {
        throw std::runtime_error("no RDMA device " + (name.empty() ? "" : name + " ") + "has an active port");
    }
    check_verb(ibv_query_device(context.get(), &limits), "ibv_query_device");
    pd.reset(ibv_alloc_pd(context.get()));
    check(pd != nullptr, "ibv_alloc_pd");
    if (wanted_gid_index >= 0) {
        gid_index = wanted_gid_index;
    } else if (port.link_layer == IBV_LINK_LAYER_ETHERNET) {
        gid_index = best_roce_gid(*this);
    }
}

Buffer::Buffer(const Device& device, std::size_t size) {
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(pages != MAP_FAILED, "mmap");
    region_ = ibv_reg_mr(device.pd.get(), pages, size, all_access);
    if (region_ == nullptr) {
        const int error = errno;
        munmap(pages, size);
        check_verb(error, "ibv_reg_mr");
    }
}

Buffer::~Buffer() {
    void* pages = data();
    const std::size_t length = size();
    ibv_dereg_mr(region_);
    munmap(pages, length);
}

Endpoint::Endpoint(const Device& device, const ibv_qp& qp, const Buffer& offered)
    : lid(device.port.lid),
      qpn(qp.qp_num),
      mtu(device.port.active_mtu),
      reads(most_reads(device)),
      address(offered.sge(0, 0).addr),
      rkey(offered.rkey()) {
    check(ibv_query_gid(device.context.get(), device.port_number, device.gid_index, &gid) == 0,
          "ibv_query_gid");
}

Endpoint::Endpoint(const std::string& text) {
    std::uint64_t prefix = 0;
    std::uint64_t interface = 0;
    if (!(std::istringstream(text) >> lid >> prefix >> interface >> qpn >> mtu >> reads >> address >> rkey)) {
        throw std::runtime_error("the other host sent no address");
    }
    gid.global = {htobe64(prefix), htobe64(interface)};
}

std::string Endpoint::text() const {
    std::ostringstream text;
    text << lid << ' ' << be64toh(gid.global.subnet_prefix) << ' ' << be64toh(gid.global.interface_id) << ' '
         << qpn << ' ' << mtu << ' ' << reads << ' ' << address << ' ' << rkey;
    return text.str();
}

ibv_ah_attr Endpoint::path_from(const Device& device) const {
    ibv_ah_attr path{};
    path.dlid = lid;
    path.port_num = device.port_number;
    path.is_global = device.port.link_layer == IBV_LINK_LAYER_ETHERNET ? 1 : 0;
    path.grh.dgid = gid;
    path.grh.sgid_index = static_cast<std::uint8_t>(device.gid_index);
    path.grh.hop_limit = 64;
    return path;
}

Owned<ibv_qp> make_qp(const Device& device, ibv_qp_init_attr& wanted) {
    Owned<ibv_qp> qp(ibv_create_qp(device.pd.get(), &wanted), ibv_destroy_qp);
    check(qp != nullptr, "ibv_create_qp");
    ibv_qp_attr init{};
    init.qp_state = IBV_QPS_INIT;
    init.port_num = device.port_number;
    init.qp_access_flags = all_access;
    init.qkey = datagram_qkey;
    const int own = wanted.qp_type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;
    check_verb(ibv_modify_qp(qp.get(), &init, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | own),
               "ibv_modify_qp to INIT");
    return qp;
}

void make_ready(const Device& device, ibv_qp& qp, const Endpoint& other, const Retries& retries) {
    ibv_qp_attr state{};
    state.ah_attr = other.path_from(device);
    state.dest_qp_num = other.qpn;
    state.path_mtu = static_cast<ibv_mtu>(std::min<int>(device.port.active_mtu, other.mtu));
    state.max_rd_atomic = state.max_dest_rd_atomic =
        static_cast<std::uint8_t>(std::min(most_reads(device), other.reads));
    state.timeout = retries.timeout;
    state.retry_cnt = retries.retry_cnt;
    state.min_rnr_timer = retries.min_rnr_timer;
    state.rnr_retry = retries.rnr_retry;

    int to_receive = IBV_QP_STATE;
    int to_send = IBV_QP_STATE | IBV_QP_SQ_PSN;
    if (qp.qp_type != IBV_QPT_UD) {
        to_receive |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    }
    if (qp.qp_type == IBV_QPT_RC) {
        to_receive |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
        to_send |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
    }
    state.qp_state = IBV_QPS_RTR;
    check_verb(ibv_modify_qp(&qp, &state, to_receive), "ibv_modify_qp to RTR");
    state.qp_state = IBV_QPS_RTS;
    check_verb(ibv_modify_qp(&qp, &state, to_send), "ibv_modify_qp to RTS");
}

int poll_successes(ibv_cq& cq, ibv_wc* completions, int capacity) {
    const int found = ibv_poll_cq(&cq, capacity, completions);
    check_verb(found < 0 ? EIO : 0, "ibv_poll_cq");
    for (int index = 0; index < found; ++index) {
        if (completions[index].status != IBV_WC_SUCCESS) {
            throw std::runtime_error(std::string("a request failed: ") +
                                     ibv_wc_status_str(completions[index].status));
        }
    }
    return found;
}

Connection::Connection(const Device& device, const QueueOptions& options) : device_(device) {
    cq.reset(ibv_create_cq(device.context.get(), static_cast<int>(options.sends + options.receives), this,
                           options.channel, options.completion_vector));
    check(cq != nullptr, "ibv_create_cq");
    ibv_qp_init_attr wanted{};
    wanted.send_cq = wanted.recv_cq = cq.get();
    wanted.cap = {options.sends, options.receives, options.sges, 1, options.inline_bytes};
    wanted.qp_type = IBV_QPT_RC;
    qp = make_qp(device, wanted);
    granted = wanted.cap;
}

void Connection::connect(const Peer& peer, const Buffer& offered, const Retries& retries) {
    peer.send(Endpoint(device_, *qp, offered).text());
    const Endpoint other(peer.receive());
    remote_address = other.address;
    remote_key = other.rkey;
    make_ready(device_, *qp, other, retries);
    peer.barrier();
}

ibv_send_wr Connection::request(ibv_wr_opcode opcode, ibv_sge* sges, int count, unsigned flags,
                                std::size_t offset) const {
    ibv_send_wr request{};
    request.opcode = opcode;
    request.sg_list = sges;
    request.num_sge = count;
    request.send_flags = flags;
    request.wr.rdma = {remote_address + offset, remote_key};
    return request;
}

void Connection::post(ibv_send_wr& first) const {
    ibv_send_wr* refused = nullptr;
    check_verb(ibv_post_send(qp.get(), &first, &refused), "ibv_post_send");
}

void Connection::post_receive(ibv_sge sge, std::uint64_t id) const {
    ibv_recv_wr request{id, nullptr, &sge, 1};
    ibv_recv_wr* refused = nullptr;
    check_verb(ibv_post_recv(qp.get(), &request, &refused), "ibv_post_recv");
}

ibv_wc Connection::await() const {
    ibv_wc completion{};
    while (poll(&completion, 1) == 0) {
    }
    return completion;
}

}  // namespace scenario
