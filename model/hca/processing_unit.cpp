#include "model/hca/processing_unit.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "model/hca/completer.h"

namespace hcasim::model {

ProcessingUnit::ProcessingUnit(const sc_core::sc_module_name& name, const Site& site, std::uint16_t index,
                               const Neighbours& neighbours)
    : Module(name, site, Block::processing_unit, index),
      neighbours_(neighbours),
      wqe_time_(cycles(site.parameters.hca.process_wqe)),
      segment_time_(cycles(site.parameters.hca.process_segment)),
      inline_rate_(card::wqe_unit * site.parameters.hca.clock /
                   std::max(site.parameters.hca.process_inline, 1e-9)),
      context_miss_([this] { on_context_loaded(); }),
      misses_([this] { work(); }),
      timer_(site.scheduler, [this] { finish(); }) {}

void ProcessingUnit::serve(QueuePair& qp, Time passed_since) {
    job_ = {};
    job_.outgoing.qp = &qp;
    translation_.clear();
    qp.responded_last = qp.responder.can_step() && !(qp.has_request_to_send() && qp.responded_last);
    if (qp.responded_last) {
        begin_response(qp);
    } else {
        begin_request(qp);
    }
    job_.duration += segment_time_ * static_cast<Time::rep>(translation_.extents.size());
    if (passed_since < now()) {
        trace_wait(stage::await_unit, passed_since);
        trace_wait(stage::await_turn, now());
    }

    TableCache& contexts = qp.responded_last ? neighbours_.contexts : neighbours_.send_contexts;
    contexts.use(qp.serial, job_.request, context_miss_);
    if (context_miss_.waiting()) {
        trace_wait(stage::await_unit, now());
        job_.queued = never;
    } else {
        load_translations();
    }
}

void ProcessingUnit::trace_wait(const Stage& stage, Time until) {
    if (job_.queued < until) {
        trace(stage, job_.request, {job_.queued, until, until});
        job_.queued = until;
    }
}

// What a requester holds of a QP's WQEs goes with its context, which says where to find them again. Only the
// time of that read counts, as for a table.
void ProcessingUnit::on_context_loaded() {
    if (job_.outgoing.kind != Outgoing::Kind::request) {
        load_translations();
        return;
    }
    neighbours_.dma.read_table(
        0, 1U << job_.outgoing.qp->context.send_ring.log_stride, [this](const DmaResult& read) {
            trace(resource(Block::cache, static_cast<std::uint16_t>(TableCache::Table::send_contexts)),
                  stage::wqe_refetch, job_.request, since(read.issued), read.size);
            load_translations();
        });
}

void ProcessingUnit::load_translations() {
    for (const std::uint64_t line : translation_.mtt_lines) {
        neighbours_.mtt.use(line, job_.request, misses_);
    }
    if (misses_.waiting()) {
        trace_wait(stage::await_unit, now());
        job_.queued = never;
    } else {
        work();
    }
}

void ProcessingUnit::begin_request(QueuePair& qp) {
    const Requester::Step step = qp.requester.step();
    SendRequest& request = *step.request;
    job_.outgoing.wqe = request.number;
    job_.outgoing.number = step.packet;
    job_.request = send_id(qp.number, request.number);
    job_.stage = step.first ? stage::process_wqe : stage::process_packet;
    job_.queued = request.ready;
    job_.duration = step.first ? wqe_time_ : Time{};
    job_.ends_turn = request.ends_batch && step.last;
    if (request.is_local()) {
        begin_local_operation(request);
        return;
    }

    const bool datagram = qp.context.service == Service::ud;
    ib::Headers headers = neighbours_.transmitter.address(qp, datagram ? request.path : qp.attributes.path);
    qp.requester.describe(step, headers);
    if (datagram) {
        constexpr std::uint32_t use_own_qkey = 1U << 31;
        headers.destination_qpn = request.remote_qpn;
        headers.source_qpn = qp.number;
        headers.qkey = (request.qkey & use_own_qkey) != 0 ? qp.attributes.qkey : request.qkey;
    }
    build_packet(headers);
    if (!request.expects_response() && !translate_request(qp, step)) {
        request.error = card::Syndrome::local_protection;
        job_.payload = nullptr;
    } else if (qp.reliable()) {
        neighbours_.retry_timers.restart(qp);
    }
}

bool ProcessingUnit::translate(const Accessor& accessor, RequestId request, const Segment& range,
                               std::uint32_t right) {
    const bool allowed = neighbours_.memory.translate(accessor, range, right, translation_);
    if (!allowed) {
        report(neighbours_.memory.explain(request, lid(), accessor, range, right));
    }
    return allowed;
}

bool ProcessingUnit::translate_request(const QueuePair& qp, const Requester::Step& step) {
    return for_each_part(step.request->segments, step.offset, step.length, [&](const Segment& part) {
        if (!part.is_inline) {
            return translate(qp.accessor(), job_.request, part, local_read);
        }
        std::memcpy(job_.payload + translation_.size, step.request->data.data() + part.address, part.length);
        translation_.size += part.length;
        job_.duration += inline_rate_.time_for(part.length);
        return true;
    });
}

void ProcessingUnit::begin_local_operation(const SendRequest& request) {
    page_list_.clear();
    if (request.opcode != card::Opcode::fast_register || !job_.outgoing.qp->context.privileged) {
        return;
    }
    if (const std::uint32_t size = MemoryTable::page_list_size(request.key_change); size > 0) {
        misses_.expect();
        neighbours_.dma.read(request.key_change.page_list, size, [this](const DmaResult& read) {
            trace(resource(Block::gather), stage::page_list_fetch, job_.request, since(read.issued),
                  read.size);
            if (read.data != nullptr) {
                page_list_.assign(read.data, read.data + read.size);
            }
            misses_.arrive();
        });
    }
}

void ProcessingUnit::begin_response(QueuePair& qp) {
    ib::Headers headers = neighbours_.transmitter.address(qp, qp.attributes.path);
    const Response response = qp.responder.step(headers);
    const Segment range{response.address, response.length, response.rkey};
    if (range.length > 0 &&
        !translate({response.pd, qp.number}, response.request, range, access::remote_read)) {
        qp.responder.describe(qp.responder.abort(response, ib::aeth::access_nak), headers);
        neighbours_.completer.fail(qp, card::EventType::qp_access_error);
    }
    job_.outgoing.kind = Outgoing::Kind::ordered_response;
    job_.outgoing.holds_slot = response.holds_slot;
    job_.outgoing.number = response.packet;
    job_.request = response.request;
    job_.stage = stage::process_response;
    job_.queued = response.ready;
    job_.duration = response.first && response.kind != Response::Kind::acknowledge ? wqe_time_ : Time{};
    if (response.kind == Response::Kind::atomic) {
        job_.outgoing.ready = response.ready + cycles(parameters().hca.atomic_latency);
    }
    build_packet(headers);
}

void ProcessingUnit::build_packet(const ib::Headers& headers) {
    job_.outgoing.packet = neighbours_.transmitter.make_packet(*job_.outgoing.qp, headers, job_.request);
    job_.outgoing.payload_size = headers.payload_size;
    job_.payload = job_.outgoing.packet->bytes.data() + ib::payload_offset(headers);
    neighbours_.transmitter.buffer().take(job_.outgoing.packet->size);
}

void ProcessingUnit::work() {
    trace(job_.stage, job_.request, {std::min(job_.queued, now()), now(), now() + job_.duration},
          translation_.size);
    timer_.fire_by(now() + job_.duration);
}

void ProcessingUnit::finish() {
    Outgoing outgoing = std::move(job_.outgoing);
    const QueuePairPtr qp = outgoing.qp;
    const std::uint32_t bytes = outgoing.packet ? outgoing.packet->size : 0;
    SendRequest* request =
        outgoing.kind == Outgoing::Kind::request && !qp->retired ? qp->requester.find(outgoing.wqe) : nullptr;
    if (request != nullptr) {
        request->ready = now();
    }

    if (!outgoing.packet) {
        if (request != nullptr) {
            finish_local_operation(*qp, *request);
        }
    } else if (job_.payload == nullptr || qp->retired) {
        neighbours_.transmitter.discard(outgoing);
    } else {
        outgoing.packet->reached = now();
        neighbours_.gather.submit(std::move(outgoing), job_.payload, translation_);
    }

    neighbours_.sends.on_packet_made(*this, *qp, bytes, job_.ends_turn);
}

void ProcessingUnit::finish_local_operation(QueuePair& qp, SendRequest& request) {
    MemoryTable& memory = neighbours_.memory;

    MemoryTable::Objection objection;
    if (request.opcode == card::Opcode::bind_window) {
        objection = memory.bind(qp.accessor(), request.key_change);
    } else if (request.opcode == card::Opcode::local_invalidate) {
        objection = memory.invalidate(qp.accessor(), request.key_change.key);
    } else if (request.opcode == card::Opcode::fast_register) {
        objection = memory.fast_register(qp.accessor(), request.key_change, page_list_);
    }
    request.executing = false;
    if (objection) {
        objection->request = job_.request;
        objection->qp = {lid(), qp.number};
        report(*objection);
        request.error = card::Syndrome::window_bind;
    }
}

}  // namespace hcasim::model
