// What a ConnectX-3 can do, from its firmware's limits and from published `ibv_devinfo -v` output.
#pragma once

#include <cstdint>

namespace hcasim::mlx4 {

inline constexpr std::uint32_t pci_vendor = 0x15b3;
// No real card has this subsystem vendor, so it marks a device as simulated.
inline constexpr std::uint32_t simulated_subsystem_vendor = 0xffff;
inline constexpr std::uint32_t vendor_oui = 0x02c9;
inline constexpr std::uint32_t driver_abi_version = 4;
// Among a context's dev_caps. No real kernel sets it: it lets our provider offer ibv_wr_*.
inline constexpr std::uint32_t extended_post_send_capability = 1U << 31;

namespace limits {
inline constexpr std::uint32_t max_send_wqe_bytes = 1008;
inline constexpr std::uint32_t max_read_wqe_bytes = 512;
inline constexpr std::uint32_t max_receive_wqe_bytes = 512;
inline constexpr std::uint32_t max_send_stride = 1024;
inline constexpr std::uint32_t max_wqes = 16384;

inline constexpr std::uint32_t max_qp = 393144;
inline constexpr std::uint32_t max_qp_wr = 16351;
inline constexpr std::uint32_t max_sge = 32;
inline constexpr std::uint32_t max_sge_rd = 30;
inline constexpr std::uint32_t max_qp_rd_atom = 16;
inline constexpr std::uint32_t max_qp_init_rd_atom = 128;
inline constexpr std::uint32_t max_cq = 65408;
inline constexpr std::uint32_t max_cqe = 4194303;
inline constexpr std::uint32_t max_mr = 524032;
inline constexpr std::uint32_t max_pd = 32764;
inline constexpr std::uint32_t max_srq = 65472;
inline constexpr std::uint32_t max_srq_wr = 16383;
inline constexpr std::uint32_t max_srq_sge = 31;
inline constexpr std::uint32_t max_mcast_groups = 131072;
inline constexpr std::uint32_t max_mcast_qp_attach = 244;
inline constexpr std::uint32_t max_moderation = 65535;  // both count and period

inline constexpr std::uint32_t max_mtu = 4096;
inline constexpr std::uint32_t max_message_bytes = 0x40000000;
inline constexpr std::uint32_t gid_table_length = 128;
inline constexpr std::uint32_t pkey_table_length = 128;
inline constexpr std::uint32_t msix_vectors = 128;
}  // namespace limits

// A memory key holds the index of its MPT entry above a tag of 8 bits.
constexpr std::uint32_t key_index(std::uint32_t key) {
    return key >> 8;
}

// Means untranslated bus addresses, on QPs that may use it.
inline constexpr std::uint32_t reserved_lkey = 0x500;

}  // namespace hcasim::mlx4
