// Built with a profiler, and with a sanitizer that follows locks.
#include <pthread.h>
#include <stddef.h>

static pthread_spinlock_t lock;
static volatile long count;

static void* work(void* nothing) {
    pthread_spin_lock(&lock);
    for (long step = 0; step < STEPS; ++step) {
        ++count;
    }
    pthread_spin_unlock(&lock);
    return nothing;
}

int main(void) {
    pthread_t thread;
    pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
    work(NULL);
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    return count == 2L * STEPS ? 0 : 1;
}
