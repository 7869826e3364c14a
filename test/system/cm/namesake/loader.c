/* Loads a library privately, and prints what its function returns. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char** words) {
    long (*function)(void) = NULL;
    *(void**)&function = dlsym(dlopen(words[count - 1], RTLD_NOW), "call_own_function");
    printf("result %ld\n", function());
}
