// Private copies of the functions that the compiler calls by itself. Those of the C library may be
// intercepted by a sanitizer that has not started yet, or that would take our signal frames for a fault.
#include <cstddef>

#if defined(__x86_64__)
extern "C" {

void* memcpy(void* destination, const void* source, std::size_t size) {
    void* cursor = destination;
    asm volatile("rep movsb" : "+D"(cursor), "+S"(source), "+c"(size) : : "memory");
    return destination;
}

void* memset(void* destination, int value, std::size_t size) {
    void* cursor = destination;
    asm volatile("rep stosb" : "+D"(cursor), "+c"(size) : "a"(value) : "memory");
    return destination;
}

void* memmove(void* destination, const void* source, std::size_t size) {
    if (destination <= source) {
        return memcpy(destination, source, size);
    }
    while (size-- > 0) {
        static_cast<char*>(destination)[size] = static_cast<const char*>(source)[size];
    }
    return destination;
}

int memcmp(const void* left, const void* right, std::size_t size) {
    for (std::size_t i = 0; i < size; ++i) {
        const int difference =
            static_cast<const unsigned char*>(left)[i] - static_cast<const unsigned char*>(right)[i];
        if (difference != 0) {
            return difference;
        }
    }
    return 0;
}

void* memchr(const void* bytes, int value, std::size_t size) {
    for (const auto* byte = static_cast<const unsigned char*>(bytes); size-- > 0; ++byte) {
        if (*byte == static_cast<unsigned char>(value)) {
            return const_cast<unsigned char*>(byte);
        }
    }
    return nullptr;
}

std::size_t strlen(const char* text) {
    std::size_t length = 0;
    while (text[length] != '\0') {
        ++length;
    }
    return length;
}
}
asm(".hidden memcpy, memset, memmove, memcmp, memchr, strlen");
#endif
