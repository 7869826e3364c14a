// The control path fails by exception, so that RAII undoes its work. No exception may reach a C caller: each
// entry point runs inside one of the two guards. The data path throws nothing.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <system_error>

namespace hcasim::provider {

inline void require(bool condition, int error = EINVAL) {
    if (!condition) {
        throw std::system_error(error, std::generic_category());
    }
}

// For a verb that returns 0 or an error number. It sets errno too.
template <typename Body>
int error_number_of(Body body) noexcept {
    // Cancelling a thread unwinds its stack too, and write() is a cancellation point.
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int error = 0;
    try {
        body();
    } catch (const std::system_error& failure) {
        error = failure.code().value();
    } catch (...) {
        error = ENOMEM;
    }
    pthread_setcancelstate(cancel_state, nullptr);
    if (error != 0) {
        errno = error;
    }
    return error;
}

// For a verb that returns a new object, or null with errno set.
template <typename Body>
auto created_by(Body body) noexcept {
    decltype(body()) object = nullptr;
    error_number_of([&] { object = body(); });
    return object;
}

}  // namespace hcasim::provider
