/* A small RPC server and its client, to be tuned as docs/tuning.md describes.
 *
 *     rpc server CLIENTS [bisect] [nowait] [inline]
 *     rpc client ADDRESS
 *
 * A client sends a key, and the server answers with its value. */
#include <hcasim/dv.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { keys = 16384, calls = 500, window = 4, most_clients = 16, signal_period = 16 };

struct message {
    uint64_t key;
    uint64_t value;
};

struct peer {
    struct rdma_cm_id* id;
    struct ibv_mr* region;
    struct message inbox[window];
    struct message outbox[window];
    int sent;
};

static struct message table[keys];
static bool bisects, never_waits, inlines;

static void require(bool holds, const char* what) {
    if (!holds) {
        perror(what);
        exit(1);
    }
}

static uint64_t scan(uint64_t key) {
    int index = 0;
    while (index < keys - 1 && table[index].key != key) {
        ++index;
    }
    return table[index].value;
}

static uint64_t bisect(uint64_t key) {
    int low = 0;
    for (int step = keys / 2; step > 0; step /= 2) {
        low += table[low + step].key <= key ? step : 0;
    }
    return table[low].value;
}

static struct rdma_cm_id* make_endpoint(const char* address) {
    const struct rdma_addrinfo hints = {.ai_flags = address == NULL ? RAI_PASSIVE : 0,
                                        .ai_port_space = RDMA_PS_TCP};
    struct rdma_addrinfo* found = NULL;
    struct rdma_cm_id* id = NULL;
    require(rdma_getaddrinfo(address, "7471", &hints, &found) == 0, "rdma_getaddrinfo");
    require(rdma_create_ep(&id, found, NULL, NULL) == 0, "rdma_create_ep");
    rdma_freeaddrinfo(found);
    return id;
}

static void await_message(struct peer* peer, struct message* slot) {
    require(rdma_post_recv(peer->id, slot, slot, sizeof *slot, peer->region) == 0, "rdma_post_recv");
}

static void prepare(struct peer* peer, struct ibv_cq* arrivals) {
    struct ibv_qp_init_attr shape = {.recv_cq = arrivals,
                                     .cap = {4 * signal_period, window, 1, 1, sizeof(struct message)},
                                     .qp_type = IBV_QPT_RC};
    require(rdma_create_qp(peer->id, NULL, &shape) == 0, "rdma_create_qp");
    peer->region = rdma_reg_msgs(peer->id, peer, sizeof *peer);
    require(peer->region != NULL, "rdma_reg_msgs");
    for (int slot = 0; slot < window; ++slot) {
        await_message(peer, &peer->inbox[slot]);
    }
}

static struct ibv_wc next_completion(struct ibv_cq* cq) {
    struct ibv_wc completion;
    while (ibv_poll_cq(cq, 1, &completion) == 0) {
    }
    require(completion.status == IBV_WC_SUCCESS, ibv_wc_status_str(completion.status));
    return completion;
}

/* A slot of the outbox is free again once the peer has answered what was in it. */
static void send_message(struct peer* peer, struct message message) {
    struct message* slot = &peer->outbox[peer->sent % window];
    *slot = message;
    const bool is_signalled = !never_waits || peer->sent % signal_period == 0;
    const int flags = (is_signalled ? IBV_SEND_SIGNALED : 0) | (inlines ? IBV_SEND_INLINE : 0);
    require(rdma_post_send(peer->id, NULL, slot, sizeof *slot, peer->region, flags) == 0, "rdma_post_send");
    /* With nowait, this takes the completion of a send from long ago. */
    if (is_signalled && (!never_waits || peer->sent > 0)) {
        next_completion(peer->id->send_cq);
    }
    ++peer->sent;
}

static void serve(int clients) {
    static struct peer peers[most_clients];
    for (uint64_t index = 0; index < keys; ++index) {
        table[index] = (struct message){3 * index, 3 * index + 1};
    }
    struct rdma_cm_id* listener = make_endpoint(NULL);
    require(rdma_listen(listener, clients) == 0, "rdma_listen");
    struct ibv_cq* arrivals = NULL;
    for (struct peer* peer = peers; peer < peers + clients; ++peer) {
        require(rdma_get_request(listener, &peer->id) == 0, "rdma_get_request");
        arrivals =
            arrivals != NULL ? arrivals : ibv_create_cq(peer->id->verbs, clients * window, NULL, NULL, 0);
        prepare(peer, arrivals);
        require(rdma_accept(peer->id, NULL) == 0, "rdma_accept");
    }
    /* The clients start together, when they get this. */
    for (struct peer* peer = peers; peer < peers + clients; ++peer) {
        send_message(peer, (struct message){0, 0});
    }
    for (int served = 0; served < clients * calls; ++served) {
        struct message* slot = (struct message*)next_completion(arrivals).wr_id;
        struct peer* peer = &peers[((char*)slot - (char*)peers) / sizeof *peer];
        const uint64_t key = slot->key;
        await_message(peer, slot);

        hcasimdv_begin_span("look up");
        const uint64_t value = bisects ? bisect(key) : scan(key);
        hcasimdv_end_span();

        hcasimdv_begin_span("answer");
        send_message(peer, (struct message){key, value});
        hcasimdv_end_span();
    }
    /* Leaving now would destroy the QPs before the last answers are sent. */
    for (struct peer* peer = peers; peer < peers + clients; ++peer) {
        next_completion(arrivals);
    }
}

static double now_in_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void call(const char* address) {
    static struct peer server;
    never_waits = inlines = true;
    server.id = make_endpoint(address);
    struct ibv_cq* arrivals = ibv_create_cq(server.id->verbs, window, NULL, NULL, 0);
    prepare(&server, arrivals);
    require(rdma_connect(server.id, NULL) == 0, "rdma_connect");
    await_message(&server, (struct message*)next_completion(arrivals).wr_id);

    double began[window];
    double total = 0;
    for (int answered = 0; answered < calls; ++answered) {
        while (server.sent < calls && server.sent < answered + window) {
            began[server.sent % window] = now_in_us();
            send_message(&server, (struct message){3 * (server.sent * UINT64_C(7919) % keys), 0});
        }
        struct message* answer = (struct message*)next_completion(arrivals).wr_id;
        total += now_in_us() - began[answered % window];
        require(answer->value == answer->key + 1, "the answer is wrong");
        await_message(&server, answer);
    }
    printf("round_trip_us %.2f\n", total / calls);
    never_waits = false;
    send_message(&server, (struct message){0, 0});
}

int main(int count, char** words) {
    for (int index = 3; index < count; ++index) {
        bisects = bisects || strcmp(words[index], "bisect") == 0;
        never_waits = never_waits || strcmp(words[index], "nowait") == 0;
        inlines = inlines || strcmp(words[index], "inline") == 0;
    }
    const int clients = count >= 3 && strcmp(words[1], "server") == 0 ? (int)strtol(words[2], NULL, 10) : 0;
    if (clients >= 1 && clients <= most_clients) {
        serve(clients);
    } else if (count == 3 && strcmp(words[1], "client") == 0) {
        call(words[2]);
    } else {
        fputs("usage: rpc server CLIENTS [bisect] [nowait] [inline]\n       rpc client ADDRESS\n", stderr);
        return 2;
    }
    return 0;
}
