// No library can be preloaded into this program.
#include <cstdio>

int main() {
    std::puts("static");
}
