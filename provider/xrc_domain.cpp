// XRC domains, and opening a target QP that another process has made in one.
#include "provider/xrc_domain.h"

#include <memory>

#include "host/protocol/verb_checks.h"
#include "provider/errors.h"
#include "provider/kernel_command.h"
#include "provider/queue_pair.h"
#include "provider/verbs.h"

namespace hcasim::provider {

ibv_xrcd* verbs::open_xrcd(ibv_context* context, ibv_xrcd_init_attr* attributes) noexcept {
    return created_by({"ibv_open_xrcd", context}, [&] {
        enforce(verb_checks::xrc_domain(*attributes));
        auto domain = std::make_unique<UserXrcDomain>();
        ib_uverbs_open_xrcd request{};
        request.fd = static_cast<std::uint32_t>(attributes->fd);
        request.oflags = static_cast<std::uint32_t>(attributes->oflags);
        ib_uverbs_open_xrcd_resp response{};
        execute(context, IB_USER_VERBS_CMD_OPEN_XRCD, {&request}, {&response});
        domain->context = context;
        domain->handle = response.xrcd_handle;
        return domain.release();
    });
}

int verbs::close_xrcd(ibv_xrcd* xrcd) noexcept {
    return error_number_of({"ibv_close_xrcd", xrcd->context}, [&] {
        auto* domain = static_cast<UserXrcDomain*>(xrcd);
        ib_uverbs_close_xrcd request{domain->handle};
        execute(domain->context, IB_USER_VERBS_CMD_CLOSE_XRCD, {&request});
        delete domain;
    });
}

ibv_qp* verbs::open_qp(ibv_context* context, ibv_qp_open_attr* attributes) noexcept {
    return created_by({"ibv_open_qp", context}, [&] {
        enforce(verb_checks::qp_opening(*attributes));
        ibv_qp_init_attr_ex target{};
        target.qp_context =
            (attributes->comp_mask & IBV_QP_OPEN_ATTR_CONTEXT) != 0 ? attributes->qp_context : nullptr;
        target.qp_type = attributes->qp_type;
        target.comp_mask = IBV_QP_INIT_ATTR_XRCD;
        target.xrcd = attributes->xrcd;
        auto qp = std::make_unique<UserQp>(context, target);

        ib_uverbs_open_qp request{};
        request.user_handle = address_of(static_cast<ibv_qp*>(qp.get()));
        request.pd_handle = static_cast<UserXrcDomain*>(attributes->xrcd)->handle;
        request.qpn = attributes->qp_num;
        request.qp_type = static_cast<std::uint8_t>(attributes->qp_type);
        ib_uverbs_create_qp_resp response{};
        execute(context, IB_USER_VERBS_CMD_OPEN_QP, {&request}, {&response});
        qp->handle = response.qp_handle;
        qp->qp_num = response.qpn;
        qp->state = IBV_QPS_UNKNOWN;
        return qp.release();
    });
}

}  // namespace hcasim::provider
