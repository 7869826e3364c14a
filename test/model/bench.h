// A cluster with flat memories, and just enough of a driver to use it as software would: through rings,
// records and doorbells.
#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <cstring>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hcasim/cluster.h"
#include "hcasim/firmware.h"
#include "hcasim/mlx4/cqe.h"
#include "hcasim/mlx4/doorbell.h"
#include "hcasim/mlx4/eqe.h"
#include "hcasim/mlx4/wqe.h"

namespace hcasim::model::test {

using namespace std::chrono_literals;
using Bytes = std::vector<std::uint8_t>;
using mlx4::Opcode;
using mlx4::Syndrome;

inline constexpr std::uint32_t all_rights =
    access::local_write | access::remote_write | access::remote_read | access::remote_atomic | access::bind;

Bytes pattern(std::size_t size, std::uint32_t seed = 1);

class FlatMemory final : public HostMemory {
public:
    BusAddress allocate(std::size_t size, std::uint8_t fill = 0);
    void put(BusAddress address, const Bytes& data);
    Bytes get(BusAddress address, std::size_t size) const;

    template <typename Value>
    void store(BusAddress address, const Value& value) {
        std::memcpy(&bytes_.at(address), &value, sizeof value);
    }
    template <typename Value>
    Value load(BusAddress address) const {
        Value value;
        std::memcpy(&value, &bytes_.at(address), sizeof value);
        return value;
    }

    bool read(BusAddress address, void* destination, std::size_t size) override;
    bool write(BusAddress address, const void* source, std::size_t size) override;
    int numa_node(BusAddress address) const override { return address >= remote_from ? 1 : 0; }

    BusAddress remote_from = UINT64_MAX;
    std::size_t accesses = 0;
    std::function<void()> on_write;

private:
    Bytes bytes_ = Bytes(64);
};

struct Buffer {
    std::uint64_t address = 0;  // the same on the bus and in the region
    std::uint32_t length = 0;
    std::uint32_t key = 0;

    Buffer part(std::uint32_t offset, std::uint32_t size) const { return {address + offset, size, key}; }
};

struct WorkRequest {
    Opcode opcode = Opcode::send;
    std::vector<Buffer> local{};
    Buffer remote{};
    Bytes inline_data{};
    Bytes own_segment{};  // a datagram, atomic, bind, invalidate or fast-register segment
    std::uint32_t immediate = 0;
    std::uint32_t flags = mlx4::ControlSegment::completion_flags;
    bool fenced = false;
};

template <typename Layout>
Bytes bytes_of(const Layout& layout) {
    Bytes bytes(sizeof layout);
    std::memcpy(bytes.data(), &layout, sizeof layout);
    return bytes;
}

Bytes encode_wqe(const WorkRequest& request);
WorkRequest inline_send(Bytes data);
WorkRequest atomic(Opcode opcode, Buffer result, Buffer remote, std::uint64_t swap_or_add,
                   std::uint64_t compare = 0);

class Bench;
struct Host;

struct Cq {
    Host* host;
    std::uint32_t number;
    CqContext context;
    std::uint32_t consumed = 0;
    std::uint32_t sequence = 1;

    std::optional<mlx4::Cqe> poll();
    // Runs the model until there is an entry. Throws if none can come.
    mlx4::Cqe wait();
    void arm(mlx4::ArmCommand command = mlx4::ArmCommand::any) const;
};

struct Qp {
    Host* host;
    std::uint32_t number;
    QpContext context;
    Cq* send_cq;
    Cq* receive_cq;
    QpAttributes attributes{};
    std::uint32_t sends = 0;
    std::uint32_t receives = 0;

    // Puts a WQE in the ring, and returns it as BlueFlame would carry it.
    Bytes enqueue(Bytes wqe);
    void ring_doorbell() const;
    void post(const WorkRequest& request);
    void post_blueflame(const WorkRequest& request);
    void post_receive(const std::vector<Buffer>& buffers);
    // Posts, and waits for the next send completion.
    Syndrome run(const WorkRequest& request);

    void move_to(QpState state) const;
    void activate() const;
    QpState state() const;
    RequestId send_id(std::uint32_t wqe) const;
};

// One adapter, and its share of its node's memory.
struct Host {
    static constexpr std::uint32_t uar = mlx4::first_user_uar;
    static constexpr std::uint32_t pd = 7;
    static constexpr std::uint8_t log_eq_size = 4;

    Host(Bench& owner, int node_index, int adapter_index);

    Buffer buffer(std::uint32_t length, std::uint32_t rights = all_rights);
    Buffer buffer_with(const Bytes& data);
    Bytes contents(const Buffer& buffer) const { return memory.get(buffer.address, buffer.length); }
    std::uint32_t new_key() { return ++objects << 8; }
    Cq& make_cq(std::uint8_t log_size = 10, bool timestamps = false);
    Qp& make_qp(Service service = Service::rc, const std::function<void(QpContext&)>& adjust = {});
    // Consumes what the EQ holds, and arms it again.
    std::vector<mlx4::Eqe> take_events();
    std::vector<mlx4::EventType> take_event_types();

    template <typename Value>
    void mmio(std::uint64_t offset, const Value& value) {
        mmio(offset, bytes_of(value));
    }
    void mmio(std::uint64_t offset, const Bytes& data);

    Bench& bench;
    Node& node;
    int adapter;
    FlatMemory& memory;
    Firmware& firmware;
    std::uint16_t lid;
    BusAddress eq_ring;
    std::uint32_t eq_consumed = 0;
    std::vector<Time> interrupts;
    std::uint32_t objects;
    std::deque<Cq> cqs;
    std::deque<Qp> qps;
};

struct Pair {
    Qp& a;
    Qp& b;
};

struct Recorded : Probe {
    Bytes data;  // the evidence
};

class Bench : public testing::Test, private ProbeSink {
public:
    // Change `parameters` before the first call of host().
    Host& host(int index);
    Cluster& cluster();
    Time now() { return cluster().now(); }
    void run_for(Time duration) { cluster().run_until(now() + duration); }
    // Runs the model an event at a time.
    void run_until(const std::function<bool()>& done);

    static void aim(Qp& qp, const Qp& peer);
    static Pair connect(Qp& a, Qp& b);
    Pair connected(Service service = Service::rc);

    // Keeps `depth` requests outstanding on each QP, and returns the steady time a request.
    Time stream(const std::vector<Qp*>& qps, const WorkRequest& request, int count, int depth = 64);
    // Once caches are warm, from a post until its completion.
    Time latency(Qp& qp, const WorkRequest& request, bool blueflame = false);

    std::vector<Recorded> stages(const std::string& stage, int node = -1) const;
    std::size_t count(const std::string& stage, int node = -1) const { return stages(stage, node).size(); }

    config::Parameters parameters = config::defaults();
    int nodes = 2;
    bool traced = true;
    std::vector<Recorded> probes;
    std::deque<FlatMemory> memories;

private:
    void record(const Probe& probe) override;

    std::unique_ptr<Cluster> cluster_;
    std::deque<Host> hosts_;
};

}  // namespace hcasim::model::test
