// The ibv_wr_* interface, which libmlx4 lacks. It collects ordinary work requests and posts them as one list,
// so the WQEs, the doorbell and the times are those of ibv_post_send.
#pragma once

#include <infiniband/verbs.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "provider/ordering.h"

namespace hcasim::provider {

struct UserQp;

class RequestBuilder {
public:
    // Fills in the QP's ibv_qp_ex. Throws if the QP's type lacks one of `operations`.
    RequestBuilder(UserQp& qp, std::uint64_t operations);

    void start();
    // Posts all of the requests, or none.
    int complete();
    void abort() { lock_.unlock(); }

    // A mistake is kept for complete() to report. From then on these two return a request that is ignored.
    ibv_send_wr& begin(ibv_wr_opcode opcode, std::uint64_t operation);
    ibv_send_wr& latest();

    void set_gather_list(const ibv_sge* list, std::size_t count);
    // Copies the bytes, so the caller may reuse its buffers at once.
    void set_inline_data(const ibv_data_buf* list, std::size_t count);

private:
    void fail(int error, const char* reason);
    void check(const ibv_send_wr& request);

    UserQp& qp_;
    ibv_qp_ex& extended_;
    std::uint64_t operations_;
    SpinLock lock_;
    // Room for a whole queue of requests, since the data path may not fail to allocate.
    std::vector<ibv_send_wr> requests_;
    std::vector<ibv_sge> gather_lists_;
    std::vector<std::uint8_t> inline_data_;
    ibv_send_wr ignored_{};
    std::size_t count_ = 0;
    int error_ = 0;
    const char* reason_ = nullptr;
    const char* told_ = nullptr;  // a program may repeat a batch until there is room
};

}  // namespace hcasim::provider
