#include "model/hca/processing_unit.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "model/hca/completer.h"

namespace hcasim::model {

namespace {

bool has_request_to_send(const QueuePair& qp) {
    return qp.sends() && qp.requester.can_step(qp.state == QpState::rts);
}

}  // namespace

ProcessingUnit::ProcessingUnit(const sc_core::sc_module_name& name, const Site& site, std::uint16_t index,
                               const Neighbours& neighbours)
    : Module(name, site, Block::processing_unit, index),
      neighbours_(neighbours),
      wqe_time_(cycles(site.parameters.hca.process_wqe)),
      segment_time_(cycles(site.parameters.hca.process_segment)),
      inline_rate_(mlx4::wqe_unit * site.parameters.hca.clock /
                   std::max(site.parameters.hca.process_inline, 1e-9)),
      room_([this] { serve(); }),
      misses_([this] { work(); }),
      timer_(site.scheduler, [this] { finish(); }) {}

void ProcessingUnit::wake(QueuePair& qp) {
    if (!qp.scheduled && !qp.retired && (qp.responder.can_step() || has_request_to_send(qp))) {
        qp.scheduled = true;
        ready_.push(&qp);
        serve();
    }
}

void ProcessingUnit::serve() {
    while (!busy_ && !room_.waiting() && !ready_.empty()) {
        if (!neighbours_.transmitter.buffer().has_room()) {
            neighbours_.transmitter.buffer().wait_for_room(room_);
            return;
        }
        const QueuePairPtr qp = ready_.pop();
        const bool request = has_request_to_send(*qp);
        if (qp->retired || (!request && !qp->responder.can_step())) {
            qp->scheduled = false;
            continue;
        }

        busy_ = true;
        job_ = {};
        job_.outgoing.qp = qp;
        translation_.clear();
        qp->responded_last = qp->responder.can_step() && !(request && qp->responded_last);
        if (qp->responded_last) {
            begin_response(*qp);
        } else {
            begin_request(*qp);
        }
        job_.duration += segment_time_ * static_cast<Time::rep>(translation_.extents.size());

        neighbours_.contexts.use(qp->serial, job_.request, misses_);
        for (const std::uint64_t line : translation_.mtt_lines) {
            neighbours_.mtt.use(line, job_.request, misses_);
        }
        if (!misses_.waiting()) {
            work();
        } else {
            trace(stage::await_unit, job_.request, {job_.queued, now(), now()});
            job_.queued = never;
        }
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
        request.error = mlx4::Syndrome::local_protection;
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
    if (request.opcode != mlx4::Opcode::fast_register || !job_.outgoing.qp->context.privileged) {
        return;
    }
    const auto segment = load<mlx4::FastRegisterSegment>(request.data.data());
    if (const std::uint32_t size = MemoryTable::page_list_size(segment); size > 0) {
        misses_.expect();
        neighbours_.dma.read(segment.page_list.get(), size, [this](const DmaResult& read) {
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
        neighbours_.completer.fail(qp, mlx4::EventType::qp_access_error);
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

    qp->scheduled = false;
    neighbours_.sends.advance(*qp);
    busy_ = false;
    serve();
}

void ProcessingUnit::finish_local_operation(QueuePair& qp, SendRequest& request) {
    MemoryTable& memory = neighbours_.memory;
    const std::uint8_t* segment = request.data.data();
    MemoryTable::Objection objection;
    if (request.opcode == mlx4::Opcode::bind_window) {
        objection = memory.bind(qp.accessor(), load<mlx4::BindSegment>(segment));
    } else if (request.opcode == mlx4::Opcode::local_invalidate) {
        objection = memory.invalidate(qp.accessor(), load<mlx4::LocalInvalidateSegment>(segment).key.get());
    } else if (request.opcode == mlx4::Opcode::fast_register) {
        objection = memory.fast_register(qp.accessor(), load<mlx4::FastRegisterSegment>(segment), page_list_);
    }
    request.executing = false;
    if (objection) {
        objection->request = job_.request;
        objection->qp = {lid(), qp.number};
        report(*objection);
        request.error = mlx4::Syndrome::window_bind;
    }
}

}  // namespace hcasim::model
