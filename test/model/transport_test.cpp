// The codecs and the transport's rules, without SystemC.
#include <map>
#include <random>

#include "model/mlx4/send_wqe.h"
#include "model/pcie/tlp_timing.h"
#include "model/transport/requester.h"
#include "model/transport/responder.h"
#include "test/model/bench.h"

namespace hcasim::model::test {
namespace {

TEST(Headers, AnAcknowledgementHasTheBytesOfTheWire) {
    ib::Headers headers;
    headers.dlid = 3;
    headers.slid = 4;
    headers.operation = ib::Operation::acknowledge;
    headers.destination_qpn = 0x48;
    headers.psn = 0xabcdef;
    headers.syndrome = ib::aeth::ack;
    headers.msn = 1;
    Bytes packet(30, 0xee);
    EXPECT_EQ(ib::encode(headers, packet.data()), 30U);
    EXPECT_EQ(packet, (Bytes{0,    2, 0,    3,    0,    7,    0, 4, 0x11, 0x40, 0xff, 0xff, 0, 0, 0,
                             0x48, 0, 0xab, 0xcd, 0xef, 0x1f, 0, 0, 1,    0,    0,    0,    0, 0, 0}));
}

TEST(Headers, WhateverDecodesEncodesToTheSameFields) {
    std::mt19937 random(1);
    int decoded = 0;
    for (int round = 0; round < 20'000; ++round) {
        Bytes packet = pattern(2 + 4 * (random() % 40), random());
        if (packet.size() > 6) {
            packet[4] = 0;
            packet[5] = static_cast<std::uint8_t>(packet.size() / 4);
        }
        const auto headers = ib::decode(packet.data(), packet.size());
        if (!headers) {
            continue;
        }
        ++decoded;
        const Bytes original = packet;
        ASSERT_EQ(ib::encode(*headers, packet.data()), packet.size());
        const std::uint32_t after_bth = ib::lrh_size + (headers->global ? ib::grh_size : 0) + ib::bth_size;
        ASSERT_TRUE(std::equal(&packet[after_bth - 3], &packet[ib::payload_offset(*headers)],
                               &original[after_bth - 3]));
    }
    EXPECT_GT(decoded, 500);
}

TEST(Headers, PkeysTravelAndMatchOnlyWithinAPartitionThatHasAFullMember) {
    ib::Headers headers;
    headers.pkey = 0x8123;
    Bytes packet(ib::max_packet_size);
    const std::uint32_t size = ib::encode(headers, packet.data());
    EXPECT_EQ(ib::decode(packet.data(), size).value_or(ib::Headers{}).pkey, 0x8123);

    EXPECT_TRUE(ib::pkeys_match(0xffff, 0x7fff));
    EXPECT_FALSE(ib::pkeys_match(0x7fff, 0x7fff));
    EXPECT_FALSE(ib::pkeys_match(0xffff, 0x8123));
    EXPECT_FALSE(ib::pkeys_match(0x8000, 0x8000));
}

TEST(SendWqe, ParsesWhatLibmlx4Writes) {
    Bytes wqe;
    for (const std::uint32_t word :
         {0x8U, 0x3U, 0xcU, 0U, 0U, 0x1000U, 0x200U, 0U, 0x100U, 0x300U, 0U, 0x2000U}) {
        const Bytes bytes = bytes_of(mlx4::Be32(word));
        wqe.insert(wqe.end(), bytes.begin(), bytes.end());
    }
    SendRequest request;
    parse_send_wqe(wqe.data(), wqe.size(), Service::rc, request);
    EXPECT_TRUE(!request.failed() && request.signalled && request.opcode == Opcode::write);
    EXPECT_EQ(std::tuple(request.remote_address, request.rkey, request.length),
              std::tuple(0x1000U, 0x200U, 256U));
    EXPECT_EQ(std::tuple(request.segments[0].address, request.segments[0].key), std::tuple(0x2000U, 0x300U));
    parse_send_wqe(wqe.data(), wqe.size(), Service::ud, request);
    EXPECT_EQ(request.error, Syndrome::local_qp_operation);
}

TEST(SendWqe, AReadOfMoreThanThirtySegmentsIsALengthError) {
    for (const std::size_t segments : {30, 31}) {
        const Bytes wqe = encode_wqe({Opcode::read, std::vector(segments, Buffer{0, 1, 0})});
        SendRequest request;
        parse_send_wqe(wqe.data(), wqe.size(), Service::rc, request);
        EXPECT_EQ(request.error, segments == 30 ? Syndrome::none : Syndrome::local_length);
    }
}

TEST(SendWqe, InlinePartsNeverReachOutsideTheirData) {
    std::mt19937 random(1);
    SendRequest request;
    for (int round = 0; round < 5000; ++round) {
        Bytes wqe = encode_wqe(inline_send(pattern(random() % 200)));
        wqe[random() % 20] = static_cast<std::uint8_t>(random());
        parse_send_wqe(wqe.data(), wqe.size(), static_cast<Service>(random() % 3), request);
        for (const Segment& part : request.segments) {
            ASSERT_TRUE(request.failed() || !part.is_inline ||
                        part.address + part.length <= request.data.size());
        }
    }
}

TEST(TlpTimingTest, CountsTheOverheadOfEachTlp) {
    config::PcieParameters pcie = config::defaults().pcie;
    pcie.generation = 2;
    pcie.efficiency = 1;
    const TlpTiming timing(pcie);
    EXPECT_EQ(timing.write_time(1024), (1024 + 4 * 24) * Time(250));
    EXPECT_EQ(timing.completion_time(257), (260 + 2 * 20) * Time(250));
    EXPECT_EQ(timing.read_request_time(1025), 3 * 24 * Time(250));
}

// A requester and a responder, joined by two queues that lose packets.
class LossyConnection {
public:
    static constexpr std::uint32_t mtu = 256;

    LossyConnection(std::uint32_t seed, const std::vector<std::pair<Opcode, std::uint32_t>>& work)
        : random_(seed) {
        requester_.start(0xfffff0);
        requester_.set_limits({mtu, 4, 7, 7});
        responder_.start(0xfffff0, mtu);
        responder_.set_read_slots(4);
        std::uint32_t number = 0;
        for (const auto& [opcode, length] : work) {
            SendRequestPtr request = pool_.take();
            request->opcode = opcode;
            request->length = length;
            request->rkey = request->number = number++;
            request->immediate = request->number;
            requester_.post(std::move(request));
        }
    }

    void run() {
        while (requester_.unfinished() > 0) {
            if (!requester_.can_step(true) && !responder_.can_step() && requests_.empty() &&
                responses_.empty()) {
                ASSERT_TRUE(requester_.awaits_response());
                requester_.on_timer();
            }
            act(random_() % 4);
            while (const SendRequestPtr finished = requester_.take_finished()) {
                ASSERT_FALSE(finished->failed());
                ASSERT_LT(finished->number, executed);
                ASSERT_EQ(landed_[finished->number], finished->expects_response() ? finished->length : 0);
            }
        }
    }

    std::uint32_t executed = 0;

private:
    void act(std::uint32_t choice) {
        ib::Headers headers;
        if (choice == 0 && requester_.can_step(true)) {
            requester_.describe(requester_.step(), headers);
            send(requests_, headers);
        } else if (choice == 1 && responder_.can_step()) {
            responder_.on_transmitted(responder_.step(headers).holds_slot);
            send(responses_, headers);
        } else if (choice == 2 && !requests_.empty()) {
            on_request(requests_.pop());
        } else if (choice == 3 && !responses_.empty()) {
            on_response(responses_.pop());
        }
    }

    void send(Fifo<ib::Headers>& wire, const ib::Headers& headers) {
        if (random_() % 30 != 0) {
            wire.push(headers);
        }
    }

    void on_request(const ib::Headers& headers) {
        const Responder::Verdict verdict = responder_.judge(headers);
        ASSERT_NE(verdict, Responder::Verdict::invalid);
        if (verdict == Responder::Verdict::out_of_sequence) {
            responder_.owe(responder_.refuse(ib::aeth::sequence_nak));
        } else if (verdict == Responder::Verdict::duplicate) {
            if (const auto response = responder_.repeat(headers)) {
                responder_.owe(*response);
            }
        } else if (verdict == Responder::Verdict::execute) {
            execute(headers);
        }
    }

    void execute(const ib::Headers& headers) {
        if (ib::is_send(headers.operation) && ib::starts_message(headers.operation) && random_() % 8 == 0) {
            responder_.owe(responder_.refuse(ib::aeth::rnr_nak));
            return;
        }
        ASSERT_EQ(headers.rkey, executed);
        const Response response = ib::is_atomic(headers.operation)
                                      ? responder_.accept_atomic(headers, executed)
                                      : responder_.accept(headers);
        executed += ib::ends_message(headers.operation) ? 1 : 0;
        if (headers.ack_request) {
            responder_.owe(response);
        }
    }

    void on_response(const ib::Headers& headers) {
        if (headers.operation == ib::Operation::acknowledge) {
            requester_.on_acknowledge(headers);
        } else if (const auto landing = requester_.on_data(headers)) {
            const bool read = ib::is_read_response(headers.operation);
            ASSERT_EQ(landing->offset, landed_[landing->request->number]);
            ASSERT_TRUE(read || headers.original == landing->request->number);
            landed_[landing->request->number] += read ? headers.payload_size : 8;
            requester_.on_landed();
        }
    }

    std::mt19937 random_;
    Pool<SendRequest> pool_;
    Requester requester_;
    Responder responder_;
    Fifo<ib::Headers> requests_;
    Fifo<ib::Headers> responses_;
    std::map<std::uint32_t, std::uint32_t> landed_;
};

TEST(Transport, UnderLossEveryRequestIsExecutedOnceAndInOrder) {
    for (std::uint32_t seed = 1; seed <= 50; ++seed) {
        std::mt19937 random(seed);
        std::vector<std::pair<Opcode, std::uint32_t>> work(100);
        for (auto& [opcode, length] : work) {
            opcode = std::array{Opcode::send, Opcode::write, Opcode::read, Opcode::fetch_add}[random() % 4];
            length = opcode == Opcode::fetch_add ? 8 : random() % 1500;
        }
        LossyConnection connection(seed, work);
        ASSERT_NO_FATAL_FAILURE(connection.run()) << "seed " << seed;
        EXPECT_EQ(connection.executed, work.size());
    }
}

}  // namespace
}  // namespace hcasim::model::test
