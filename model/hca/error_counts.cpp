#include "model/hca/error_counts.h"

namespace hcasim::model {

void count_send_error(DiagnosticCounters& counters, card::Syndrome syndrome) {
    using card::Syndrome;
    ++counters.sq_num_wrfe;
    counters.sq_num_lle += syndrome == Syndrome::local_length ? 1 : 0;
    counters.sq_num_lqpoe += syndrome == Syndrome::local_qp_operation ? 1 : 0;
    counters.sq_num_lpe += syndrome == Syndrome::local_protection ? 1 : 0;
    counters.sq_num_mwbe += syndrome == Syndrome::window_bind ? 1 : 0;
    counters.sq_num_bre += syndrome == Syndrome::bad_response ? 1 : 0;
    counters.sq_num_rire += syndrome == Syndrome::remote_invalid_request ? 1 : 0;
    counters.sq_num_rae += syndrome == Syndrome::remote_access ? 1 : 0;
    counters.sq_num_roe += syndrome == Syndrome::remote_operation ? 1 : 0;
    counters.sq_num_tree += syndrome == Syndrome::retry_exceeded ? 1 : 0;
    counters.sq_num_rree += syndrome == Syndrome::rnr_retry_exceeded ? 1 : 0;
}

void count_receive_error(DiagnosticCounters& counters, card::Syndrome syndrome) {
    using card::Syndrome;
    ++counters.rq_num_wrfe;
    counters.rq_num_lle += syndrome == Syndrome::local_length ? 1 : 0;
    counters.rq_num_lqpoe += syndrome == Syndrome::local_qp_operation ? 1 : 0;
    counters.rq_num_lpe += syndrome == Syndrome::local_protection ? 1 : 0;
    counters.rq_num_rae += syndrome == Syndrome::local_access ? 1 : 0;
}

}  // namespace hcasim::model
