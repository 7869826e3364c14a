// Programs on librdmacm. They make no QPs, as only the handshake is under test.
#include <fcntl.h>

#include <array>
#include <cstring>
#include <random>

#include "test/system/cm/guest/ends.h"

using namespace ends;

namespace {

rdma_conn_param offer_of(const std::string& private_data) {
    rdma_conn_param offer = plain_offer();
    offer.private_data = private_data.data();
    offer.private_data_len = static_cast<std::uint8_t>(private_data.size());
    offer.initiator_depth = 3;
    offer.responder_resources = 2;
    return offer;
}

rdma_cm_id* request(rdma_cm_id* id, const std::string& private_data = "hello") {
    return call(id, offer_of(private_data));
}

std::string padded(std::string text, std::size_t size) {
    text.resize(size);
    return text;
}

rdma_cm_id* accept_one(rdma_cm_id* listener) {
    const Heard heard = expect(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST);
    REQUIRE(heard.private_data == padded("hello", 56) && heard.offer.qp_num > 0x1000);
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

    for (rdma_cm_id* id : {active, passive}) {
        REQUIRE(rdma_disconnect(id) == 0);
        expect((id == active ? passive : active)->channel, RDMA_CM_EVENT_DISCONNECTED);
    }
    for (rdma_cm_id* id : {active, passive}) {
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
