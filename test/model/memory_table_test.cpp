#include "model/hca/memory_table.h"

#include "test/model/bench.h"

namespace hcasim::model::test {
namespace {

using mlx4::Be32;
using mlx4::Be64;

TEST(MemoryTableTest, ChecksKeyDomainRangeAndRights) {
    MemoryTable table;
    table.add({MptEntry::Kind::region, 0x1201, 3, access::remote_read, 1000, 100, 0, {}});
    const Accessor owner{3, 1, false};
    EXPECT_TRUE(table.allows(owner, {1000, 100, 0x1201}, access::remote_read));
    EXPECT_FALSE(table.allows(owner, {1000, 100, 0x1201}, access::local_write));
    EXPECT_FALSE(table.allows(owner, {1000, 100, 0x1202}, local_read));
    EXPECT_FALSE(table.allows(owner, {1001, 100, 0x1201}, local_read));
    EXPECT_FALSE(table.allows(owner, {999, 1, 0x1201}, local_read));
    EXPECT_FALSE(table.allows(owner, {UINT64_MAX, 1002, 0x1201}, local_read));
    EXPECT_FALSE(table.allows({4, 1, false}, {1000, 1, 0x1201}, local_read));
    EXPECT_FALSE(table.allows(owner, {0, 1, reserved_lkey}, local_read));
    EXPECT_TRUE(table.allows({3, 1, true}, {0, 1, reserved_lkey}, access::local_write));
    EXPECT_FALSE(table.allows({3, 1, true}, {0, 1, reserved_lkey}, access::remote_read));
}

TEST(MemoryTableTest, JoinsPagesThatAreAdjacentOnTheBus) {
    MemoryTable table;
    table.add({MptEntry::Kind::region, 0x100, 0, 0, 0x7010, 0x2000, 0, {0x4000, 0x5000, 0x1000}});
    Translation translation;
    ASSERT_TRUE(table.translate({}, {0x7010, 0x2000, 0x100}, local_read, translation));
    ASSERT_EQ(translation.extents.size(), 2U);
    EXPECT_EQ(translation.extents[0].address, 0x4010U);
    EXPECT_EQ(translation.extents[1].address, 0x1000U);
    EXPECT_EQ(translation.extents[1].offset, 0x1ff0U);
    EXPECT_EQ(translation.extents[1].size, 0x10U);
}

class Keys : public Bench {
protected:
    std::uint32_t allocate(MptEntry::Kind kind) {
        MptEntry entry;
        entry.kind = kind;
        entry.key = host(1).new_key();
        entry.pd = Host::pd;
        host(1).firmware.sw2hw_mpt(entry);
        return entry.key;
    }
};

TEST_F(Keys, AWindowOpensARangeUntilASendInvalidatesIt) {
    auto [a, b] = connected();
    const Buffer region = host(1).buffer(64, access::local_write | access::bind);
    const std::uint32_t key = allocate(MptEntry::Kind::window_type_2) + 1;
    const mlx4::BindSegment bind{Be32(mlx4::wqe_access::remote_write),
                                 Be32(mlx4::BindSegment::type_2_flag | mlx4::BindSegment::zero_based_flag),
                                 Be32(key),
                                 Be32(region.key),
                                 Be64(region.address + 8),
                                 Be64(8)};
    const WorkRequest write{Opcode::write, {}, {0, 8, key}, pattern(8)};
    EXPECT_EQ(b.run({Opcode::bind_window, {}, {}, {}, bytes_of(bind)}), Syndrome::none);
    EXPECT_FALSE(host(1).firmware.hw2sw_mpt(region.key));
    EXPECT_EQ(connected().a.run(write), Syndrome::remote_access) << "it is bound to one QP";
    EXPECT_EQ(a.run(write), Syndrome::none);
    EXPECT_EQ(host(1).contents(region.part(8, 8)), pattern(8));

    b.post_receive({});
    EXPECT_EQ(a.run({Opcode::send_invalidate, {}, {}, {}, {}, key}), Syndrome::none);
    EXPECT_EQ(b.receive_cq->wait().immediate.get(), key);
    EXPECT_EQ(a.run(write), Syndrome::remote_access);
    EXPECT_TRUE(host(1).firmware.hw2sw_mpt(region.key));
}

TEST_F(Keys, FastRegistrationTravelsAsAWqeOnPrivilegedQps) {
    Qp& b = host(1).make_qp(Service::rc, [](QpContext& context) { context.privileged = true; });
    Qp& a = connect(host(0).make_qp(), b).a;
    const BusAddress pages = host(1).memory.allocate(8192);
    const BusAddress list = host(1).memory.allocate(16);
    host(1).memory.store(list, std::array{Be64((pages + 4096) | 1), Be64(pages | 1)});
    const std::uint32_t key = allocate(MptEntry::Kind::fast_region);
    const mlx4::FastRegisterSegment segment{
        Be32(mlx4::wqe_access::remote_write), Be32(key), Be64(list), Be64(0), Be64(8192), {}, Be32(12), {}};
    const WorkRequest fast_register{Opcode::fast_register, {}, {}, {}, bytes_of(segment)};
    const WorkRequest write{Opcode::write, {}, {4095, 2, key}, {1, 2}};

    EXPECT_EQ(connected().b.run(fast_register), Syndrome::window_bind);
    EXPECT_EQ(b.run(fast_register), Syndrome::none);
    EXPECT_EQ(a.run(write), Syndrome::none);
    EXPECT_EQ(host(1).memory.get(pages + 8191, 1), Bytes{1});
    EXPECT_EQ(host(1).memory.get(pages, 1), Bytes{2});
    EXPECT_EQ(b.run({Opcode::local_invalidate,
                     {},
                     {},
                     {},
                     bytes_of(mlx4::LocalInvalidateSegment{{}, Be32(key), {}})}),
              Syndrome::none);
    EXPECT_EQ(a.run(write), Syndrome::remote_access);
}

}  // namespace
}  // namespace hcasim::model::test
