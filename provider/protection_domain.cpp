#include "provider/protection_domain.h"

#include <algorithm>
#include <memory>

#include "host/protocol/verb_checks.h"
#include "provider/context.h"
#include "provider/direct_verbs.h"
#include "provider/errors.h"
#include "provider/kernel_command.h"
#include "provider/private_abi.h"
#include "provider/verbs.h"

namespace hcasim::provider {
namespace {

mlx4::AddressVector to_address_vector(std::uint32_t pdn, const ibv_ah_attr& attributes) {
    mlx4::AddressVector path{};
    path.port_pd.set(std::uint32_t{attributes.port_num} << 24 | pdn);
    path.grh_path_bits = attributes.src_path_bits;
    path.dlid.set(attributes.dlid);
    if (attributes.static_rate != 0) {
        path.static_rate = attributes.static_rate + mlx4::AddressVector::static_rate_offset;
    }
    std::uint32_t sl_class_flow = std::uint32_t{attributes.sl} << 28;
    if (attributes.is_global != 0) {
        const ibv_global_route& route = attributes.grh;
        path.grh_path_bits |= mlx4::AddressVector::grh_flag;
        path.gid_index = route.sgid_index;
        path.hop_limit = route.hop_limit;
        sl_class_flow |= std::uint32_t{route.traffic_class} << 20 | route.flow_label;
        std::copy(std::begin(route.dgid.raw), std::end(route.dgid.raw), path.dgid.begin());
    }
    path.sl_class_flow.set(sl_class_flow);
    return path;
}

}  // namespace

ibv_pd* verbs::alloc_pd(ibv_context* context) noexcept {
    return created_by({"ibv_alloc_pd", context}, [&] {
        auto pd = std::make_unique<UserPd>();
        ib_uverbs_alloc_pd request{};
        ib_uverbs_alloc_pd_resp response{};
        mlx4_ib_alloc_pd_resp numbers{};
        execute(context, IB_USER_VERBS_CMD_ALLOC_PD, {&request}, {&response, &numbers});
        pd->handle = response.pd_handle;
        pd->pdn = numbers.pdn;
        return pd.release();
    });
}

int verbs::dealloc_pd(ibv_pd* pd) noexcept {
    return error_number_of({"ibv_dealloc_pd", pd->context}, [&] {
        ib_uverbs_dealloc_pd request{pd->handle};
        execute(pd->context, IB_USER_VERBS_CMD_DEALLOC_PD, {&request});
        delete static_cast<UserPd*>(pd);
    });
}

ibv_mr* verbs::reg_mr(ibv_pd* pd, void* address, std::size_t length, std::uint64_t iova,
                      int access) noexcept {
    return created_by({"ibv_reg_mr", pd->context}, [&] {
        auto mr = std::make_unique<abi::Mr>();
        ib_uverbs_reg_mr request{};
        request.start = address_of(address);
        request.length = length;
        request.hca_va = iova;
        request.pd_handle = pd->handle;
        request.access_flags = static_cast<std::uint32_t>(access);
        ib_uverbs_reg_mr_resp response{};
        execute(pd->context, IB_USER_VERBS_CMD_REG_MR, {&request}, {&response});
        mr->handle = response.mr_handle;
        mr->lkey = response.lkey;
        mr->rkey = response.rkey;
        mr->access = access;
        return mr.release();
    });
}

int verbs::rereg_mr(ibv_mr* mr, int flags, ibv_pd* pd, void* address, std::size_t length,
                    int access) noexcept {
    return error_number_of({"ibv_rereg_mr", mr->context}, [&] {
        require((flags & IBV_REREG_MR_CHANGE_PD) == 0 || pd != nullptr, EINVAL,
                "flags names pd, which is NULL");
        ib_uverbs_rereg_mr request{};
        request.mr_handle = mr->handle;
        request.flags = static_cast<std::uint32_t>(flags);
        request.start = request.hca_va = address_of(address);
        request.length = length;
        request.pd_handle = (flags & IBV_REREG_MR_CHANGE_PD) != 0 ? pd->handle : 0;
        request.access_flags = static_cast<std::uint32_t>(access);
        ib_uverbs_rereg_mr_resp response{};
        execute(mr->context, IB_USER_VERBS_CMD_REREG_MR, {&request}, {&response});
        mr->lkey = response.lkey;
        mr->rkey = response.rkey;
    });
}

int verbs::dereg_mr(ibv_mr* mr) noexcept {
    return error_number_of({"ibv_dereg_mr", mr->context}, [&] {
        if (is_fast_region(*mr)) {
            return destroy_fast_region(mr);
        }
        ib_uverbs_dereg_mr request{mr->handle};
        execute(mr->context, IB_USER_VERBS_CMD_DEREG_MR, {&request});
        delete static_cast<abi::Mr*>(mr);
    });
}

ibv_mw* verbs::alloc_mw(ibv_pd* pd, ibv_mw_type type) noexcept {
    return created_by({"ibv_alloc_mw", pd->context}, [&] {
        auto mw = std::make_unique<ibv_mw>();
        ib_uverbs_alloc_mw request{};
        request.pd_handle = pd->handle;
        request.mw_type = static_cast<std::uint8_t>(type);
        ib_uverbs_alloc_mw_resp response{};
        execute(pd->context, IB_USER_VERBS_CMD_ALLOC_MW, {&request}, {&response});
        *mw = {pd->context, pd, response.rkey, response.mw_handle, type};
        return mw.release();
    });
}

// For a window of type 1, whose new key the driver chooses.
int verbs::bind_mw(ibv_qp* qp, ibv_mw* mw, ibv_mw_bind* binding) noexcept {
    ibv_send_wr request{};
    request.wr_id = binding->wr_id;
    request.opcode = IBV_WR_BIND_MW;
    request.send_flags = binding->send_flags;
    request.bind_mw = {mw, ibv_inc_rkey(mw->rkey), binding->bind_info};
    ibv_send_wr* refused = nullptr;
    const int error = post_send(qp, &request, &refused);
    if (error == 0) {
        mw->rkey = request.bind_mw.rkey;
    }
    return error;
}

int verbs::dealloc_mw(ibv_mw* mw) noexcept {
    return error_number_of({"ibv_dealloc_mw", mw->context}, [&] {
        ib_uverbs_dealloc_mw request{mw->handle};
        execute(mw->context, IB_USER_VERBS_CMD_DEALLOC_MW, {&request});
        delete mw;
    });
}

ibv_ah* verbs::create_ah(ibv_pd* pd, ibv_ah_attr* attributes) noexcept {
    return created_by({"ibv_create_ah", pd->context}, [&] {
        enforce(verb_checks::address(*attributes, abi::context_of(pd->context).is_ethernet()));
        auto ah = std::make_unique<AddressHandle>();
        ah->path = to_address_vector(static_cast<UserPd*>(pd)->pdn, *attributes);
        return ah.release();
    });
}

int verbs::destroy_ah(ibv_ah* ah) noexcept {
    delete static_cast<AddressHandle*>(ah);
    return 0;
}

}  // namespace hcasim::provider
