#include "test/system/card/guest/ends.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace guest {
namespace {

ibv_port_attr port_of(const End& end) {
    ibv_port_attr port{};
    REQUIRE(ibv_query_port(end.context, 1, &port) == 0);
    return port;
}

void aim(End& end, const End& peer) {
    const ibv_port_attr port = port_of(peer);
    end.attributes = kit::attributes_towards(port.lid, peer.qp->qp_num);
    end.attributes.path_mtu = IBV_MTU_1024;
    end.attributes.timeout = 8;
    end.attributes.retry_cnt = end.attributes.rnr_retry = 2;
    ibv_ah_attr& path = end.attributes.ah_attr;
    path.is_global = path.grh.hop_limit = port.link_layer == IBV_LINK_LAYER_ETHERNET ? 1 : 0;
    REQUIRE(ibv_query_gid(peer.context, 1, 0, &path.grh.dgid) == 0);
}

}  // namespace

End::End(int adapter, ibv_qp_type type, std::uint32_t max_sge) {
    ibv_device** devices = ibv_get_device_list(nullptr);
    for (ibv_device** device = devices; *device != nullptr; ++device) {
        if (ibv_get_device_name(*device) == "mlx4_" + std::to_string(adapter)) {
            context = ibv_open_device(*device);
        }
    }
    ibv_free_device_list(devices);
    REQUIRE(context != nullptr);
    REQUIRE(pd = ibv_alloc_pd(context));
    REQUIRE(cq = ibv_create_cq(context, 63, nullptr, nullptr, 0));
    REQUIRE(mr = ibv_reg_mr(pd, buffer.data(), buffer.size(), kit::all_access | IBV_ACCESS_MW_BIND));
    REQUIRE(qp = kit::create_qp(pd, cq, type, {128, 16, max_sge, 1, 0}));
}

void End::go_to(ibv_qp_state goal) const {
    REQUIRE(kit::bring_up(qp, attributes, goal) == 0);
}

ibv_sge End::range(std::uint32_t length) const {
    return {reinterpret_cast<std::uint64_t>(buffer.data()), length, mr->lkey};
}

void End::receive(ibv_sge piece) const {
    ibv_recv_wr request{0, nullptr, &piece, 1};
    ibv_recv_wr* refused = nullptr;
    REQUIRE(ibv_post_recv(qp, &request, &refused) == 0);
}

void End::post(ibv_send_wr request) const {
    ibv_send_wr* refused = nullptr;
    REQUIRE(ibv_post_send(qp, &request, &refused) == 0);
}

int End::status() const {
    for (useconds_t nap = 10; nap < 3'000'000; nap *= 2) {
        usleep(nap);
        if (ibv_wc completion{}; ibv_poll_cq(cq, 1, &completion) == 1) {
            return completion.status;
        }
    }
    return silence;
}

void End::report_counters(const std::string& name) const {
    const auto tell = [&](const std::string& counter, std::int64_t count) {
        if (count != 0) {
            report((name + "." + counter).c_str(), count);
        }
    };
    const auto tell_file = [&](const std::filesystem::path& file) {
        std::int64_t count = 0;
        REQUIRE(std::ifstream(file) >> count);
        tell(file.filename(), count);
    };
    const std::string device = std::string("/sys/class/infiniband/") + ibv_get_device_name(context->device);
    for (const auto& file : std::filesystem::directory_iterator(device + "/hw_counters")) {
        if (file.path().filename() != "lifespan") {
            tell_file(file);
        }
    }
    for (const char* counter : {"link_downed", "port_rcv_errors", "port_xmit_discards"}) {
        tell_file(device + "/ports/1/counters/" + counter);
    }
    tell("bad_pkey_cntr", port_of(*this).bad_pkey_cntr);
    tell("qkey_viol_cntr", port_of(*this).qkey_viol_cntr);
}

Ends::Ends(ibv_qp_type type, std::uint32_t max_sge) : near(0, type, max_sge), far(1, type, max_sge) {
    aim(near, far);
    aim(far, near);
}

Ends::~Ends() {
    usleep(100);
    near.report_counters("near");
    far.report_counters("far");
}

void Ends::connect() const {
    far.go_to(IBV_QPS_RTS);
    near.go_to(IBV_QPS_RTS);
}

ibv_send_wr Ends::request(ibv_wr_opcode opcode, std::uint32_t length) {
    pieces[0] = near.range(length);
    ibv_send_wr request{};
    request.sg_list = pieces.data();
    request.num_sge = 1;
    request.opcode = opcode;
    request.send_flags = IBV_SEND_SIGNALED;
    if (near.qp->qp_type == IBV_QPT_UD) {
        request.wr.ud = {ibv_create_ah(near.pd, &near.attributes.ah_attr), far.qp->qp_num, kit::qkey};
    } else if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        request.wr.atomic = {far.range(0).addr, 1, 0, far.mr->rkey};
    } else {
        request.wr.rdma = {far.range(0).addr, far.mr->rkey};
    }
    return request;
}

void Ends::run(const ibv_send_wr& request) const {
    near.post(request);
    report("status", near.status());
}

void Ends::run_into(const ibv_send_wr& request, ibv_sge receive) const {
    far.receive(receive);
    run(request);
    report("receiver_status", far.status());
}

}  // namespace guest
