#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

struct WrongField {
    const char* mistake;
    int result;  // an errno, or the status of an event
    const char* explanation;
};

std::ostream& operator<<(std::ostream& stream, const WrongField& field) {
    return stream << field.mistake;
}

constexpr std::initializer_list<WrongField> wrong_fields{
    {"connect_private_data_len", EINVAL,
     "rdma_connect failed with EINVAL: private_data_len is 57, over the limit of 56"},
    {"lookup_private_data_len", EINVAL, "private_data_len is 181, over the limit of 180"},
    {"connect_responder_resources", EINVAL,
     "rdma_connect failed with EINVAL: responder_resources is 17, over the limit of 16"},
    {"connect_initiator_depth", EINVAL, "initiator_depth is 129, over the limit of 128"},
    {"accept_responder_resources", EINVAL, "rdma_accept failed with EINVAL: responder_resources is 17"},
    {"accept_initiator_depth", EINVAL, "initiator_depth is 254, over the limit of 128"},
    {"no_conn_param", EINVAL, "conn_param is NULL"},
    {"connect_flow_control", 0, "flow_control as 0: it is 2, over the limit of 1"},
    {"connect_retry_count", 0, "rdma_connect took retry_count as 7: it is 8, over the limit of 7"},
    {"connect_rnr_retry_count", 0, "rnr_retry_count as 7: it is 255, over the limit of 7"},
    {"connect_srq", 0, "srq as 1: it is 2, over the limit of 1"},
    {"connect_qp_num", 0, "qp_num as 0: it is 16777216, over the limit of 16777215"},
    {"accept_private_data_len", EINVAL,
     "rdma_accept failed with EINVAL: private_data_len is 197, over the limit of 196"},
    {"answer_private_data_len", EINVAL, "private_data_len is 137, over the limit of 136"},
    {"accept_rnr_retry_count", 0, "rdma_accept took rnr_retry_count as 7"},
    {"reject_private_data_len", EINVAL, "private_data_len is 149, over the limit of 148"},

    {"ps", EINVAL, "ps is 0x7"},
    {"pd", EINVAL, "pd is of another context"},
    {"backlog", 0, "backlog from 4096 to its limit of 1024"},
    {"timeout_ms", EINVAL, "timeout_ms is 0"},
    {"level", ENOSYS, "level is 2"},
    {"optname", ENOSYS, "optname is 4, over the limit of 3"},
    {"optlen", EINVAL, "optlen is 4, and must be 1 for RDMA_OPTION_ID_TOS"},
    {"optval", EFAULT, "optval is 0x0"},
    {"late_reuseaddr", EINVAL,
     "is listening; the call needs one without an address for this RDMA_OPTION_ID_REUSEADDR"},
    {"late_afonly", EINVAL, "at most bound for RDMA_OPTION_ID_AFONLY"},
    {"ack_timeout", 0, "32 for RDMA_OPTION_ID_ACK_TIMEOUT, over the limit of 31"},
    {"ack_timeout_of_ud", EINVAL, "qp_type is UD"},
    {"path_flags", EINVAL, "no path in optval has the flags 0x2b"},
    {"event", EINVAL, "event is 1"},
    {"qp_state", EINVAL, "qp_state is 4"},

    {"foreign_address", EADDRNOTAVAIL, "is not that of mlx4_0"},
    {"mapped_address", EADDRNOTAVAIL, "the address ::ffff:"},
    {"addr_family", EINVAL, "rdma_bind_addr failed with EINVAL: addr's sa_family"},
    {"src_addr_family", EINVAL, "src_addr's sa_family"},
    {"dst_addr_family", EINVAL, "dst_addr's sa_family"},
    {"scope", EINVAL, "sin6_scope_id is 0"},
    {"wildcard_taken", EADDRNOTAVAIL, "port 7000 is taken: another id listens at 0.0.0.0:7000"},
    {"address_taken", EADDRINUSE, "port 7000 is taken"},
    {"low_port", EACCES, "the port is 80, and those under 1024 need CAP_NET_BIND_SERVICE"},
    {"two_families", EINVAL, "dst_addr has the family AF_INET, and the source has AF_INET6"},
    {"other_subnet", -ENODEV, "outside the subnet of mlx4_0"},
    {"no_such_node", -ETIMEDOUT, "no node has that address"},
    {"sib_sid", EPROTONOSUPPORT, "sib_sid is 0x1070000"},
    {"sib_pkey", ENODEV, "sib_pkey is 0x8001"},
    {"sib_addr", -EINVAL, "finding a route to fe80::900:0:0:0"},
    {"group_of_rc", EINVAL, "qp_type is RC, and only UD"},
    {"group_gid", -EINVAL, "addr is not a multicast GID"},
    {"no_listener", 8, "at port 7000 (RDMA_CM_EVENT_REJECTED, status 8): nothing listens"},
    {"listener_family", 28, "family is AF_INET6, and the listener takes only AF_INET"},

    {"route_before_address", EINVAL, "the id is listening"},
    {"connect_before_route", EINVAL, "the id has resolved its address but no route"},
    {"listen_twice", EINVAL, "the id is listening"},
    {"disconnect_unconnected", EINVAL, "needs one that has connected or accepted"},
    {"disconnect_unresolved", EINVAL, "the id has no device"},
    {"reject_connected", EINVAL, "the id is connected"},
    {"notify_connected", EISCONN, "already connected"},
    {"accept_abandoned", EINVAL, "the id was rejected"},
};

class CmField : public testing::TestWithParam<WrongField> {};

TEST_P(CmField, IsNamed) {
    const Outcome outcome =
        run_hcasim({"run", "--verbose", "--strict", "--", CONNECTIONS_GUEST, "mistake", GetParam().mistake});
    EXPECT_EQ(figures_of(outcome).at("result"), GetParam().result);
    EXPECT_THAT(outcome.err, HasSubstr(GetParam().explanation));
}

INSTANTIATE_TEST_SUITE_P(Wrong, CmField, testing::ValuesIn(wrong_fields), testing::PrintToStringParamName());

TEST(CmFields, AreNotLookedForInAnotherLibrarysFunctionOfTheSameName) {
    EXPECT_EQ(figures_of(run_hcasim({"run", "--", NAMESAKE_LOADER, NAMESAKE_LIBRARY})).at("result"), 21);
}

}  // namespace
}  // namespace hcasim::test
