/* Opens the adapter, if there is one, in whichever program loads it. */
#include <infiniband/verbs.h>

__attribute__((constructor)) static void open_adapter(void) {
    struct ibv_device** devices = ibv_get_device_list(NULL);
    if (devices != NULL && devices[0] != NULL) {
        ibv_open_device(devices[0]);
    }
}
