#include "test/model/bench.h"

#include <algorithm>
#include <random>
#include <stdexcept>

namespace hcasim::model::test {

namespace {

void append(Bytes& bytes, const Bytes& more) {
    bytes.insert(bytes.end(), more.begin(), more.end());
}

mlx4::DataSegment data_segment(const Buffer& buffer) {
    return {mlx4::Be32(buffer.length), mlx4::Be32(buffer.key), mlx4::Be64(buffer.address)};
}

}  // namespace

Bytes pattern(std::size_t size, std::uint32_t seed) {
    Bytes bytes(size);
    std::minstd_rand random(seed);
    std::generate(bytes.begin(), bytes.end(), [&] { return static_cast<std::uint8_t>(random() >> 8); });
    return bytes;
}

BusAddress FlatMemory::allocate(std::size_t size, std::uint8_t fill) {
    const BusAddress address = bytes_.size();
    bytes_.resize(address + (size + 63) / 64 * 64, fill);
    return address;
}

void FlatMemory::put(BusAddress address, const Bytes& data) {
    std::copy(data.begin(), data.end(), bytes_.data() + address);
}

Bytes FlatMemory::get(BusAddress address, std::size_t size) const {
    return {bytes_.data() + address, bytes_.data() + address + size};
}

bool FlatMemory::read(BusAddress address, void* destination, std::size_t size) {
    ++accesses;
    if (address > bytes_.size() || size > bytes_.size() - address) {
        return false;
    }
    std::memcpy(destination, bytes_.data() + address, size);
    return true;
}

bool FlatMemory::write(BusAddress address, const void* source, std::size_t size) {
    ++accesses;
    if (address > bytes_.size() || size > bytes_.size() - address) {
        return false;
    }
    std::memcpy(bytes_.data() + address, source, size);
    if (on_write) {
        on_write();
    }
    return true;
}

Bytes encode_wqe(const WorkRequest& request) {
    Bytes wqe(sizeof(mlx4::ControlSegment));
    if (mlx4::is_write(request.opcode) || mlx4::is_atomic(request.opcode) || request.opcode == Opcode::read) {
        append(wqe, bytes_of(mlx4::RemoteAddressSegment{
                        mlx4::Be64(request.remote.address), mlx4::Be32(request.remote.key), {}}));
    }
    append(wqe, request.own_segment);
    for (const Buffer& buffer : request.local) {
        append(wqe, bytes_of(data_segment(buffer)));
    }
    for (std::size_t done = 0; done < request.inline_data.size();) {
        const std::size_t piece = std::min(request.inline_data.size() - done, 60 - wqe.size() % 64);
        append(wqe, bytes_of(mlx4::Be32(mlx4::inline_flag | piece)));
        append(wqe, {request.inline_data.data() + done, request.inline_data.data() + done + piece});
        done += piece;
    }
    const std::uint32_t units = mlx4::ceil_div(wqe.size(), mlx4::wqe_unit);
    const mlx4::ControlSegment control{
        mlx4::Be32(static_cast<std::uint32_t>(request.opcode)),
        mlx4::Be32(units | (request.fenced ? mlx4::ControlSegment::fence_flag : 0)),
        mlx4::Be32(request.flags), mlx4::Be32(request.immediate)};
    std::memcpy(wqe.data(), &control, sizeof control);
    wqe.resize((wqe.size() + 63) / 64 * 64);
    return wqe;
}

WorkRequest inline_send(Bytes data) {
    return {Opcode::send, {}, {}, std::move(data)};
}

WorkRequest atomic(Opcode opcode, Buffer result, Buffer remote, std::uint64_t swap_or_add,
                   std::uint64_t compare) {
    return {opcode,
            {result},
            remote,
            {},
            bytes_of(mlx4::AtomicSegment{mlx4::Be64(swap_or_add), mlx4::Be64(compare)})};
}

std::optional<mlx4::Cqe> Cq::poll() {
    const std::uint32_t slots = 1U << context.log_size;
    const auto entry = host->memory.load<mlx4::Cqe>(
        context.ring + std::uint64_t{consumed % slots + 1} * context.entry_size - sizeof(mlx4::Cqe));
    if (entry.owner() != mlx4::owner_bit(consumed, slots)) {
        return std::nullopt;
    }
    host->memory.store(context.doorbell_record, mlx4::Be32(++consumed & mlx4::mask_24_bits));
    return entry;
}

mlx4::Cqe Cq::wait() {
    std::optional<mlx4::Cqe> entry;
    host->bench.run_until([&] { return (entry = poll()).has_value(); });
    return entry.value_or(mlx4::Cqe{});
}

void Cq::arm(mlx4::ArmCommand command) const {
    host->mmio(mlx4::uar_offset(context.uar) + mlx4::CqDoorbell::offset,
               mlx4::CqDoorbell::of(number, sequence, command, consumed));
}

Bytes Qp::enqueue(Bytes wqe) {
    const WorkRing& ring = context.send_ring;
    const std::uint32_t slots = 1U << ring.log_size;
    wqe[0] = mlx4::owner_bit(sends, slots) ? 0x80 : 0;
    host->memory.put(ring.address + (std::uint64_t{sends % slots} << ring.log_stride), wqe);
    wqe[1] = static_cast<std::uint8_t>(sends >> 8);
    wqe[2] = static_cast<std::uint8_t>(sends);
    std::copy_n(bytes_of(mlx4::Be32(number << 8)).begin(), 3, wqe.begin() + 4);
    ++sends;
    return wqe;
}

void Qp::ring_doorbell() const {
    host->mmio(mlx4::uar_offset(context.uar) + mlx4::SendDoorbell::offset, mlx4::SendDoorbell::of(number));
}

void Qp::post(const WorkRequest& request) {
    enqueue(encode_wqe(request));
    ring_doorbell();
}

void Qp::post_blueflame(const WorkRequest& request) {
    const std::uint64_t half = std::uint64_t{sends % 2} * 256;
    host->mmio(mlx4::blueflame_offset(context.uar) + half, enqueue(encode_wqe(request)));
}

void Qp::post_receive(const std::vector<Buffer>& buffers) {
    const WorkRing& ring = context.receive_ring;
    Bytes wqe;
    for (const Buffer& buffer : buffers) {
        append(wqe, bytes_of(data_segment(buffer)));
    }
    append(wqe, bytes_of(data_segment({0, 0, mlx4::invalid_lkey})));
    wqe.resize(std::size_t{1} << ring.log_stride);
    host->memory.put(ring.address + (std::uint64_t{receives % (1U << ring.log_size)} << ring.log_stride),
                     wqe);
    host->memory.store(context.doorbell_record, mlx4::ReceiveRecord::of(++receives));
}

Syndrome Qp::run(const WorkRequest& request) {
    post(request);
    return send_cq->wait().syndrome;
}

void Qp::move_to(QpState state) const {
    host->firmware.modify_qp(number, state, attributes);
}

void Qp::activate() const {
    for (const QpState state : {QpState::init, QpState::rtr, QpState::rts}) {
        move_to(state);
    }
}

QpState Qp::state() const {
    return host->firmware.query_qp(number).state;
}

RequestId Qp::send_id(std::uint32_t wqe) const {
    return request_id(host->lid, WorkQueue::send, number, wqe);
}

Host::Host(Bench& owner, int node_index, int adapter_index)
    : bench(owner),
      node(owner.cluster().node(node_index)),
      adapter(adapter_index),
      memory(owner.memories.at(node_index)),
      firmware(node.firmware(adapter)),
      lid(firmware.query_port().lid),
      eq_ring(memory.allocate(sizeof(mlx4::Eqe) << log_eq_size, mlx4::Eqe::owner_flag)),
      objects(0x40U * lid) {
    firmware.sw2hw_eq(0, {eq_ring, log_eq_size, 5});
    firmware.map_eq(0);
    node.on_interrupt(adapter, [this](int vector) {
        EXPECT_EQ(vector, 5);
        interrupts.push_back(bench.now());
    });
}

Buffer Host::buffer(std::uint32_t length, std::uint32_t rights) {
    MptEntry entry;
    entry.key = new_key();
    entry.pd = pd;
    entry.access = rights;
    entry.iova = entry.base = memory.allocate(length);
    entry.length = length;
    firmware.sw2hw_mpt(entry);
    return {entry.iova, length, entry.key};
}

Buffer Host::buffer_with(const Bytes& data) {
    const Buffer made = buffer(data.size());
    memory.put(made.address, data);
    return made;
}

Cq& Host::make_cq(std::uint8_t log_size, bool timestamps) {
    const BusAddress ring = memory.allocate(mlx4::cqe_stride << log_size, mlx4::unused_cqe_fill);
    cqs.push_back(
        {this, ++objects, {ring, memory.allocate(8), log_size, mlx4::cqe_stride, uar, 0, timestamps}});
    firmware.sw2hw_cq(cqs.back().number, cqs.back().context);
    return cqs.back();
}

Qp& Host::make_qp(Service service, const std::function<void(QpContext&)>& adjust) {
    QpContext context{service, pd, uar, 0, 0, {0, 8, 8}, {0, 8, 6}, memory.allocate(4), std::nullopt, false};
    if (adjust) {
        adjust(context);
    }
    const auto cq_for = [&](std::uint32_t& cqn) {
        cqn = cqn != 0 ? cqn : make_cq().number;
        return &*std::find_if(cqs.begin(), cqs.end(), [&](const Cq& cq) { return cq.number == cqn; });
    };
    Cq* send_cq = cq_for(context.send_cqn);
    Cq* receive_cq = cq_for(context.receive_cqn);
    for (WorkRing* ring : {&context.send_ring, &context.receive_ring}) {
        if (ring->address == 0) {
            ring->address = memory.allocate(std::size_t{1} << (ring->log_size + ring->log_stride), 0xff);
        }
    }
    Qp& qp = qps.emplace_back(Qp{this, ++objects, context, send_cq, receive_cq});
    qp.attributes.access = all_rights;
    qp.attributes.qkey = 0x1111;
    qp.attributes.mtu = 2048;
    qp.attributes.send_psn = qp.attributes.receive_psn = 0xfffffe;
    qp.attributes.max_rd_atomic = qp.attributes.max_dest_rd_atomic = 16;
    qp.attributes.min_rnr_timer = 1;
    qp.attributes.timeout = 10;
    qp.attributes.retry_count = qp.attributes.rnr_retry = 7;
    firmware.create_qp(qp.number, context);
    return qp;
}

std::vector<mlx4::Eqe> Host::take_events() {
    constexpr std::uint32_t slots = 1U << log_eq_size;
    std::vector<mlx4::Eqe> events;
    for (;; ++eq_consumed) {
        const auto entry = memory.load<mlx4::Eqe>(eq_ring + eq_consumed % slots * sizeof(mlx4::Eqe));
        if (entry.owner() != mlx4::owner_bit(eq_consumed, slots)) {
            break;
        }
        events.push_back(entry);
    }
    mmio(mlx4::EqDoorbell::offset_of(0), mlx4::EqDoorbell::of(eq_consumed, true));
    return events;
}

std::vector<mlx4::EventType> Host::take_event_types() {
    bench.run_for(10us);
    std::vector<mlx4::EventType> types;
    for (const mlx4::Eqe& event : take_events()) {
        types.push_back(event.type);
    }
    return types;
}

void Host::mmio(std::uint64_t offset, const Bytes& data) {
    node.mmio_write(adapter, bench.now(), offset, data.data(), data.size());
}

Cluster& Bench::cluster() {
    if (!cluster_) {
        std::vector<HostMemory*> pointers;
        pointers.reserve(nodes);
        for (int node = 0; node < nodes; ++node) {
            pointers.push_back(&memories.emplace_back());
        }
        cluster_ =
            std::make_unique<Cluster>(parameters, pointers, traced ? static_cast<ProbeSink*>(this) : nullptr);
    }
    return *cluster_;
}

Host& Bench::host(int index) {
    const auto adapters = static_cast<int>(parameters.host.adapters);
    for (auto next = static_cast<int>(hosts_.size()); next <= index; ++next) {
        hosts_.emplace_back(*this, next / adapters, next % adapters);
    }
    return hosts_[index];
}

void Bench::run_until(const std::function<bool()>& done) {
    const Time limit = now() + 10s;
    while (!done()) {
        if (cluster().next_event() > limit) {
            throw std::runtime_error("what the test waits for does not happen");
        }
        cluster().run_until(cluster().next_event());
    }
}

void Bench::aim(Qp& qp, const Qp& peer) {
    qp.attributes.path.dlid = peer.host->lid;
    qp.attributes.remote_qpn = peer.number;
}

Pair Bench::connect(Qp& a, Qp& b) {
    aim(a, b);
    aim(b, a);
    a.activate();
    b.activate();
    return {a, b};
}

Pair Bench::connected(Service service) {
    Qp& first = host(0).make_qp(service);
    return connect(first, host(1).make_qp(service));
}

Time Bench::stream(const std::vector<Qp*>& qps, const WorkRequest& request, int count, int depth) {
    const int warm = count / 2;
    const Bytes wqe = encode_wqe(request);
    const auto post = [&](Qp* qp) {
        qp->enqueue(wqe);
        qp->ring_doorbell();
    };
    for (int posted = 0; posted < depth; ++posted) {
        std::for_each(qps.begin(), qps.end(), post);
    }
    int completed = 0;
    Time started{};
    run_until([&] {
        for (Qp* qp : qps) {
            if (const auto entry = qp->send_cq->poll()) {
                EXPECT_EQ(entry->syndrome, Syndrome::none);
                started = ++completed == warm ? now() : started;
                post(qp);
            }
        }
        return completed >= warm + count;
    });
    return (now() - started) / count;
}

Time Bench::latency(Qp& qp, const WorkRequest& request, bool blueflame) {
    EXPECT_EQ(qp.run(request), Syndrome::none);
    run_for(10us);
    probes.clear();
    const Time posted = now();
    blueflame ? qp.post_blueflame(request) : qp.post(request);
    EXPECT_EQ(qp.send_cq->wait().syndrome, Syndrome::none);
    return now() - posted;
}

void Bench::record(const Probe& probe) {
    EXPECT_TRUE(probe.queued <= probe.started && probe.started <= probe.ended) << probe.stage;
    probes.push_back({probe, Bytes(probe.evidence.data, probe.evidence.data + probe.evidence.size)});
}

std::vector<Recorded> Bench::stages(const std::string& stage, int node) const {
    std::vector<Recorded> found;
    std::copy_if(probes.begin(), probes.end(), std::back_inserter(found), [&](const Probe& probe) {
        return probe.stage == stage && (node < 0 || probe.resource.node == node);
    });
    return found;
}

}  // namespace hcasim::model::test
