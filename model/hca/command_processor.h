// Carries out the firmware's commands.
#pragma once

#include <cstdint>
#include <set>
#include <unordered_map>

#include "hcasim/firmware.h"
#include "model/hca/receiver.h"

namespace hcasim::model {

class CommandProcessor final : public Firmware {
public:
    struct Neighbours {
        PortInfo& port;
        MemoryTable& memory;
        QpTable& qps;
        MulticastGroups& groups;
        DmaEngine& dma;
        TableCache& contexts;
        TableCache& send_contexts;
        EventQueues& eqs;
        CompletionQueues& cqs;
        ReceiveFetch& receive_fetch;
        RetryTimers& retry_timers;
        Completer& completer;
        SendScheduler& sends;
    };

    CommandProcessor(const Site& site, const Neighbours& neighbours)
        : parameters_(site.parameters), clock_(site.scheduler), neighbours_(neighbours) {}

    PortInfo query_port() const override { return neighbours_.port; }
    void set_port(EthernetAddressing addressing) override {
        neighbours_.port.ethernet = std::make_shared<const EthernetAddressing>(std::move(addressing));
    }
    std::uint64_t read_clock() const override { return neighbours_.cqs.clock(); }

    void map_icm(BusAddress address, std::uint32_t pages) override {
        neighbours_.dma.place_tables(address, std::uint64_t{pages} * 4096);
    }

    void sw2hw_mpt(MptEntry entry) override { neighbours_.memory.add(std::move(entry)); }
    bool hw2sw_mpt(std::uint32_t key) override;

    void sw2hw_eq(std::uint32_t eqn, const EqContext& context) override {
        neighbours_.eqs.create(eqn, context);
    }
    void map_eq(std::uint32_t eqn) override { neighbours_.eqs.map_async_events(eqn); }

    void sw2hw_cq(std::uint32_t cqn, const CqContext& context) override {
        neighbours_.cqs.create(cqn, context);
    }
    void hw2sw_cq(std::uint32_t cqn) override { neighbours_.cqs.destroy(cqn); }
    void modify_cq(std::uint32_t cqn, std::uint16_t count, std::uint16_t period_us) override {
        neighbours_.cqs.moderate(cqn, count, std::chrono::microseconds(period_us));
    }
    void resize_cq(std::uint32_t cqn, BusAddress ring, std::uint8_t log_size) override {
        neighbours_.cqs.resize(cqn, ring, log_size);
    }
    CqStatus query_cq(std::uint32_t cqn) const override { return neighbours_.cqs.query(cqn); }

    void sw2hw_srq(std::uint32_t srqn, const SrqContext& context) override;
    void hw2sw_srq(std::uint32_t srqn) override;
    void arm_srq(std::uint32_t srqn, std::uint16_t limit) override { srqs_.at(srqn)->limit = limit; }
    std::uint16_t query_srq_limit(std::uint32_t srqn) const override { return srqs_.at(srqn)->limit; }

    void create_qp(std::uint32_t qpn, const QpContext& context) override;
    void destroy_qp(std::uint32_t qpn) override;
    void modify_qp(std::uint32_t qpn, QpState target, const QpAttributes& attributes) override;
    QpStatus query_qp(std::uint32_t qpn) const override;
    void flush_late_receives(std::uint32_t qpn, Time posted) override;

    void attach_multicast(std::uint32_t qpn, const Gid& group) override;
    bool detach_multicast(std::uint32_t qpn, const Gid& group) override;

    // After a fatal error.
    void abandon_qps();

private:
    QueuePair& qp_at(std::uint32_t qpn) const;
    void install(std::uint32_t qpn, std::uint64_t serial, const QpContext& context, ReceiveQueuePtr shared);
    void retire(QueuePair& qp);
    void configure(QueuePair& qp, QpState target, const QpAttributes& attributes) const;

    const config::Parameters& parameters_;
    const Scheduler& clock_;
    Neighbours neighbours_;
    std::unordered_map<std::uint32_t, ReceiveQueuePtr> srqs_;
    std::set<std::uint32_t> qpns_;
    std::uint64_t qps_made_ = 0;
};

}  // namespace hcasim::model
