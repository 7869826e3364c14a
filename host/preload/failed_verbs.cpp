// Each wrapper lets the real verb decide, and only then looks for the reason. If it finds none, the kernel
// stand-in has refused and given its own. A reason that two of them give is told once.
#include "host/preload/failed_verbs.h"

#include <dlfcn.h>
#include <net/if_arp.h>

#include <cerrno>

#include "host/preload/evidence.h"
#include "host/preload/wrapping.h"
#include "host/protocol/verb_checks.h"

namespace hcasim::preload {
namespace {

// For ibv_fork_init, which has no context.
std::atomic<int> latest_device{-1};

const void* library_holding(const void* function) {
    Dl_info library{};
    return dladdr(function, &library) != 0 ? library.dli_fbase : nullptr;
}

// RTLD_NEXT finds a tool that wraps the verb too, but misses a libibverbs that was loaded privately, as
// Python does, and may take an old version of the symbol.
void* find_verb(const char* name, const char* version) {
    void* library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void* real = library != nullptr ? dlvsym(library, name, version) : nullptr;
    void* next = dlsym(RTLD_NEXT, name);
    if (next == nullptr && real == nullptr) {
        die("a verb was called, but libibverbs is not loaded");
    }
    return next == nullptr || library_holding(next) == library_holding(real) ? real : next;
}

template <auto replacement>
auto next_verb(const char* name, const char* version) {
    static std::atomic<void*> found{nullptr};
    if (found == nullptr) {
        found = find_verb(name, version);
    }
    return reinterpret_cast<decltype(replacement)>(found.load());
}
#define HCASIM_NEXT_VERB(name, version) next_verb<&::name>(#name, "IBVERBS_" version)

bool has_failed(const void* object) {
    return object == nullptr;
}
bool has_failed(int error) {
    return error != 0;
}

template <typename Result, typename Check>
Result explained(Result result, const ibv_context* context, const char* verb, Check check) {
    if (has_failed(result)) {
        const int error = errno;
        complain(*context, verb, check());
        errno = error;
    }
    return result;
}

bool is_on_ethernet(const ibv_context& context) {
    return descriptor(context.cmd_fd).is_device && settings().interface.type == ARPHRD_ETHER;
}

Objection check_table_entry(std::uint32_t port, long long index, std::uint32_t length) {
    return verb_checks::port(port).unless_within("index", index, 0, length - 1);
}

int modify_cq(decltype(verbs_context::modify_cq) original, ibv_cq* cq, ibv_modify_cq_attr* asked) {
    return explained(original(cq, asked), cq->context, "ibv_modify_cq",
                     [&] { return verb_checks::cq_change(*asked); });
}

ibv_srq* create_srq_ex(decltype(verbs_context::create_srq_ex) original, ibv_context* context,
                       ibv_srq_init_attr_ex* asked) {
    return explained(original(context, asked), context, "ibv_create_srq",
                     [&] { return verb_checks::extended_srq(*asked, settings().limits); });
}

int get_srq_num(decltype(verbs_context::get_srq_num) original, ibv_srq* srq, std::uint32_t* number) {
    return explained(original(srq, number), srq->context, "ibv_get_srq_num",
                     [] { return verb_checks::srq_number(false); });
}

ibv_xrcd* open_xrcd(decltype(verbs_context::open_xrcd) original, ibv_context* context,
                    ibv_xrcd_init_attr* asked) {
    return explained(original(context, asked), context, "ibv_open_xrcd",
                     [&] { return verb_checks::xrc_domain(*asked); });
}

ibv_qp* open_qp(decltype(verbs_context::open_qp) original, ibv_context* context, ibv_qp_open_attr* asked) {
    return explained(original(context, asked), context, "ibv_open_qp",
                     [&] { return verb_checks::qp_opening(*asked); });
}

const ibv_context* context_behind(const ibv_context* context) {
    return context;
}
template <typename Object>
const ibv_context* context_behind(const Object* object) {
    return object->context;
}

Objection not_offered() {
    return Objection().unless(false, EOPNOTSUPP, "the simulated adapter does not offer this verb");
}

Objection only_on_mlx5() {
    return Objection().unless(
        settings().limits.has_newer_verbs, EOPNOTSUPP,
        "a ConnectX-3 does not offer this verb; an mlx5, as with --profile cx5-edr, does");
}

template <auto entry, Objection (*reason)() = not_offered, typename Entry = decltype(entry)>
struct MissingVerb;

template <auto entry, Objection (*reason)(), typename Result, typename Subject, typename... Rest>
struct MissingVerb<entry, reason, Result (*verbs_context::*)(Subject*, Rest...)> {
    static void watch(verbs_context& context, const char* name) {
        verb = name;
        Wrapping<call>::apply(context.*entry);
    }
    static Result call(Result (*original)(Subject*, Rest...), Subject* subject, Rest... rest) {
        return explained(original(subject, rest...), context_behind(subject), verb, reason);
    }

    static inline std::atomic<const char*> verb{nullptr};
};

}  // namespace

void watch_for_failures(verbs_context& context) {
    latest_device = context.context.cmd_fd;
    Wrapping<modify_cq>::apply(context.modify_cq);
    Wrapping<create_srq_ex>::apply(context.create_srq_ex);
    Wrapping<get_srq_num>::apply(context.get_srq_num);
    Wrapping<open_xrcd>::apply(context.open_xrcd);
    Wrapping<open_qp>::apply(context.open_qp);
    MissingVerb<&verbs_context::advise_mr>::watch(context, "ibv_advise_mr");
    MissingVerb<&verbs_context::alloc_dm>::watch(context, "ibv_alloc_dm");
    MissingVerb<&verbs_context::alloc_null_mr>::watch(context, "ibv_alloc_null_mr");
    MissingVerb<&verbs_context::alloc_parent_domain, only_on_mlx5>::watch(context, "ibv_alloc_parent_domain");
    MissingVerb<&verbs_context::alloc_td, only_on_mlx5>::watch(context, "ibv_alloc_td");
    MissingVerb<&verbs_context::create_counters>::watch(context, "ibv_create_counters");
    MissingVerb<&verbs_context::create_wq>::watch(context, "ibv_create_wq");
    MissingVerb<&verbs_context::ibv_create_flow>::watch(context, "ibv_create_flow");
    MissingVerb<&verbs_context::modify_qp_rate_limit>::watch(context, "ibv_modify_qp_rate_limit");
}

// Our provider calls this.
HCASIM_EXPORT void hcasim_complain(const ibv_context* context, const char* verb, const Objection* objection) {
    complain(*context, verb, *objection);
}

HCASIM_EXPORT ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* asked) {
    return explained(HCASIM_NEXT_VERB(ibv_create_qp, "1.1")(pd, asked), pd->context, __func__, [&] {
        return verb_checks::new_qp(verb_checks::extended(pd, *asked), settings().limits, false);
    });
}

HCASIM_EXPORT int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* asked, int mask) {
    return explained(HCASIM_NEXT_VERB(ibv_modify_qp, "1.1")(qp, asked, mask), qp->context, __func__, [&] {
        const Objection port = verb_checks::port(asked->port_num);
        return port && (mask & IBV_QP_PORT) != 0 ? port : verb_checks::qp_mask(mask);
    });
}

HCASIM_EXPORT int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* attributes, int mask, ibv_qp_init_attr* initial) {
    return explained(HCASIM_NEXT_VERB(ibv_query_qp, "1.1")(qp, attributes, mask, initial), qp->context,
                     __func__, [&] { return verb_checks::qp_mask(mask); });
}

HCASIM_EXPORT ibv_cq* ibv_create_cq(ibv_context* context, int entries, void* cookie,
                                    ibv_comp_channel* channel, int vector) {
    return explained(HCASIM_NEXT_VERB(ibv_create_cq, "1.1")(context, entries, cookie, channel, vector),
                     context, __func__, [&] { return verb_checks::cq_size(entries); });
}

HCASIM_EXPORT int ibv_resize_cq(ibv_cq* cq, int entries) {
    const int error = HCASIM_NEXT_VERB(ibv_resize_cq, "1.1")(cq, entries);
    return explained(error, cq->context, __func__, [&] {
        const bool is_ours = descriptor(cq->context->cmd_fd).has_direct_verbs;
        return verb_checks::cq_size(entries).unless(
            is_ours || error != EINVAL || entries >= cq->cqe, EINVAL,
            "cqe leaves no room for the completions that the CQ holds");
    });
}

HCASIM_EXPORT int ibv_destroy_comp_channel(ibv_comp_channel* channel) {
    const ibv_context* context = channel->context;
    return explained(HCASIM_NEXT_VERB(ibv_destroy_comp_channel, "1.0")(channel), context, __func__, [&] {
        return Objection().unless(false, EBUSY, "the channel is still used by %d CQ%s", channel->refcnt,
                                  channel->refcnt == 1 ? "" : "s");
    });
}

HCASIM_EXPORT ibv_srq* ibv_create_srq(ibv_pd* pd, ibv_srq_init_attr* asked) {
    return explained(HCASIM_NEXT_VERB(ibv_create_srq, "1.1")(pd, asked), pd->context, __func__, [&] {
        return verb_checks::srq_size(asked->attr.max_wr, asked->attr.max_sge, settings().limits);
    });
}

HCASIM_EXPORT ibv_ah* ibv_create_ah(ibv_pd* pd, ibv_ah_attr* address) {
    ibv_ah* handle = HCASIM_NEXT_VERB(ibv_create_ah, "1.1")(pd, address);
    if (handle != nullptr) {
        note_address(*pd->context, *address);
    }
    return explained(handle, pd->context, __func__,
                     [&] { return verb_checks::address(*address, is_on_ethernet(*pd->context)); });
}

// A stock driver calls this for an address handle on Ethernet. The real one would ask the host's table of
// neighbours, and the simulated port finds its way by the GID alone.
HCASIM_EXPORT int ibv_resolve_eth_l2_from_gid(ibv_context* context, ibv_ah_attr* address,
                                              std::uint8_t mac[ETHERNET_LL_SIZE], std::uint16_t* vlan) {
    if (!is_on_ethernet(*context)) {
        return HCASIM_NEXT_VERB(ibv_resolve_eth_l2_from_gid, "1.1")(context, address, mac, vlan);
    }
    if (address->is_global == 0) {
        errno = EINVAL;
        return -EINVAL;
    }
    std::fill_n(mac, ETHERNET_LL_SIZE, 0);
    if (vlan != nullptr) {
        *vlan = UINT16_MAX;  // none
    }
    return 0;
}

HCASIM_EXPORT int ibv_rereg_mr(ibv_mr* mr, int flags, ibv_pd* pd, void* address, std::size_t length,
                               int access) {
    const int result = HCASIM_NEXT_VERB(ibv_rereg_mr, "1.1")(mr, flags, pd, address, length, access);
    return explained(result, mr->context, __func__, [&] {
        const bool moves = (flags & IBV_REREG_MR_CHANGE_TRANSLATION) != 0;
        return Objection()
            .unless_among("flags", static_cast<unsigned>(flags), IBV_REREG_MR_FLAGS_SUPPORTED)
            .unless(!moves || address != nullptr, EINVAL, "addr is NULL")
            .unless(!moves || length != 0, EINVAL, "length is 0")
            .unless(access == 0 || (flags & IBV_REREG_MR_CHANGE_ACCESS) != 0, EINVAL,
                    "access is %#x, but flags lacks IBV_REREG_MR_CHANGE_ACCESS", access)
            .unless(result != IBV_REREG_MR_ERR_INPUT, EINVAL, "mr is not an ordinary region");
    });
}

HCASIM_EXPORT ibv_mr* ibv_reg_dmabuf_mr(ibv_pd* pd, std::uint64_t offset, std::size_t length,
                                        std::uint64_t iova, int fd, int access) {
    return explained(HCASIM_NEXT_VERB(ibv_reg_dmabuf_mr, "1.12")(pd, offset, length, iova, fd, access),
                     pd->context, __func__, not_offered);
}

HCASIM_EXPORT int ibv_query_gid(ibv_context* context, std::uint8_t port, int index, ibv_gid* gid) {
    return explained(HCASIM_NEXT_VERB(ibv_query_gid, "1.1")(context, port, index, gid), context, __func__,
                     [&] { return check_table_entry(port, index, card::limits::gid_table_length); });
}

// An empty entry needs no explaining: programs scan the whole table.
HCASIM_EXPORT int _ibv_query_gid_ex(ibv_context* context, std::uint32_t port, std::uint32_t index,
                                    ibv_gid_entry* entry, std::uint32_t flags, std::size_t size) {
    return explained(HCASIM_NEXT_VERB(_ibv_query_gid_ex, "1.11")(context, port, index, entry, flags, size),
                     context, "ibv_query_gid", [&] {
                         return check_table_entry(port, index, card::limits::gid_table_length)
                             .unless_among("flags", flags, 0);
                     });
}

HCASIM_EXPORT int ibv_query_pkey(ibv_context* context, std::uint8_t port, int index, __be16* pkey) {
    return explained(HCASIM_NEXT_VERB(ibv_query_pkey, "1.1")(context, port, index, pkey), context, __func__,
                     [&] {
                         const bool has_one = is_on_ethernet(*context);
                         return check_table_entry(port, index, has_one ? 1 : card::limits::pkey_table_length);
                     });
}

HCASIM_EXPORT int ibv_fork_init() {
    const int error = HCASIM_NEXT_VERB(ibv_fork_init, "1.1")();
    ibv_context any{};
    any.cmd_fd = latest_device;
    return explained(error, &any, __func__, [&] {
        return Objection().unless(error != EINVAL, EINVAL,
                                  "it must come before the first region or queue is made");
    });
}

}  // namespace hcasim::preload
