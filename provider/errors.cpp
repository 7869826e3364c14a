#include "provider/errors.h"

#include <dlfcn.h>

namespace hcasim::provider {

int complain(const VerbCall& call, const Objection& objection) noexcept {
    using Listener = void (*)(const ibv_context*, const char*, const Objection*);
    if (void* hook = dlsym(RTLD_DEFAULT, "hcasim_complain")) {
        reinterpret_cast<Listener>(hook)(call.context, call.verb, &objection);
    }
    return objection.error;
}

}  // namespace hcasim::provider
