#include "provider/wqe_writer.h"

#include <algorithm>
#include <cstring>

#include "provider/direct_verbs.h"
#include "provider/ordering.h"
#include "provider/protection_domain.h"

namespace hcasim::provider {
namespace {

using mlx4::Be32;
using mlx4::Be64;
using mlx4::ControlSegment;
using mlx4::Opcode;

Opcode wqe_opcode_of(ibv_wr_opcode opcode) {
    switch (opcode) {
        case IBV_WR_RDMA_WRITE:
            return Opcode::write;
        case IBV_WR_RDMA_WRITE_WITH_IMM:
            return Opcode::write_immediate;
        case IBV_WR_SEND:
            return Opcode::send;
        case IBV_WR_SEND_WITH_IMM:
            return Opcode::send_immediate;
        case IBV_WR_RDMA_READ:
            return Opcode::read;
        case IBV_WR_ATOMIC_CMP_AND_SWP:
            return Opcode::compare_swap;
        case IBV_WR_ATOMIC_FETCH_AND_ADD:
            return Opcode::fetch_add;
        case IBV_WR_LOCAL_INV:
            return Opcode::local_invalidate;
        case IBV_WR_BIND_MW:
            return Opcode::bind_window;
        case IBV_WR_SEND_WITH_INV:
            return Opcode::send_invalidate;
        case HCASIMDV_WR_FAST_REG:
            return Opcode::fast_register;
        default:
            return Opcode::nop;
    }
}

constexpr std::uint32_t flag_if(bool condition, std::uint32_t flag) {
    return condition ? flag : 0;
}

bool is_inline(const ibv_send_wr& request) {
    return (request.send_flags & IBV_SEND_INLINE) != 0 && request.num_sge > 0;
}

// Appends the segments that follow the control segment.
class SegmentWriter {
public:
    explicit SegmentWriter(std::uint8_t* wqe) : wqe_(wqe) {}

    std::uint32_t units() const { return mlx4::ceil_div(offset_, mlx4::wqe_unit); }

    template <typename Segment>
    void append(const Segment& segment) {
        std::memcpy(wqe_ + offset_, &segment, sizeof segment);
        offset_ += sizeof segment;
    }

    // A byte count may replace a stamp, and so declare its chunk valid. So the segments go last to first,
    // and in each the count goes last.
    void append_gather_list(const ibv_sge* list, int count) {
        auto* segments = reinterpret_cast<mlx4::DataSegment*>(wqe_ + offset_);
        for (int index = count - 1; index >= 0; --index) {
            const ibv_sge& entry = list[index];
            segments[index].lkey.set(entry.lkey);
            segments[index].address.set(entry.addr);
            order_stores_for_device();
            // To the adapter a count of 0 means 2 GiB, so an empty entry becomes empty inline data.
            store_whole(&segments[index].byte_count,
                        Be32(entry.length != 0 ? entry.length : mlx4::inline_flag));
        }
        offset_ += count * sizeof(mlx4::DataSegment);
    }

    // Each chunk gets a piece of its own. Its header may replace a stamp, and so follows its bytes.
    void append_inline(const ibv_sge* list, int count) {
        for (int index = 0; index < count; ++index) {
            const auto* source = reinterpret_cast<const std::uint8_t*>(list[index].addr);
            for (std::uint32_t left = list[index].length; left > 0;) {
                const std::uint32_t position = offset_ + mlx4::inline_header_bytes + piece_bytes_;
                const std::uint32_t room = mlx4::wqe_chunk - position % mlx4::wqe_chunk;
                const std::uint32_t length = std::min(left, room);
                std::memcpy(wqe_ + position, source, length);
                source += length;
                left -= length;
                piece_bytes_ += length;
                if (length == room) {
                    end_piece();
                }
            }
        }
        if (piece_bytes_ != 0) {
            end_piece();
        }
    }

private:
    void end_piece() {
        order_stores_for_device();
        store_whole(wqe_ + offset_, Be32(mlx4::inline_flag | piece_bytes_));
        offset_ += mlx4::inline_header_bytes + piece_bytes_;
        piece_bytes_ = 0;
    }

    std::uint8_t* wqe_;
    std::uint32_t offset_ = sizeof(ControlSegment);
    std::uint32_t piece_bytes_ = 0;
};

mlx4::DatagramSegment datagram_segment(const ibv_send_wr& request) {
    const auto& target = request.wr.ud;
    return {static_cast<const AddressHandle*>(target.ah)->path,
            Be32(target.remote_qpn),
            Be32(target.remote_qkey),
            {},
            {}};
}

mlx4::BindSegment bind_segment(const ibv_send_wr& request) {
    const ibv_mw_bind_info& range = request.bind_mw.bind_info;
    const auto grants = [&](unsigned right) { return (range.mw_access_flags & right) != 0; };
    mlx4::BindSegment segment{};
    segment.access.set(flag_if(grants(IBV_ACCESS_REMOTE_ATOMIC), mlx4::wqe_access::atomic) |
                       flag_if(grants(IBV_ACCESS_REMOTE_WRITE), mlx4::wqe_access::remote_write) |
                       flag_if(grants(IBV_ACCESS_REMOTE_READ), mlx4::wqe_access::remote_read));
    segment.flags.set(flag_if(request.bind_mw.mw->type == IBV_MW_TYPE_2, mlx4::BindSegment::type_2_flag) |
                      flag_if(grants(IBV_ACCESS_ZERO_BASED), mlx4::BindSegment::zero_based_flag));
    segment.new_rkey.set(request.bind_mw.rkey);
    segment.lkey.set(range.mr != nullptr ? range.mr->lkey : 0);  // unbinding needs no region
    segment.address.set(range.addr);
    segment.length.set(range.length);
    return segment;
}

void append_connected_segments(SegmentWriter& writer, const ibv_send_wr& request, Opcode opcode) {
    if (mlx4::is_write(opcode) || opcode == Opcode::read) {
        writer.append(
            mlx4::RemoteAddressSegment{Be64(request.wr.rdma.remote_addr), Be32(request.wr.rdma.rkey), {}});
    } else if (mlx4::is_atomic(opcode)) {
        const auto& atomic = request.wr.atomic;
        writer.append(mlx4::RemoteAddressSegment{Be64(atomic.remote_addr), Be32(atomic.rkey), {}});
        writer.append(opcode == Opcode::compare_swap
                          ? mlx4::AtomicSegment{Be64(atomic.swap), Be64(atomic.compare_add)}
                          : mlx4::AtomicSegment{Be64(atomic.compare_add), {}});
    } else if (opcode == Opcode::local_invalidate) {
        writer.append(mlx4::LocalInvalidateSegment{{}, Be32(request.invalidate_rkey), {}});
    } else if (opcode == Opcode::bind_window) {
        writer.append(bind_segment(request));
    } else if (opcode == Opcode::fast_register) {
        writer.append(fast_register_segment(request));
    }
}

Be32 control_flags(const ibv_send_wr& request, Opcode opcode, ibv_qp_type type, bool signal_all) {
    const bool datagram = type == IBV_QPT_UD;
    const auto asks = [&](unsigned flag) { return (request.send_flags & flag) != 0; };
    const bool changes_key = opcode == Opcode::local_invalidate || opcode == Opcode::bind_window ||
                             opcode == Opcode::fast_register;
    return Be32((type == IBV_QPT_XRC_SEND ? request.qp_type.xrc.remote_srqn << 8 : 0) |
                flag_if(signal_all || asks(IBV_SEND_SIGNALED), ControlSegment::completion_flags) |
                flag_if(asks(IBV_SEND_SOLICITED), ControlSegment::solicited_flag) |
                flag_if(!datagram && changes_key, ControlSegment::strong_order_flag) |
                flag_if(datagram && asks(IBV_SEND_IP_CSUM),
                        ControlSegment::ip_checksum_flag | ControlSegment::tcp_udp_checksum_flag));
}

Be32 immediate_of(const ibv_send_wr& request, Opcode opcode, bool datagram) {
    if (opcode == Opcode::send_immediate || opcode == Opcode::write_immediate) {
        return Be32::from_raw(request.imm_data);
    }
    return Be32(!datagram && opcode == Opcode::send_invalidate ? request.invalidate_rkey : 0);
}

// The rest of the word may hold the QPN from an earlier BlueFlame post, and stays as it is.
void set_fence_and_size(ControlSegment& control, std::uint32_t value) {
    control.qpn_size.set((control.qpn_size.get() & ~0xffU) | value);
}

}  // namespace

std::uint64_t inline_bytes_of(const ibv_send_wr& request) {
    std::uint64_t bytes = 0;
    for (int index = 0; is_inline(request) && index < request.num_sge; ++index) {
        bytes += request.sg_list[index].length;
    }
    return bytes;
}

WrittenWqe write_send_wqe(std::uint8_t* wqe, const ibv_send_wr& request, ibv_qp_type type, bool signal_all,
                          bool owner) {
    const Opcode opcode = wqe_opcode_of(request.opcode);
    const bool datagram = type == IBV_QPT_UD;
    auto& control = *reinterpret_cast<ControlSegment*>(wqe);
    control.flags = control_flags(request, opcode, type, signal_all);
    control.immediate = immediate_of(request, opcode, datagram);

    SegmentWriter writer(wqe);
    if (datagram) {
        writer.append(datagram_segment(request));
    } else {
        append_connected_segments(writer, request, opcode);
    }

    bool self_contained = false;
    if (is_inline(request)) {
        writer.append_inline(request.sg_list, request.num_sge);
        self_contained = inline_bytes_of(request) > 0;
    } else {
        writer.append_gather_list(request.sg_list, request.num_sge);
        self_contained =
            !datagram && (opcode == Opcode::read || (mlx4::is_write(opcode) && request.num_sge == 0));
    }
    set_fence_and_size(
        control,
        flag_if((request.send_flags & IBV_SEND_FENCE) != 0, ControlSegment::fence_flag) | writer.units());

    // The adapter may run the WQE as soon as it owns it, doorbell or not.
    order_stores_for_device();
    store_whole(&control.owner_opcode,
                Be32(flag_if(owner, ControlSegment::owner_flag) | static_cast<std::uint32_t>(opcode)));
    return {writer.units() * mlx4::wqe_unit, self_contained};
}

void stamp_send_wqe(std::uint8_t* wqe) {
    const std::uint32_t bytes = reinterpret_cast<const ControlSegment*>(wqe)->bytes();
    for (std::uint32_t offset = mlx4::wqe_chunk; offset < bytes; offset += mlx4::wqe_chunk) {
        store_whole(wqe + offset, mlx4::wqe_stamp);
    }
}

void initialise_send_wqe(std::uint8_t* wqe, std::uint32_t stride) {
    auto& control = *reinterpret_cast<ControlSegment*>(wqe);
    control.owner_opcode.set(ControlSegment::owner_flag);
    set_fence_and_size(control, stride / mlx4::wqe_unit);
    stamp_send_wqe(wqe);
}

void write_scatter_list(std::uint8_t* segments, const ibv_recv_wr& request, std::uint32_t max_sge) {
    auto* next = reinterpret_cast<mlx4::DataSegment*>(segments);
    for (int index = 0; index < request.num_sge; ++index) {
        const ibv_sge& entry = request.sg_list[index];
        *next++ = {Be32(entry.length), Be32(entry.lkey), Be64(entry.addr)};
    }
    if (static_cast<std::uint32_t>(request.num_sge) < max_sge) {
        *next = {{}, Be32(mlx4::invalid_lkey), {}};
    }
}

}  // namespace hcasim::provider
