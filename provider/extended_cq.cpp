// ibv_create_cq_ex: a CQ that is polled an entry, and read a field, at a time.
#include <dlfcn.h>

#include <memory>

#include "hcasim/mlx4/limits.h"
#include "host/protocol/verb_checks.h"
#include "provider/completion_queue.h"
#include "provider/errors.h"
#include "provider/verbs.h"

namespace hcasim::provider {
namespace {

template <auto field, typename Result>
Result read_current(ibv_cq_ex* cq) {
    return UserCq::of(cq).current().*field;
}

// As in libmlx4, a field that was not asked for has no reader.
void install_readers(ibv_cq_ex& cq, std::uint64_t wanted) {
    const auto wants = [wanted](std::uint64_t flag) { return (wanted & flag) != 0; };
    cq.read_opcode = read_current<&ibv_wc::opcode>;
    cq.read_vendor_err = read_current<&ibv_wc::vendor_err>;
    cq.read_wc_flags = read_current<&ibv_wc::wc_flags>;
    if (wants(IBV_WC_EX_WITH_BYTE_LEN)) {
        cq.read_byte_len = read_current<&ibv_wc::byte_len>;
    }
    if (wants(IBV_WC_EX_WITH_IMM)) {
        cq.read_imm_data = read_current<&ibv_wc::imm_data>;
    }
    if (wants(IBV_WC_EX_WITH_QP_NUM)) {
        cq.read_qp_num = read_current<&ibv_wc::qp_num>;
    }
    if (wants(IBV_WC_EX_WITH_SRC_QP)) {
        cq.read_src_qp = read_current<&ibv_wc::src_qp>;
    }
    if (wants(IBV_WC_EX_WITH_SLID)) {
        cq.read_slid = read_current<&ibv_wc::slid>;
    }
    if (wants(IBV_WC_EX_WITH_SL)) {
        cq.read_sl = read_current<&ibv_wc::sl>;
    }
    if (wants(IBV_WC_EX_WITH_DLID_PATH_BITS)) {
        cq.read_dlid_path_bits = read_current<&ibv_wc::dlid_path_bits>;
    }
    if (wants(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP)) {
        cq.read_completion_ts = [](ibv_cq_ex* self) { return UserCq::of(self).current_timestamp(); };
    }
}

// Lets a simulator in the process see a CQ whose operations are in place.
void announce_cq(ibv_cq_ex* cq, const ibv_context& context) {
    if (void* hook = dlsym(RTLD_DEFAULT, "hcasim_watch_cq")) {
        reinterpret_cast<void (*)(ibv_cq_ex*, int)>(hook)(cq, context.cmd_fd);
    }
}

}  // namespace

ibv_cq_ex* verbs::create_cq_ex(ibv_context* context, ibv_cq_init_attr_ex* attributes) noexcept {
    return created_by({"ibv_create_cq", context}, [&] {
        enforce(verb_checks::extended_cq(*attributes, mlx4::family_limits));
        ibv_cq_ex* cq =
            std::make_unique<UserCq>(context, static_cast<int>(attributes->cqe), attributes->channel,
                                     static_cast<int>(attributes->comp_vector),
                                     (attributes->wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP) != 0)
                .release();
        cq->start_poll = [](ibv_cq_ex* self, ibv_poll_cq_attr* options) {
            return options->comp_mask != 0 ? EINVAL : UserCq::of(self).start_batch();
        };
        cq->next_poll = [](ibv_cq_ex* self) { return UserCq::of(self).advance_batch(); };
        cq->end_poll = [](ibv_cq_ex* self) { UserCq::of(self).end_batch(); };
        install_readers(*cq, attributes->wc_flags);
        announce_cq(cq, *context);
        return cq;
    });
}

}  // namespace hcasim::provider
