// What adapters of both families are, and can do. The limits that they share are a ConnectX-3's.
#pragma once

#include <cstdint>

namespace hcasim::card {

inline constexpr std::uint32_t pci_vendor = 0x15b3;
// No real card has this subsystem vendor, so it marks a device as simulated.
inline constexpr std::uint32_t simulated_subsystem_vendor = 0xffff;
inline constexpr std::uint32_t vendor_oui = 0x02c9;

// A UAR is a page of doorbells, which belongs to one context. The first ones are the kernel's.
inline constexpr std::uint32_t uar_page_bytes = 4096;
inline constexpr std::uint32_t uar_count = 1024;
inline constexpr std::uint32_t first_user_uar = 128;

constexpr std::uint64_t uar_offset(std::uint32_t uar) {
    return std::uint64_t{uar} * uar_page_bytes;
}

// A driver uses the two halves of a BlueFlame register in turn.
inline constexpr std::uint32_t blueflame_register_bytes = 512;
inline constexpr std::uint32_t blueflame_half_bytes = blueflame_register_bytes / 2;

namespace limits {
inline constexpr std::uint32_t max_qp = 393144;
inline constexpr std::uint32_t max_sge_rd = 30;
inline constexpr std::uint32_t max_qp_rd_atom = 16;
inline constexpr std::uint32_t max_cq = 65408;
inline constexpr std::uint32_t max_cqe = 4194303;
inline constexpr std::uint32_t max_mr = 524032;
inline constexpr std::uint32_t max_pd = 32764;
inline constexpr std::uint32_t max_srq = 65472;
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

// Those that differ between the families.
struct FamilyLimits {
    std::uint32_t max_qp_wr = 0;
    std::uint32_t max_sge = 0;
    std::uint32_t max_inline_connected = 0;
    std::uint32_t max_inline_datagram = 0;
    std::uint32_t max_srq_wr = 0;
    std::uint32_t max_qp_init_rd_atom = 0;
    bool has_newer_verbs = false;  // ibv_wr_*, thread and parent domains, and any fields in an extended CQ
};

// A memory key holds the index of its table entry above a tag of 8 bits.
constexpr std::uint32_t key_index(std::uint32_t key) {
    return key >> 8;
}

// Means untranslated bus addresses, on QPs that may use it.
inline constexpr std::uint32_t reserved_lkey = 0x500;

}  // namespace hcasim::card
