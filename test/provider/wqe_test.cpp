// Our WQEs against libmlx4's: against recorded ones, and against the installed library itself.
#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <cstring>
#include <random>

#include "hcasim/mlx4/grants.h"
#include "test/provider/endpoint.h"

namespace hcasim::test {
namespace {

std::vector<std::uint32_t> words_at(const std::uint8_t* bytes, std::size_t count) {
    std::vector<std::uint32_t> words(count);
    std::memcpy(words.data(), bytes, count * 4);
    std::transform(words.begin(), words.end(), words.begin(), ntohl);
    return words;
}

// Without a peer or a doorbell, the WQEs stay as the driver wrote them.
int post_unseen(ibv_qp* qp, ibv_send_wr& request) {
    ibv_send_wr* refused = nullptr;
    return ibv_post_send(qp, &request, &refused);
}

TEST_P(EitherDriver, WritesTheRecordedWqes) {
    using testing::ElementsAre;
    constexpr std::uint32_t aa = 0xaaaaaaaa;
    ibv_qp* qp = local.create_qp();
    const std::uint8_t* ring = machine.latest_qp_buffer;
    connect_to(qp, qp);
    ASSERT_EQ(qp->qp_num, 0x48U);
    std::memset(local.buffer.data(), 0xaa, 32);

    ibv_sge source{0x2000, 256, 0x300};
    ibv_send_wr request{};
    request.sg_list = &source;
    request.num_sge = 1;
    request.opcode = IBV_WR_RDMA_WRITE;
    request.send_flags = IBV_SEND_SIGNALED;
    request.wr.rdma = {0x1000, 0x200};
    post_unseen(qp, request);
    EXPECT_THAT(words_at(ring, 12),
                ElementsAre(0x08, 0x03, 0x0c, 0, 0, 0x1000, 0x200, 0, 0x100, 0x300, 0, 0x2000));

    source = local.entry(0, 8);
    request.opcode = IBV_WR_SEND;
    request.send_flags = IBV_SEND_SIGNALED | IBV_SEND_INLINE;
    post_unseen(qp, request);
    EXPECT_THAT(words_at(ring + 128, 7), ElementsAre(0x10a, 0x4802, 0x0c, 0, 0x80000008, aa, aa));

    source.length = 32;
    request.opcode = IBV_WR_RDMA_WRITE;
    request.send_flags = IBV_SEND_INLINE;
    post_unseen(qp, request);
    EXPECT_THAT(words_at(ring + 256, 18), ElementsAre(0x208, 0x4805, 0, 0, 0, 0x1000, 0x200, 0, 0x8000001c,
                                                      aa, aa, aa, aa, aa, aa, aa, 0x80000004, aa));
}

// Each driver gets the first adapter of a machine of its own, so that they see the same numbers.
class RandomPosts {
public:
    explicit RandomPosts(Driver driver) : machine_({driver, driver}) {
        std::generate_n(end_.buffer.data(), 4096, std::ref(random_));
    }

    // Returns all that the driver granted, answered and left in its rings.
    std::string run() {
        for (int round = 0; round < 60; ++round) {
            exercise(std::array{IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD}[round % 3]);
        }
        return log_;
    }

private:
    std::uint32_t below(std::uint32_t limit) { return random_() % limit; }

    template <typename Value>
    void note(const Value& value) {
        log_.append(reinterpret_cast<const char*>(&value), sizeof value);
    }

    void exercise(ibv_qp_type type) {
        granted_ = {below(40), below(20), below(33) >> below(4), below(33) >> below(4),
                    below(890) >> below(6)};
        const auto send = mlx4::grant_send_queue(type == IBV_QPT_UD, granted_.max_send_wr,
                                                 granted_.max_send_sge, granted_.max_inline_data);
        ibv_qp* qp = end_.create_qp(type, granted_, nullptr, below(2) != 0);
        note(granted_);
        connect_to(qp, qp);
        // In the error state the adapter flushes each WQE, which lets the rings wrap.
        kit::move_to(qp, IBV_QPS_ERR);
        for (int call = 0; call < 100; ++call) {
            post_sends(qp);
            post_receive(qp);
            note(end_.blueflame_writes);
            note_rings(type, send);
            if (below(8) == 0) {
                note(end_.poll().size());
            }
        }
        ibv_destroy_qp(qp);
    }

    void note_rings(ibv_qp_type type, const mlx4::SendQueueGrant& send) {
        const auto layout = mlx4::lay_out_qp_buffer(send.slots, send.stride, granted_.max_recv_wr,
                                                    granted_.max_recv_sge * mlx4::wqe_unit);
        std::string rings(reinterpret_cast<const char*>(machine_.latest_qp_buffer), layout.bytes);
        // On InfiniBand, libmlx4 fills a datagram's VLAN and MAC from memory that it never initialised.
        constexpr std::size_t vlan = sizeof(mlx4::ControlSegment) + offsetof(mlx4::DatagramSegment, vlan);
        for (std::size_t slot = 0; type == IBV_QPT_UD && slot < send.slots; ++slot) {
            std::memset(&rings[layout.send_offset + slot * send.stride + vlan], 0, 8);
        }
        note(std::hash<std::string>()(rings));
    }

    void post_sends(ibv_qp* qp) {
        std::vector<ibv_send_wr> chain(below(2) != 0 ? 1 : 1 + below(3));
        std::vector<std::vector<ibv_sge>> lists(chain.size());
        for (std::size_t index = 0; index < chain.size(); ++index) {
            chain[index] = any_request(qp->qp_type, lists[index]);
            chain[index].next = index + 1 < chain.size() ? &chain[index + 1] : nullptr;
        }
        note(end_.post(qp, chain.front()));
    }

    ibv_send_wr any_request(ibv_qp_type type, std::vector<ibv_sge>& list) {
        constexpr std::array opcodes{IBV_WR_SEND,
                                     IBV_WR_SEND_WITH_IMM,
                                     IBV_WR_SEND_WITH_INV,
                                     IBV_WR_RDMA_WRITE,
                                     IBV_WR_RDMA_WRITE_WITH_IMM,
                                     IBV_WR_RDMA_READ,
                                     IBV_WR_ATOMIC_CMP_AND_SWP,
                                     IBV_WR_ATOMIC_FETCH_AND_ADD,
                                     IBV_WR_LOCAL_INV};
        constexpr std::uint32_t first_with_long_header = 6;
        const std::uint32_t choice = below(opcodes.size());
        ibv_send_wr request{};
        request.opcode = opcodes.at(choice);
        request.send_flags = below(16);
        request.imm_data = random_();
        request.wr.atomic = {random_(), random_(), random_(), below(UINT32_MAX)};
        if (type == IBV_QPT_UD) {
            request.wr.ud.ah = any_address();
        }
        const bool is_short = choice >= first_with_long_header;
        list.resize(below(is_short ? 2 : std::min(granted_.max_send_sge, 32U) + 1) >> below(3));
        const std::uint32_t longest =
            is_short ? 8 : granted_.max_inline_data / std::max<std::size_t>(list.size(), 1);
        for (ibv_sge& entry : list) {
            const bool is_inline = (request.send_flags & IBV_SEND_INLINE) != 0;
            entry = {below(2048) + (is_inline ? end_.buffer.address() : 0), below(longest + 1),
                     below(UINT32_MAX)};
        }
        request.sg_list = list.data();
        request.num_sge = static_cast<int>(list.size());
        return request;
    }

    ibv_ah* any_address() {
        ibv_ah_attr attributes{};
        std::generate_n(reinterpret_cast<std::uint8_t*>(&attributes), sizeof attributes, std::ref(random_));
        attributes.is_global %= 2;
        attributes.port_num = 1;
        return ibv_create_ah(end_.pd, &attributes);
    }

    void post_receive(ibv_qp* qp) {
        std::vector<ibv_sge> list(below(granted_.max_recv_sge + 2));
        for (ibv_sge& entry : list) {
            entry = {random_(), below(3), below(UINT32_MAX)};
        }
        ibv_recv_wr request{0, nullptr, list.data(), static_cast<int>(list.size())};
        ibv_recv_wr* refused = nullptr;
        note(ibv_post_recv(qp, &request, &refused));
    }

    std::mt19937 random_{7};
    Machine machine_;
    Endpoint end_{machine_, 0};
    ibv_qp_cap granted_{};
    std::string log_;
};

// A process can hold only one machine.
std::string random_posts_in_a_child(Driver driver) {
    std::FILE* file = std::tmpfile();
    const pid_t child = fork();
    if (child == 0) {
        const std::string log = RandomPosts(driver).run();
        _exit(std::fwrite(log.data(), log.size(), 1, file) == 1 && std::fflush(file) == 0 ? 0 : 1);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    std::string log(lseek(fileno(file), 0, SEEK_END), '\0');
    EXPECT_EQ(pread(fileno(file), log.data(), log.size(), 0), static_cast<ssize_t>(log.size()));
    std::fclose(file);
    return log;
}

TEST(Wqes, AreByteForByteThoseOfTheStockDriver) {
    const std::string ours = random_posts_in_a_child(Driver::ours);
    const std::string stock = random_posts_in_a_child(Driver::stock);
    ASSERT_GT(ours.size(), 100000U);
    const auto difference = std::mismatch(ours.begin(), ours.end(), stock.begin(), stock.end());
    EXPECT_TRUE(ours == stock) << "from byte " << difference.first - ours.begin();
}

}  // namespace
}  // namespace hcasim::test
