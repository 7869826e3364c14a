// Each case takes how many to have at once.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "test/kit/endpoint.h"

using namespace guest;

GUEST_CASE(many_processes) {
    const Endpoint end;
    int started = 0;
    for (; started < std::stoi(argument); ++started) {
        if (fork() == 0) {
            _exit(static_cast<int>(sleep(1)));
        }
    }
    while (wait(nullptr) > 0) {
    }
    report("started", started);
}

GUEST_CASE(many_threads) {
    pthread_attr_t small{};
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    const auto nap = [](void* nothing) { return sleep(1) == 0 ? nothing : &errno; };
    std::vector<pthread_t> threads;
    for (pthread_t thread{};
         threads.size() < std::stoul(argument) && pthread_create(&thread, &small, nap, nullptr) == 0;) {
        threads.push_back(thread);
    }
    for (const pthread_t thread : threads) {
        pthread_join(thread, nullptr);
    }
    report("started", static_cast<std::int64_t>(threads.size()));
}
