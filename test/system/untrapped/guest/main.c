// Makes the calls that need a replacement where nothing is trapped, and prints "name value" lines.
#include <infiniband/verbs.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

static long milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void* await_event(void* channel) {
    struct ibv_cq* cq = NULL;
    void* context = NULL;
    ibv_get_cq_event(channel, &cq, &context);
    return NULL;
}

int main(void) {
    char name[64] = "";
    gethostname(name, sizeof name);
    printf("is_node0 %d\n", strcmp(name, "node0") == 0);
    printf("sees_sysfs %d\n", fopen("/sys/class/infiniband/mlx4_0/node_guid", "r") != NULL);

    struct ibv_context* device = ibv_open_device(ibv_get_device_list(NULL)[0]);
    pthread_t waiter = 0;
    pthread_create(&waiter, NULL, await_event, ibv_create_comp_channel(device));

    const long began = milliseconds();
    struct timeval limit = {0, 100000};
    select(0, NULL, NULL, NULL, &limit);
    poll(NULL, 0, 100);
    usleep(100000);
    printf("tenths_waited %ld\n", (milliseconds() - began) / 100);

    void* result = NULL;
    pthread_cancel(waiter);
    pthread_join(waiter, &result);
    printf("cancelled %d\n", result == PTHREAD_CANCELED);
    return 0;
}
