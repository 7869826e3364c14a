// Explains the calls that librdmacm refuses by itself, which the kernel stand-in never sees. Each function
// looks at its arguments, and then leaves the call to the library, unchanged.
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <sys/socket.h>

#include <link.h>
#include <array>
#include <atomic>
#include <cstdio>
#include <tuple>

#include "hcasim/card/limits.h"
#include "host/preload/counting.h"
#include "host/preload/replace.h"
#include "host/preload/text.h"

namespace hcasim::preload {
namespace {

// The starts of rdma_cm_id and rdma_conn_param, as hcasim builds without librdmacm's headers.
struct LibraryId {
    ibv_context* verbs;
    void* channel;
    void* context;
    ibv_qp* qp;
    std::array<std::uint8_t, 312> route;
    std::uint32_t port_space;
};
struct LibraryOffer {
    const void* private_data;
    std::uint8_t private_data_len;
    std::uint8_t responder_resources;
    std::uint8_t initiator_depth;
};

template <typename... Values>
void explain_einval(const char* call, const char* reason, Values... values) {
    if (process.block == nullptr || thread.slot == nullptr) {
        return;
    }
    const Hook hook;
    auto& text = thread.slot->text;
    const int start = std::snprintf(text.data(), text.size(), "%s failed with EINVAL: %s", call, reason);
    if constexpr (sizeof...(values) > 0) {
        std::snprintf(&text[start], text.size() - start, " is %u, over the limit of %u", values...);
    }
    ask(protocol::Call::refused);
}

void check_offer(const char* call, const LibraryId& id, const LibraryOffer* offer) {
    constexpr std::uint32_t tcp_port_space = 0x106;
    constexpr unsigned as_many_as_possible = 255;
    const auto check = [&](const char* field, unsigned value, unsigned limit) {
        if (value > limit && value != as_many_as_possible) {
            explain_einval(call, field, value, limit);
        }
    };
    if (id.port_space != tcp_port_space) {
        return;
    }
    if (offer != nullptr) {
        check("responder_resources", offer->responder_resources, card::limits::max_qp_rd_atom);
        check("initiator_depth", offer->initiator_depth, settings().limits.max_qp_init_rd_atom);
    } else if (id.qp == nullptr) {
        explain_einval(call, "conn_param is NULL, and the id has no QP");
    }
}

void check_family(const char* call, const sockaddr* address, const char* reason) {
    if (address == nullptr ||
        (address->sa_family != AF_INET && address->sa_family != AF_INET6 && address->sa_family != AF_IB)) {
        explain_einval(call, reason);
    }
}

void check_new_qp(const LibraryId& id, const ibv_pd* pd) {
    if (id.qp != nullptr) {
        explain_einval("rdma_create_qp", "the id already has a QP");
    } else if (pd != nullptr && id.verbs == nullptr) {
        explain_einval("rdma_create_qp", "the id has no device yet, as its address is not resolved");
    } else if (pd != nullptr && pd->context != id.verbs) {
        explain_einval("rdma_create_qp", "pd is of another context than the id's verbs");
    }
}

// The definition that the program would have had without us, which may be in a library that was loaded
// privately.
void* definition_behind_ours(const char* name) {
    if (void* next = dlsym(RTLD_NEXT, name)) {
        return next;
    }
    const void* ours = dlsym(RTLD_DEFAULT, name);
    link_map* object = nullptr;
    dlinfo(dlopen(nullptr, RTLD_LAZY), RTLD_DI_LINKMAP, &object);
    for (; object != nullptr; object = object->l_next) {
        if (void* library = dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD)) {
            if (void* found = dlsym(library, name); found != nullptr && found != ours) {
                return found;
            }
            dlclose(library);
        }
    }
    return nullptr;
}

using ArgumentWords = std::array<long, 6>;

template <typename Value>
const Value* pointer_in(long word) {
    return reinterpret_cast<const Value*>(word);
}

// A program's own library may have an unrelated function of the same name, whose arguments are none of our
// business.
class LibraryFunction {
public:
    long call(const char* name, void (*check)(const char*, const ArgumentWords&),
              const ArgumentWords& words) {
        if (address_ == nullptr) {
            void* found = definition_behind_ours(name);
            Dl_info place{};
            is_librdmacms_ = dladdr(found, &place) != 0 && contains(place.dli_fname, "librdmacm");
            address_ = found;
        }
        void* function = address_;
        if (function == nullptr) {
            return with_errno(-ENOSYS);
        }
        if (is_librdmacms_) {
            check(name, words);
        }
        return counting::go_on_in(function) ? 0 : std::apply(reinterpret_cast<Function>(function), words);
    }

private:
    std::atomic<void*> address_{nullptr};
    std::atomic<bool> is_librdmacms_{false};
};

}  // namespace

#define HCASIM_CHECK_ARGUMENTS(name)                                          \
    static void check_##name(const char* call, const ArgumentWords& words);   \
    HCASIM_EXPORT long name(long a, long b, long c, long d, long e, long f) { \
        static LibraryFunction behind;                                        \
        return behind.call(#name, check_##name, {a, b, c, d, e, f});          \
    }                                                                         \
    static void check_##name([[maybe_unused]] const char* call, const ArgumentWords& words)

HCASIM_CHECK_ARGUMENTS(rdma_bind_addr) {
    check_family(call, pointer_in<sockaddr>(words[1]), "addr's sa_family is not AF_INET, AF_INET6 or AF_IB");
}

HCASIM_CHECK_ARGUMENTS(rdma_resolve_addr) {
    if (const auto* source = pointer_in<sockaddr>(words[1])) {
        check_family(call, source, "src_addr's sa_family is not AF_INET, AF_INET6 or AF_IB");
    }
    check_family(call, pointer_in<sockaddr>(words[2]),
                 "dst_addr's sa_family is not AF_INET, AF_INET6 or AF_IB");
}

HCASIM_CHECK_ARGUMENTS(rdma_create_qp) {
    check_new_qp(*pointer_in<LibraryId>(words[0]), pointer_in<ibv_pd>(words[1]));
}

HCASIM_CHECK_ARGUMENTS(rdma_create_qp_ex) {
    const auto& attributes = *pointer_in<ibv_qp_init_attr_ex>(words[1]);
    check_new_qp(*pointer_in<LibraryId>(words[0]),
                 (attributes.comp_mask & IBV_QP_INIT_ATTR_PD) != 0 ? attributes.pd : nullptr);
}

HCASIM_CHECK_ARGUMENTS(rdma_connect) {
    check_offer(call, *pointer_in<LibraryId>(words[0]), pointer_in<LibraryOffer>(words[1]));
}

HCASIM_CHECK_ARGUMENTS(rdma_accept) {
    check_offer(call, *pointer_in<LibraryId>(words[0]), pointer_in<LibraryOffer>(words[1]));
}

HCASIM_CHECK_ARGUMENTS(rdma_establish) {
    if (pointer_in<LibraryId>(words[0])->qp != nullptr) {
        explain_einval(call, "the id has a QP, so librdmacm establishes the connection itself");
    }
}

HCASIM_CHECK_ARGUMENTS(rdma_disconnect) {
    if (pointer_in<LibraryId>(words[0])->verbs == nullptr) {
        explain_einval(call, "the id has no device, so it has never connected");
    }
}

}  // namespace hcasim::preload
