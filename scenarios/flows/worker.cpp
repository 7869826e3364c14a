#include "worker.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <iostream>
#include <random>
#include <sstream>
#include <stdexcept>

#include "flow.h"
#include "kernel_consumer.h"

namespace scenario {
namespace {

constexpr double measured_ns = 300'000;
constexpr double warm_up_ns = 150'000;
constexpr std::uint32_t grh_bytes = 40;
constexpr std::uint32_t posted_receives = 512;
constexpr std::size_t line_bytes = 64;
constexpr std::size_t lines_in_page = 64;

ibv_wr_opcode opcode_of(const std::string& verb) {
    if (verb == "write" || verb == "read") {
        return verb == "write" ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ;
    }
    return verb == "send" ? IBV_WR_SEND : IBV_WR_ATOMIC_FETCH_AND_ADD;
}

std::string next_order() {
    std::string line;
    if (!std::getline(std::cin, line)) {
        throw std::runtime_error("the orders to a worker broke off");
    }
    return line;
}

bool is_dismissed() {
    pollfd orders{STDIN_FILENO, POLLIN, 0};
    return poll(&orders, 1, 0) != 0;
}

// Finds the rate of completions after a warm-up, with few reads of the clock. Completions are taken in bursts
// of up to all windows, so both the warm-up and the measurement last for at least that many.
class Gauge {
public:
    Gauge(const Flow& flow, std::size_t queues, double scale)
        : stride_(flow.bytes > 4096 ? 1 : 32),
          windows_(static_cast<std::int64_t>(queues) * flow.window),
          from_(now_ns() + static_cast<std::int64_t>(warm_up_ns * scale)),
          span_(static_cast<std::int64_t>(measured_ns * scale)) {}

    // Returns whether the worker is to go on.
    bool note(std::int64_t completed) {
        if (completed < next_reading_) {
            return true;
        }
        next_reading_ = completed + stride_;
        if (has_reported_) {
            return !is_dismissed();
        }
        const std::int64_t now = now_ns();
        if (first_completed_ == 0 && now >= from_ && completed >= windows_) {
            first_completed_ = completed;
            from_ = now;
        } else if (first_completed_ > 0 && now >= from_ + span_ && completed - first_completed_ >= windows_) {
            print(std::to_string(1e3 * static_cast<double>(completed - first_completed_) /
                                 static_cast<double>(now - from_)) +
                  '\n');
            has_reported_ = true;
        }
        return true;
    }

private:
    std::int64_t stride_;
    std::int64_t windows_;
    std::int64_t from_;
    std::int64_t span_;
    std::int64_t next_reading_ = 1;
    std::int64_t first_completed_ = 0;
    bool has_reported_ = false;
};

class Worker {
public:
    Worker(const Options& options, const Flow& flow, bool sends)
        : flow_(flow),
          is_datagram_(flow.transport == "ud"),
          device_(options.devices.front(), options.gid_index),
          buffer_(device_, flow.verb == "atomic" ? lines_in_page * line_bytes : flow.bytes + grh_bytes) {
        const auto receives = is_datagram_ && !sends ? posted_receives : 1;
        const int queue_count = is_datagram_ ? flow.qps : flow.links();
        const int entries = sends ? flow.window / flow.signal + 1 : static_cast<int>(receives);
        if (flow.events != 0) {
            channel_ = make_channel(device_);
        }
        cq_.reset(ibv_create_cq(device_.context.get(), queue_count * entries, nullptr, channel_.get(), 0));
        check(cq_ != nullptr, "ibv_create_cq");

        ibv_qp_init_attr wanted{};
        wanted.send_cq = wanted.recv_cq = cq_.get();
        wanted.qp_type = flow.transport == "rc" ? IBV_QPT_RC : (is_datagram_ ? IBV_QPT_UD : IBV_QPT_UC);
        for (int index = 0; index < queue_count; ++index) {
            wanted.cap = {static_cast<std::uint32_t>(flow.window), receives, 1, 1,
                          static_cast<std::uint32_t>(flow.inlined * flow.bytes)};
            queues_.push_back({make_qp(device_, wanted)});
        }
    }

    void connect() {
        std::string endpoints;
        for (int link = 0; link < flow_.links(); ++link) {
            endpoints += Endpoint(device_, *queues_[link % queues_.size()].qp, buffer_).text() + '\n';
        }
        print(endpoints);
        for (int index = 0; index < flow_.links(); ++index) {
            Link& link = links_.emplace_back(Link{index % queues_.size(), Endpoint(next_order())});
            if (links_.size() <= queues_.size()) {
                make_ready(device_, *queues_[link.queue].qp, link.other);
            }
            if (is_datagram_) {
                ibv_ah_attr path = link.other.path_from(device_);
                link.path.reset(ibv_create_ah(device_.pd.get(), &path));
                check(link.path != nullptr, "ibv_create_ah");
            }
        }
    }

    void send(int index, double scale) {
        ibv_sge sge = buffer_.sge(0, flow_.bytes);
        std::vector<ibv_send_wr> list(flow_.list);
        for (ibv_send_wr& request : list) {
            request.next = &request != &list.back() ? &request + 1 : nullptr;
            request.sg_list = &sge;
            request.num_sge = 1;
            request.opcode = opcode_of(flow_.verb);
        }
        if (channel_) {
            check_verb(ibv_req_notify_cq(cq_.get(), 0), "ibv_req_notify_cq");
        }
        Gauge gauge(flow_, queues_.size(), scale);
        std::minstd_rand dice(index + 1);
        for (std::size_t turn = 0; gauge.note(completed_); ++turn) {
            const Link& link = links_[(flow_.mesh != 0 ? dice() : turn) % links_.size()];
            while (queues_[link.queue].outstanding + flow_.list > flow_.window) {
                take_completions();
            }
            post(link, list);
        }
        for (const Queue& queue : queues_) {
            while (queue.outstanding >= flow_.signal) {
                take_completions();
            }
        }
    }

    void post_receives() {
        for (std::size_t index = 0; is_datagram_ && index < queues_.size() * posted_receives; ++index) {
            post_receive(index % queues_.size());
        }
    }

    // Only datagrams need the help of a core.
    void receive() {
        constexpr int polls_between_looks = 256;
        while (is_datagram_ && !is_dismissed()) {
            for (int poll = 0; poll < polls_between_looks; ++poll) {
                const int found = poll_successes(*cq_, completions_.data(), completions_.size());
                for (int index = 0; index < found; ++index) {
                    post_receive(completions_[index].wr_id);
                }
            }
        }
        std::cin.get();
    }

private:
    struct Queue {
        Owned<ibv_qp> qp;
        int outstanding = 0;
    };
    struct Link {
        std::size_t queue;
        Endpoint other;
        Owned<ibv_ah> path{nullptr, ibv_destroy_ah};
    };

    void post(const Link& link, std::vector<ibv_send_wr>& list) {
        Queue& queue = queues_[link.queue];
        for (ibv_send_wr& request : list) {
            request.wr_id = link.queue;
            request.send_flags = (++queue.outstanding % flow_.signal == 0 ? IBV_SEND_SIGNALED : 0) |
                                 (flow_.inlined != 0 ? IBV_SEND_INLINE : 0);
            if (is_datagram_) {
                request.wr.ud = {link.path.get(), link.other.qpn, datagram_qkey};
            } else if (request.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
                // Each QP has a line of its own, as an adapter may lock by the low bits of the address.
                const std::uint64_t word = link.other.address + link.other.qpn % lines_in_page * line_bytes;
                request.wr.atomic = {word, 1, 0, link.other.rkey};
            } else {
                request.wr.rdma = {link.other.address, link.other.rkey};
            }
        }
        ibv_send_wr* refused = nullptr;
        check_verb(ibv_post_send(queue.qp.get(), list.data(), &refused), "ibv_post_send");
    }

    void post_receive(std::size_t queue) {
        ibv_sge sge = buffer_.sge(0, flow_.bytes + grh_bytes);
        ibv_recv_wr request{queue, nullptr, &sge, 1};
        ibv_recv_wr* refused = nullptr;
        check_verb(ibv_post_recv(queues_[queue].qp.get(), &request, &refused), "ibv_post_recv");
    }

    // An event stands for any number of completions, so the CQ is emptied after each.
    void take_completions() {
        if (channel_) {
            ibv_cq* cq = nullptr;
            void* unused = nullptr;
            check(ibv_get_cq_event(channel_.get(), &cq, &unused) == 0, "ibv_get_cq_event");
            ibv_ack_cq_events(cq, 1);
            check_verb(ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
        }
        for (int found = completions_.size(); found == static_cast<int>(completions_.size());) {
            found = poll_successes(*cq_, completions_.data(), completions_.size());
            for (int index = 0; index < found; ++index) {
                queues_[completions_[index].wr_id].outstanding -= flow_.signal;
                completed_ += flow_.signal;
            }
        }
    }

    Flow flow_;
    bool is_datagram_;
    Device device_;
    Buffer buffer_;
    Owned<ibv_comp_channel> channel_{nullptr, ibv_destroy_comp_channel};
    Owned<ibv_cq> cq_{nullptr, ibv_destroy_cq};
    std::vector<Queue> queues_;
    std::vector<Link> links_;
    std::array<ibv_wc, 16> completions_{};
    std::int64_t completed_ = 0;
};

}  // namespace

void serve_as_worker(const Options& options) {
    std::istringstream order(next_order());
    bool sends = false;
    int index = 0;
    std::string flow;
    std::getline(order >> sends >> index, flow);

    Worker worker(options, Flow(flow), sends);
    worker.connect();
    if (!sends) {
        worker.post_receives();
    }
    print("ready\n");
    next_order();
    if (sends) {
        // Leaves the cores free until every worker has had its order.
        usleep(100);
        worker.send(index, options.scale);
    } else {
        worker.receive();
    }
}

}  // namespace scenario
