// What a process held comes back when it destroys it, and when it dies.
#include <dirent.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <fstream>
#include <string>

#include "test/system/verbs/wire.h"

namespace hcasim::test {
namespace {

struct Footprint {
    long kibibytes = 0;  // resident, of the heap and other anonymous memory
    long descriptors = 0;
};

Footprint footprint_of(pid_t pid) {
    const std::string directory = "/proc/" + std::to_string(pid);
    Footprint footprint;
    std::ifstream status(directory + "/status");
    for (std::string word; status >> word && word != "RssAnon:";) {
    }
    EXPECT_TRUE(status >> footprint.kibibytes);
    DIR* descriptors = opendir((directory + "/fd").c_str());
    while (descriptors != nullptr && readdir(descriptors) != nullptr) {
        ++footprint.descriptors;
    }
    EXPECT_TRUE(descriptors != nullptr && closedir(descriptors) == 0);
    return footprint;
}

// After warming up, neither the simulator nor this process grows. The margin is a small part of what the
// least leak of one object each time would add up to.
template <typename Work>
void expect_no_growth(int warm_up, int times, Work work) {
    std::string name;
    std::ifstream("/proc/" + std::to_string(getppid()) + "/comm") >> name;
    ASSERT_EQ(name, "hcasim");
    const auto repeat = [&](int count) {
        for (int done = 0; done < count && !testing::Test::HasFailure(); ++done) {
            work();
        }
        return std::array{footprint_of(getppid()), footprint_of(getpid())};
    };
    const auto before = repeat(warm_up);
    const auto after = repeat(times);
    for (const int process : {0, 1}) {
        EXPECT_LT(after[process].kibibytes - before[process].kibibytes, 200) << process;
        EXPECT_EQ(after[process].descriptors, before[process].descriptors) << process;
    }
}

class Leaks : public Wire {
protected:
    struct Victim {
        pid_t pid;
        std::uint32_t qpn;
        std::uint32_t rkey;
        std::uint64_t address;
    };

    // A process on the far adapter with one object of every kind, connected to a new `qp`.
    Victim start_victim() {
        qp = near.make_qp();
        std::array<int, 2> pipe_ends{};
        EXPECT_EQ(pipe(pipe_ends.data()), 0);
        if (fork() == 0) {
            live_until_killed(pipe_ends[1]);
        }
        close(pipe_ends[1]);
        Victim victim{};
        EXPECT_EQ(read(pipe_ends[0], &victim, sizeof victim), sizeof victim);
        close(pipe_ends[0]);
        EXPECT_EQ(kit::bring_up(qp.get(), attributes_towards(far, victim.qpn)), 0);
        return victim;
    }

    [[noreturn]] void live_until_killed(int report_to) const noexcept {
        const Host host(1);
        const auto own_qp = host.make_qp();
        EXPECT_EQ(kit::bring_up(own_qp.get(), attributes_towards(near, qp->qp_num)), 0);
        ibv_mw* window = ibv_alloc_mw(host.pd.get(), IBV_MW_TYPE_1);
        ibv_mw_bind binding{0, IBV_SEND_SIGNALED, {host.mr.get(), host.address(), 64, kit::remote_access}};
        ibv_xrcd_init_attr domain{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, report_to, O_CREAT};
        const auto shared = host.make_srq(1000);
        const auto member = host.make_qp(IBV_QPT_UD);
        const ibv_gid group{{0xff}};
        const Victim self{getpid(), own_qp->qp_num, host.mr->rkey, host.address()};
        if (ibv_bind_mw(own_qp.get(), window, &binding) == 0 && host.completion().status == IBV_WC_SUCCESS &&
            ibv_open_xrcd(host.context.get(), &domain) != nullptr &&
            ibv_create_comp_channel(host.context.get()) != nullptr &&
            ibv_attach_mcast(member.get(), &group, 0xc000) == 0 &&
            write(report_to, &self, sizeof self) == sizeof self) {
            pause();
        }
        _exit(1);
    }

    // Each transfer that ends in time succeeds. The next runs out of retries, and the rest are flushed.
    void kill_in_mid_transfer(ibv_wr_opcode opcode) {
        constexpr std::uint64_t transfers = 32;
        const Victim victim = start_victim();
        ASSERT_GT(victim.pid, 0);
        for (std::uint64_t id = 0; id < transfers; ++id) {
            Request(opcode, near.range(0, Host::buffer_size), id)
                .at(victim.address, victim.rkey)
                .post(qp.get());
        }
        EXPECT_TRUE(ended(near.completion(), IBV_WC_SUCCESS));
        ASSERT_EQ(kill(victim.pid, SIGKILL), 0);
        ASSERT_EQ(waitpid(victim.pid, nullptr, 0), victim.pid);

        std::uint64_t id = 1;
        ibv_wc completion = near.completion();
        for (; completion.status == IBV_WC_SUCCESS && id + 1 < transfers; ++id) {
            completion = near.completion();
        }
        EXPECT_TRUE(ended(completion, IBV_WC_RETRY_EXC_ERR, id));
        while (++id < transfers) {
            EXPECT_TRUE(ended(near.completion(), IBV_WC_WR_FLUSH_ERR, id));
        }
    }

    // Takes all that are left, and so also tests the limit.
    int free_domains_of_far_adapter() {
        std::vector<Owned<ibv_pd>> domains;
        while (ibv_pd* pd = ibv_alloc_pd(far.context.get())) {
            domains.emplace_back(pd);
        }
        EXPECT_EQ(errno, ENOMEM);
        return static_cast<int>(domains.size());
    }
};

TEST_F(Leaks, TenThousandQps) {
    expect_no_growth(500, 5000, [&] {
        connect();
        receive(peer.get(), far.range());
        EXPECT_TRUE(succeeded(run(Request(IBV_WR_SEND, near.range())), IBV_WC_SEND));
        qp.reset();
        peer.reset();
    });
}

// Every other object holds its PD, so the PDs can only all be back if everything is.
TEST_F(Leaks, KilledPeerGivesRetryExceededAndLeavesNothing) {
    expect_no_growth(4, 20, [&] {
        kill_in_mid_transfer(IBV_WR_RDMA_WRITE);
        kill_in_mid_transfer(IBV_WR_RDMA_READ);
    });
    ibv_device_attr device{};
    ASSERT_EQ(ibv_query_device(far.context.get(), &device), 0);
    EXPECT_EQ(free_domains_of_far_adapter(), device.max_pd - 1);
}

}  // namespace
}  // namespace hcasim::test
