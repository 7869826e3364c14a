// Programs on librdmacm. They make no QPs, as only the handshake is under test.
#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <random>

#include "test/kit/guest.h"

namespace {

struct Heard {
    rdma_cm_id* id;
    int status;
    rdma_conn_param offer;
    std::string private_data;
};

Heard expect(rdma_event_channel* channel, rdma_cm_event_type type) {
    rdma_cm_event* event = nullptr;
    REQUIRE(rdma_get_cm_event(channel, &event) == 0);
    guest::require(event->event == type, rdma_event_str(event->event), __FILE__, __LINE__);
    const rdma_conn_param& offer = event->param.conn;
    Heard heard{event->id, event->status, offer, {}};
    if (offer.private_data != nullptr) {
        heard.private_data.assign(static_cast<const char*>(offer.private_data), offer.private_data_len);
    }
    rdma_ack_cm_event(event);
    return heard;
}

class Address {
public:
    Address(const std::string& host, int port) {
        addrinfo hints{};
        hints.ai_flags = AI_NUMERICHOST;
        addrinfo* found = nullptr;
        REQUIRE(getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found) == 0);
        std::memcpy(&storage_, found->ai_addr, found->ai_addrlen);
        freeaddrinfo(found);
    }
    sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage_); }

private:
    sockaddr_storage storage_{};
};

rdma_cm_id* new_id() {
    rdma_cm_id* id = nullptr;
    REQUIRE(rdma_create_id(rdma_create_event_channel(), &id, nullptr, RDMA_PS_TCP) == 0);
    return id;
}

rdma_cm_id* listen_on(const std::string& host, int port, int backlog = 0) {
    rdma_cm_id* id = new_id();
    REQUIRE(rdma_bind_addr(id, Address(host, port).get()) == 0 && rdma_listen(id, backlog) == 0);
    return id;
}

rdma_cm_id* route_to(const std::string& host, int port) {
    rdma_cm_id* id = new_id();
    REQUIRE(rdma_resolve_addr(id, nullptr, Address(host, port).get(), 1000) == 0);
    expect(id->channel, RDMA_CM_EVENT_ADDR_RESOLVED);
    REQUIRE(rdma_resolve_route(id, 1000) == 0);
    expect(id->channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
    return id;
}

rdma_conn_param offer_of(const std::string& private_data) {
    rdma_conn_param offer{};
    offer.private_data = private_data.data();
    offer.private_data_len = static_cast<std::uint8_t>(private_data.size());
    offer.qp_num = 77;
    offer.initiator_depth = 3;
    offer.responder_resources = 2;
    return offer;
}

rdma_cm_id* request(rdma_cm_id* id, const std::string& private_data = "hello") {
    rdma_conn_param offer = offer_of(private_data);
    REQUIRE(rdma_connect(id, &offer) == 0);
    return id;
}

std::string padded(std::string text, std::size_t size) {
    text.resize(size);
    return text;
}

rdma_cm_id* accept_one(rdma_cm_id* listener) {
    const Heard heard = expect(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST);
    REQUIRE(heard.private_data == padded("hello", 56) && heard.offer.qp_num == 77);
    REQUIRE(heard.offer.responder_resources == 3 && heard.offer.initiator_depth == 2);
    const std::string greeting = "welcome";
    rdma_conn_param offer = offer_of(greeting);
    REQUIRE(rdma_accept(heard.id, &offer) == 0);
    return heard.id;
}

void confirm(rdma_cm_id* id) {
    REQUIRE(expect(id->channel, RDMA_CM_EVENT_CONNECT_RESPONSE).private_data == padded("welcome", 196));
    REQUIRE(rdma_establish(id) == 0);
}

int port_of(rdma_cm_id* id) {
    return ntohs(rdma_get_src_port(id));
}

}  // namespace

// Listens at port 0 of the address in the argument, and leaves its client's death to end the connection.
GUEST_CASE(serve) {
    rdma_cm_id* listener = listen_on(argument, 0);
    accept_one(listener);
    expect(listener->channel, RDMA_CM_EVENT_ESTABLISHED);
    expect(listener->channel, RDMA_CM_EVENT_DISCONNECTED);
    guest::require(write(STDERR_FILENO, "served\n", 7) > 0, "write", __FILE__, __LINE__);
}

// The argument is "HOST,PORT".
GUEST_CASE(call) {
    const std::size_t comma = argument.find(',');
    rdma_cm_id* id = route_to(argument.substr(0, comma), std::stoi(argument.substr(comma + 1)));
    const std::int64_t start = guest::now_ns();
    confirm(request(id));
    guest::report("handshake_ns", guest::now_ns() - start);
}

GUEST_CASE(call_itself) {
    rdma_cm_id* listener = listen_on(argument, 0);
    rdma_cm_id* active = request(route_to(argument, port_of(listener)));
    rdma_cm_id* passive = accept_one(listener);
    confirm(active);
    expect(listener->channel, RDMA_CM_EVENT_ESTABLISHED);
    REQUIRE(rdma_get_dst_port(passive) == rdma_get_src_port(active));

    // Both at once, so that the requests cross.
    REQUIRE(rdma_disconnect(active) == 0 && rdma_disconnect(passive) == 0);
    for (rdma_cm_id* id : {active, passive}) {
        expect(id->channel, RDMA_CM_EVENT_DISCONNECTED);
        expect(id->channel, RDMA_CM_EVENT_TIMEWAIT_EXIT);
        REQUIRE(rdma_destroy_id(id) == 0);
    }
}

GUEST_CASE(rejections) {
    rdma_cm_id* listener = listen_on("0.0.0.0", 7000);
    guest::report("no_listener",
                  expect(request(route_to("127.0.0.1", 7001))->channel, RDMA_CM_EVENT_REJECTED).status);

    rdma_cm_id* refused = request(route_to("127.0.0.1", 7000));
    REQUIRE(rdma_reject(expect(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST).id, "busy", 4) == 0);
    const Heard refusal = expect(refused->channel, RDMA_CM_EVENT_REJECTED);
    REQUIRE(refusal.private_data == padded("busy", 148));
    guest::report("refused", refusal.status);

    rdma_cm_id* unheard = request(route_to("127.0.0.1", 7000));
    pollfd readable{listener->channel->fd, POLLIN, 0};
    REQUIRE(poll(&readable, 1, -1) == 1 && rdma_destroy_id(listener) == 0 && poll(&readable, 1, 0) == 0);
    guest::report("listener_gone", expect(unheard->channel, RDMA_CM_EVENT_REJECTED).status);
}

GUEST_CASE(errors) {
    const auto error_of = [](int result) { return result == 0 ? 0 : errno; };
    rdma_cm_id* listener = listen_on("0.0.0.0", 7000);
    guest::report("port_in_use", error_of(rdma_bind_addr(new_id(), Address("::", 7000).get())));
    guest::report("foreign_address", error_of(rdma_bind_addr(new_id(), Address("127.0.0.2", 0).get())));
    const std::string too_long(57, 'x');
    rdma_conn_param offer = offer_of(too_long);
    guest::report("too_much_data", error_of(rdma_connect(route_to("127.0.0.1", 7000), &offer)));

    rdma_cm_event* event = nullptr;
    fcntl(listener->channel->fd, F_SETFL, O_NONBLOCK);
    guest::report("no_event", error_of(rdma_get_cm_event(listener->channel, &event)));

    rdma_cm_id* lost = new_id();
    REQUIRE(rdma_resolve_addr(lost, nullptr, Address("127.0.0.2", 1).get(), 1000) == 0);
    guest::report("no_such_node", -expect(lost->channel, RDMA_CM_EVENT_ADDR_ERROR).status);
}

// The second request finds the backlog full, and gets through when it is sent again.
GUEST_CASE(full_backlog) {
    rdma_cm_id* listener = listen_on("0.0.0.0", 7000, 1);
    request(route_to("127.0.0.1", 7000));
    rdma_cm_id* second = request(route_to("127.0.0.1", 7000));
    const std::int64_t start = guest::now_ns();
    usleep(1000);
    expect(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST);
    accept_one(listener);
    confirm(second);
    guest::report("waited_ms", (guest::now_ns() - start) / 1'000'000);
}

// Enough to take QP 1's rings round several times.
GUEST_CASE(many_connections) {
    constexpr int count = 700;
    rdma_cm_id* listener = listen_on("0.0.0.0", 7000);
    rdma_event_channel* channel = rdma_create_event_channel();
    for (int index = 0; index < count; ++index) {
        rdma_cm_id* id = route_to("127.0.0.1", 7000);
        rdma_event_channel* former = id->channel;
        REQUIRE(rdma_migrate_id(id, channel) == 0);
        rdma_destroy_event_channel(former);
        request(id);
    }
    for (int index = 0; index < count; ++index) {
        accept_one(listener);
    }
    for (int index = 0; index < count; ++index) {
        expect(channel, RDMA_CM_EVENT_CONNECT_RESPONSE);
    }
}

// Random commands, made of the words that are most likely to mean something, on a channel in use.
GUEST_CASE(random_commands) {
    static std::array<char, 1024> response;
    std::mt19937 random(std::stoi(argument));
    std::int64_t accepted = 0;
    for (int round = 0; round < 20; ++round) {
        rdma_cm_id* listener = listen_on("0.0.0.0", 0);
        rdma_cm_id* active = request(route_to("127.0.0.1", port_of(listener)));
        accept_one(listener);
        const std::array<int, 2> files{listener->channel->fd, active->channel->fd};
        for (int step = 0; step < 200; ++step) {
            std::array<std::uint32_t, 80> words{};
            const std::array<std::uint32_t, 4> bounds{2, 20, 3 * (round + 2U), UINT32_MAX};
            for (std::uint32_t& word : words) {
                word = random() % bounds.at(random() % bounds.size());
            }
            words[0] = random() % 24;
            words[1] = response.size() << 16 | (sizeof words - 8);
            if (char* place = response.data(); random() % 2 == 0) {
                std::memcpy(&words[2], &place, sizeof place);
            }
            const int file = files.at(random() % 2);
            fcntl(file, F_SETFL, O_NONBLOCK);
            accepted += write(file, words.data(), sizeof words) > 0 ? 1 : 0;
        }
        close(files[0]);
        close(files[1]);
    }
    sleep(100);
    guest::report("accepted", accepted);
}
