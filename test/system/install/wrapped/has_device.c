#include <infiniband/verbs.h>
#include <string.h>

int main(int argc, char** argv) {
    int devices = 0;
    ibv_get_device_list(&devices);
    return devices == 1 && argc == 2 && strcmp(argv[1], "one; argument") == 0 ? 0 : 1;
}
