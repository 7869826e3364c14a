// The control path fails by exception, so that RAII undoes its work, and never without a reason. No exception
// may reach a C caller: each entry point runs inside one of the two guards. The data path throws nothing.
#pragma once

#include <infiniband/verbs.h>
#include <pthread.h>

#include <cerrno>

#include "host/protocol/objection.h"

namespace hcasim::provider {

// The kernel has given the reason itself.
struct KernelRefusal {
    int error;
};

inline void enforce(const Objection& objection) {
    if (objection) {
        throw Objection(objection);
    }
}

inline void require(bool condition, int error, const char* reason) {
    enforce(Objection().unless(condition, error, "%s", reason));
}

struct VerbCall {
    const char* verb;  // which also stands for its _ex form
    const ibv_context* context;
};

// Tells a simulator in the process, and returns the error number.
int complain(const VerbCall& call, const Objection& objection) noexcept;

// For a verb that returns 0 or an error number. It sets errno too.
template <typename Body>
int error_number_of(const VerbCall& call, Body body) noexcept {
    // Cancelling a thread unwinds its stack too, and write() is a cancellation point.
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int error = 0;
    try {
        body();
    } catch (const KernelRefusal& refusal) {
        error = refusal.error;
    } catch (const Objection& objection) {
        error = complain(call, objection);
    } catch (...) {
        error = complain(call, Objection().unless(false, ENOMEM, "the process's heap is exhausted"));
    }
    pthread_setcancelstate(cancel_state, nullptr);
    if (error != 0) {
        errno = error;
    }
    return error;
}

// For a verb that returns a new object, or null with errno set.
template <typename Body>
auto created_by(const VerbCall& call, Body body) noexcept {
    decltype(body()) object = nullptr;
    error_number_of(call, [&] { object = body(); });
    return object;
}

}  // namespace hcasim::provider
