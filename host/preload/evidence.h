// Tells the simulator what only a verb's caller or driver knows, for its diagnoses. None of this moves the
// clock.
#pragma once

#include <infiniband/verbs.h>

#include "host/preload/data_path.h"
#include "host/protocol/objection.h"

namespace hcasim::preload {

// Does nothing if there is no objection.
void complain(const ibv_context& context, const char* verb, const Objection& objection);
void note_address(const ibv_context& context, const ibv_ah_attr& address);
// Looks for values that overflow their fields in the WQE.
void review_request(const ibv_qp& qp, const ibv_send_wr& request);

// Each takes the request that the provider refused.
void note_refusal(const DataPathCall& call, const ibv_qp& qp, const ibv_send_wr& request, int error);
void note_refusal(const DataPathCall& call, const ibv_qp& qp, const ibv_recv_wr& request, int error);
// For an SRQ.
void note_refusal(const DataPathCall& call, const ibv_recv_wr& request);
// A poll has found something.
void note_completions();

// Under --strict: the first follows each request's send_posted, and the second ends the call.
void lend_buffers(const DataPathCall& call, const ibv_send_wr& request);
void show_lent_buffers();

}  // namespace hcasim::preload
