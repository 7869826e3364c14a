#include "model/hca/send_scheduler.h"

#include "model/hca/completer.h"
#include "model/hca/processing_unit.h"
#include "model/hca/wqe_fetch.h"

namespace hcasim::model {

void SendScheduler::advance(QueuePair& qp) {
    if (qp.retired) {
        return;
    }
    completer_.complete_finished_sends(qp);
    fetch_.resume(qp);
    unit_of(qp).wake(qp);
}

}  // namespace hcasim::model
