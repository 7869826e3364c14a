// Files of events, and waits that outlive a thread.
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "test/system/refusals/guest/bench.h"

namespace refused {
namespace {

int error_of_call(long result) {
    return result < 0 ? errno : accepted;
}

// A receive that is flushed gives an event.
void cause_event(ibv_cq* cq) {
    ibv_qp* qp = kit::create_qp(bench().pd, cq, IBV_QPT_RC, {1, 1, 1, 1, 0});
    ibv_recv_wr request{};
    ibv_recv_wr* refused = nullptr;
    REQUIRE(ibv_req_notify_cq(cq, 0) == 0 && kit::bring_up(qp, bench().attributes(), IBV_QPS_INIT) == 0);
    REQUIRE(ibv_post_recv(qp, &request, &refused) == 0 && kit::move_to(qp, IBV_QPS_ERR) == 0);
    usleep(1000);
}

GUEST_CASE(event_files) {
    ibv_comp_channel* channel = ibv_create_comp_channel(bench().context);
    const int file = channel->fd;
    std::array<std::uint64_t, 4> records{};
    REQUIRE(fcntl(file, F_SETFL, O_NONBLOCK) == 0);
    REQUIRE(error_of_call(read(file, records.data(), 1)) == EAGAIN);
    ibv_cq* cq = ibv_create_cq(bench().context, 7, nullptr, channel, 0);
    cause_event(cq);
    cause_event(ibv_create_cq(bench().context, 7, nullptr, channel, 0));
    check("write",
          {{EBADF, "only for reading", [&] { return error_of_call(write(file, records.data(), 8)); }}});
    check("ibv_get_cq_event",
          {{EINVAL, "a read of 7 bytes", [&] { return error_of_call(read(file, records.data(), 7)); }}});
    REQUIRE(read(file, records.data(), sizeof records) == 8 &&
            records[0] == reinterpret_cast<std::uintptr_t>(cq));
    check("ibv_get_cq_event",
          {{EFAULT, "stored at 0x8", [&] { return error_of_call(syscall(SYS_read, file, 8, 8)); }}});
    REQUIRE(error_of_call(read(file, records.data(), 8)) == EAGAIN);

    ibv_context* other = ibv_open_device(bench().context->device);
    const int orphan = ibv_create_comp_channel(other)->fd;
    std::thread closer([&] {
        usleep(1000);
        REQUIRE(ibv_close_device(other) == 0);
    });
    check("ibv_get_cq_event",
          {{EIO, "has been closed", [&] { return error_of_call(read(orphan, records.data(), 8)); }}});
    closer.join();
}

GUEST_CASE(probes_limits) {
    ibv_qp_attr attributes = bench().attributes();
    attributes.timeout = 32;
    REQUIRE(!kit::create_qp(bench().pd, bench().cq, IBV_QPT_RC, {1, 1, 1, 1, 1024}));
    REQUIRE(kit::move_to(bench().make_qp(), IBV_QPS_RTS) == EINVAL);
    REQUIRE(kit::bring_up(bench().make_qp(), attributes) == 0);
    if (argument == "fail") {
        _exit(3);
    }
}

void start_short_thread() {
    std::thread([] { usleep(1000); }).detach();
}

GUEST_CASE(outlives_thread) {
    ibv_comp_channel* channel = argument == "cq" ? ibv_create_comp_channel(bench().context) : nullptr;
    start_short_thread();
    if (channel != nullptr) {
        ibv_cq* cq = nullptr;
        void* cookie = nullptr;
        ibv_get_cq_event(channel, &cq, &cookie);
    }
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    pthread_mutex_lock(&lock);
}

// The thread that waits for clients is the last one left.
GUEST_CASE(listens_alone) {
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(listen(listener, 1) == 0);
    start_short_thread();
    std::thread([listener] { accept(listener, nullptr, nullptr); }).detach();
    pthread_exit(nullptr);
}

}  // namespace
}  // namespace refused
