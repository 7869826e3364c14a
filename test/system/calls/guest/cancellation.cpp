// Cancels a thread in each call that can block, and prints those that it could not end.
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <mqueue.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/msg.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <cstdio>
#include <map>
#include <vector>

#include "test/system/calls/guest/transcript.h"

using namespace guest;

namespace {

using Waits = std::map<std::string, std::function<long()>>;

std::vector<char> buffer(1 << 20);
iovec vector{buffer.data(), buffer.size()};
bool has_unwound = false;

void* wait_for_ever(void* wait) {
    struct Witness {
        ~Witness() { has_unwound = true; }
    } witness;
    // A write that was interrupted half way returns what it has done.
    for (int round = 0; round < 2; ++round) {
        (*static_cast<std::function<long()>*>(wait))();
    }
    return nullptr;
}

void cancel_each(const Waits& waits) {
    for (const auto& [name, given] : waits) {
        std::function<long()> wait = given;
        pthread_t thread{};
        void* result = nullptr;
        has_unwound = false;
        std::printf("%s ", name.c_str());
        std::fflush(stdout);
        pthread_create(&thread, nullptr, wait_for_ever, &wait);
        usleep(5000);
        pthread_cancel(thread);
        pthread_join(thread, &result);
        std::printf("%d\n", result == PTHREAD_CANCELED && has_unwound ? 1 : 0);
    }
}

Waits waits_on_descriptors() {
    const auto stream = [] { return Ends::of_sockets(SOCK_STREAM); };
    static msghdr message{nullptr, 0, &vector, 1, nullptr, 0, 0};
    static mmsghdr batch{message, 0};
    static epoll_event event;
    return {
        {"read", [] { return read(Ends::of_pipe().in, buffer.data(), 1); }},
        {"readv", [] { return readv(Ends::of_pipe().in, &vector, 1); }},
        {"write", [] { return write(Ends::of_pipe().out, buffer.data(), buffer.size()); }},
        {"writev", [] { return writev(Ends::of_pipe().out, &vector, 1); }},
        {"recv", [=] { return recv(stream().in, buffer.data(), 1, 0); }},
        {"recvmsg", [=] { return recvmsg(stream().in, &message, MSG_WAITALL); }},
        {"recvmmsg", [=] { return recvmmsg(stream().in, &batch, 1, 0, nullptr); }},
        {"send", [=] { return send(stream().out, buffer.data(), buffer.size(), 0); }},
        {"sendmsg", [=] { return sendmsg(stream().out, &message, 0); }},
        {"splice", [] { return splice(Ends::of_pipe().in, nullptr, Ends::of_pipe().out, nullptr, 1, 0); }},
        {"timerfd", [] { return read(timerfd_create(CLOCK_MONOTONIC, 0), buffer.data(), 8); }},
        {"poll", [] { return poll(nullptr, 0, -1); }},
        {"ppoll", [] { return ppoll(nullptr, 0, nullptr, nullptr); }},
        {"select", [] { return select(0, nullptr, nullptr, nullptr, nullptr); }},
        {"epoll_wait", [] { return epoll_wait(epoll_create1(0), &event, 1, -1); }},
        {"accept",
         [] {
             const int listener = socket(AF_INET, SOCK_STREAM, 0);
             const sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
             REQUIRE(bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
             listen(listener, 1);
             return accept(listener, nullptr, nullptr);
         }},
    };
}

Waits waits_on_threads() {
    static const sigset_t unsent = set_of(SIGUSR2);
    static sem_t semaphore;
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    sem_init(&semaphore, 0, 0);
    return {
        {"sleep", [] { return sleep(1000); }},
        {"pause", [] { return pause(); }},
        {"sigsuspend", [] { return sigsuspend(&unsent); }},
        {"sigwait", [signal = 0]() mutable { return sigwait(&unsent, &signal); }},
        {"sem_wait", [] { return sem_wait(&semaphore); }},
        {"pthread_join", [main = pthread_self()] { return pthread_join(main, nullptr); }},
        {"pthread_cond_wait",
         [] {
             pthread_mutex_lock(&mutex);
             return pthread_cond_wait(&condition, &mutex);
         }},
    };
}

}  // namespace

CALLS(cancellation) {
    cancel_each(waits_on_descriptors());
    cancel_each(waits_on_threads());

    const std::string name = "/hcasim-test-" + std::to_string(getpid());
    const std::string fifo = P_tmpdir + name;
    const mqd_t posix_queue = mq_open(name.c_str(), O_RDWR | O_CREAT, 0600, nullptr);
    const int queue = msgget(IPC_PRIVATE, 0600);
    const int locked = scratch_file();
    struct flock whole_file = {};
    whole_file.l_type = F_WRLCK;
    REQUIRE(mq_unlink(name.c_str()) == 0 && mkfifo(fifo.c_str(), 0600) == 0 &&
            fcntl(locked, F_OFD_SETLK, &whole_file) == 0);
    const pid_t child = fork();
    if (child == 0) {
        pause();
    }
    cancel_each({
        {"mq_receive", [&] { return mq_receive(posix_queue, buffer.data(), buffer.size(), nullptr); }},
        {"msgrcv", [&] { return msgrcv(queue, buffer.data(), 8, 0, 0); }},
        {"fcntl", [&] { return fcntl(locked, F_SETLKW, &whole_file); }},
        {"open", [&] { return open(fifo.c_str(), O_RDONLY); }},
        {"wait", [] { return wait(nullptr); }},
    });
    kill(child, SIGKILL);
    msgctl(queue, IPC_RMID, nullptr);
    unlink(fifo.c_str());
}

GUEST_CASE(cancellation_in_verbs) {
    ibv_context* context = ibv_open_device(*ibv_get_device_list(nullptr));
    ibv_async_event asynchronous{};
    rdma_cm_event* connection = nullptr;
    ibv_cq* cq = nullptr;
    void* cq_context = nullptr;
    cancel_each({
        {"ibv_get_cq_event",
         [&] { return ibv_get_cq_event(ibv_create_comp_channel(context), &cq, &cq_context); }},
        {"ibv_get_async_event", [&] { return ibv_get_async_event(context, &asynchronous); }},
        {"rdma_get_cm_event", [&] { return rdma_get_cm_event(rdma_create_event_channel(), &connection); }},
    });
}
