#include "test/system/refusals/guest/bench.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include "hcasim/dv.h"

namespace refused {
namespace {

constexpr int errno_unset = -1;

ibv_context* open_adapter() {
    ibv_device** devices = ibv_get_device_list(nullptr);
    REQUIRE(devices != nullptr && devices[0] != nullptr);
    ibv_context* context = ibv_open_device(devices[0]);
    REQUIRE(context);
    return context;
}

std::vector<std::string> new_diagnoses() {
    static std::ifstream log("/proc/self/fd/2");
    // A command makes the simulator catch up with us.
    ibv_port_attr port{};
    REQUIRE(ibv_query_port(bench().context, 1, &port) == 0);
    std::vector<std::string> lines;
    log.clear();
    for (std::string line; std::getline(log, line);) {
        if (line.rfind("hcasim: [", 0) == 0) {
            lines.push_back(line);
        }
    }
    return lines;
}

bool holds(const Row& row, const char* verb, bool is_stock) {
    errno = 0;
    const int error = row.call();
    const std::vector<std::string> told = new_diagnoses();
    const auto says = [&](const char* part) { return told.back().find(part) != std::string::npos; };
    // libmlx4 leaves errno alone after some refusals, and the kernel may give a second reason for its calls.
    if ((error == row.error || (is_stock && error == errno_unset && row.error != accepted)) &&
        (is_stock ? !told.empty() : told.size() == 1) && says(verb) && says(row.reason)) {
        return true;
    }
    std::printf("%s: expected %d and '%s', got %d and %zu diagnoses\n", verb, row.error, row.reason, error,
                told.size());
    return false;
}

}  // namespace

Bench::Bench()
    : context(open_adapter()),
      pd(ibv_alloc_pd(context)),
      cq(ibv_create_cq(context, 63, nullptr, nullptr, 0)) {
    REQUIRE(pd != nullptr && cq != nullptr);
    REQUIRE(ibv_query_port(context, 1, &port) == 0 && ibv_query_gid(context, 1, 0, &gid) == 0);
}

ibv_qp* Bench::make_qp(ibv_qp_type type, ibv_srq* srq) const {
    ibv_qp* qp = kit::create_qp(pd, cq, type, {4, 4, 1, 1, 0}, srq);
    REQUIRE(qp);
    return qp;
}

ibv_srq* Bench::make_srq() const {
    ibv_srq_init_attr shape{nullptr, {15, 1, 0}};
    ibv_srq* srq = ibv_create_srq(pd, &shape);
    REQUIRE(srq);
    return srq;
}

ibv_xrcd* Bench::make_xrcd() const {
    ibv_xrcd_init_attr unnamed{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT};
    ibv_xrcd* xrcd = ibv_open_xrcd(context, &unnamed);
    REQUIRE(xrcd);
    return xrcd;
}

ibv_qp_attr Bench::attributes() const {
    ibv_qp_attr all = kit::attributes_towards(port.lid, 0x48);
    all.path_mtu = IBV_MTU_1024;
    all.ah_attr.is_global = all.ah_attr.grh.hop_limit = 1;
    all.ah_attr.grh.dgid = gid;
    all.alt_ah_attr = all.ah_attr;
    all.alt_port_num = 1;
    return all;
}

const Bench& bench() {
    static const Bench opened;
    return opened;
}

int error_of(const void* object) {
    if (object != nullptr) {
        return accepted;
    }
    return errno != 0 ? errno : errno_unset;
}

void* map_page(int protection) {
    void* page = mmap(nullptr, 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED);
    return page;
}

void check(const char* verb, std::initializer_list<Row> rows) {
    new_diagnoses();
    const bool is_stock = hcasimdv_query(bench().context) == nullptr;
    bool all_hold = true;
    for (const Row& row : rows) {
        all_hold = ((is_stock && row.crashes_libmlx4) || holds(row, verb, is_stock)) && all_hold;
    }
    REQUIRE(all_hold);
}

}  // namespace refused
