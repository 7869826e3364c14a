// The sending half of a QP's transport: which packet goes next, what a response means, and when a request is
// finished. It keeps no time and moves no data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "hcasim/ib/headers.h"
#include "model/sim/fifo.h"
#include "model/transport/send_request.h"
#include "model/transport/sequence.h"

namespace hcasim::model {

class Requester {
public:
    struct Limits {
        std::uint32_t mtu = ib::max_payload_size;
        std::uint32_t read_window = 1;
        std::uint8_t retry_count = 0;
        std::uint8_t rnr_retry = 0;
        std::uint32_t asked_window = 0;
    };

    // One packet of a request, or a whole local operation.
    struct Step {
        SendRequest* request = nullptr;
        std::int64_t packet = 0;
        std::uint32_t offset = 0;
        std::uint32_t length = 0;  // of the payload, or of what a READ asks for
        bool first = false;
        bool last = false;
    };

    // Where the data of a READ response or of an atomic's response belongs.
    struct Landing {
        SendRequest* request = nullptr;
        std::uint32_t offset = 0;
    };

    void start(std::uint32_t first_psn) { psns_ = PsnSpace(first_psn); }
    void set_limits(const Limits& limits);
    void post(SendRequestPtr request);

    std::size_t unfinished() const { return queue_.size(); }
    std::size_t unstarted() const { return queue_.size() - started_; }
    bool has_started_requests() const { return started_ > 0; }
    bool awaits_response() const { return acknowledged_ < sent_; }
    bool waits_for_receiver() const { return waiting_for_receiver_; }
    std::int64_t acknowledged() const { return acknowledged_; }
    std::uint32_t next_psn() const { return psns_.psn_of(sent_); }
    // For explanations: the most READs and atomics that would have been in flight at once, if the window were
    // Limits::asked_window.
    std::uint32_t most_reads_due() const { return most_reads_due_; }
    // Null once that WQE has finished.
    SendRequest* find(std::uint32_t wqe);

    // Without `may_start`, only requests that have begun go on.
    bool can_step(bool may_start) const;
    Step step();
    // Fills in the opcode, the PSN and the extended headers.
    void describe(const Step& step, ib::Headers& headers) const;

    // UC and UD, which wait for no response.
    void on_transmitted(std::int64_t packet) { progress_to(packet + 1); }
    // Returns how long to wait before on_timer(), if this was an RNR NAK.
    std::optional<Time> on_acknowledge(const ib::Headers& headers);
    // If the response is the one that is due, the caller stores its data, and then calls on_landed().
    std::optional<Landing> on_data(const ib::Headers& headers);
    void on_landed() { progress_to(acknowledged_ + 1); }
    // Ends the wait after an RNR NAK, or else means that no response came in time.
    void on_timer();

    // The oldest request, if it has succeeded or failed.
    SendRequestPtr take_finished();
    // The oldest request, whatever became of it.
    SendRequestPtr take_abandoned();

private:
    static constexpr std::uint8_t unlimited_rnr_retries = 7;
    // So that a long message shows progress before its timer runs out.
    static constexpr std::int64_t packets_per_ack_request = 32;

    std::optional<std::int64_t> outstanding_packet(std::uint32_t psn) const;
    std::uint32_t reads_due(std::uint32_t most) const;
    bool acknowledge_before(std::int64_t packet);
    void progress_to(std::int64_t packet);
    void retry();
    void move_cursor_to(std::int64_t packet);
    void skip_sent_requests();
    SendRequest& oldest_unacknowledged();
    SendRequestPtr pop();

    Limits limits_;
    PsnSpace psns_;
    Fifo<SendRequestPtr> queue_;
    std::size_t started_ = 0;  // this many requests, from the oldest on, have their packet numbers
    std::size_t cursor_ = 0;   // the request that holds next_
    std::uint32_t reads_ = 0;  // READs and atomics among the started requests
    std::uint32_t most_reads_due_ = 0;

    // acknowledged_ <= next_ <= sent_. Going back N sets next_ to acknowledged_.
    std::int64_t acknowledged_ = 0;
    std::int64_t next_ = 0;
    std::int64_t sent_ = 0;

    std::uint8_t retries_left_ = 0;
    std::uint8_t rnr_retries_left_ = 0;
    bool resending_ = false;  // and nothing was acknowledged since
    bool waiting_for_receiver_ = false;
};

}  // namespace hcasim::model
