#include "model/mlx4/send_wqe.h"

#include "hcasim/ib/headers.h"
#include "hcasim/mlx4/limits.h"

namespace hcasim::model {

namespace {

using incident::Flaw;

class WqeParser {
public:
    WqeParser(const std::uint8_t* wqe, std::uint32_t size, SendRequest& request)
        : wqe_(wqe), size_(size), request_(request) {}

    Flaw parse(Service service) {
        if (!is_allowed(service)) {
            return {Flaw::Reason::foreign_opcode};
        }
        if (!parse_headers(service)) {
            return truncated();
        }
        if (request_.is_local()) {
            return {};
        }
        const Flaw flaw = parse_data();
        return flaw.reason != Flaw::Reason::none ? flaw : check_length(service);
    }

private:
    Flaw truncated() const { return {Flaw::Reason::truncated_wqe, size_}; }

    Flaw check_length(Service service) {
        namespace limits = mlx4::limits;
        if (service == Service::ud && length_ > ib::max_payload_size) {
            return {Flaw::Reason::long_datagram, length_, ib::max_payload_size};
        }
        if (length_ > limits::max_message_bytes) {
            return {Flaw::Reason::long_message, length_, limits::max_message_bytes};
        }
        if (request_.opcode == mlx4::Opcode::read && size_ > limits::max_read_wqe_bytes) {
            return {Flaw::Reason::many_read_sges, request_.segments.size(), limits::max_sge_rd};
        }
        if (mlx4::is_atomic(request_.opcode) && length_ != sizeof(std::uint64_t)) {
            return {Flaw::Reason::atomic_length, length_, sizeof(std::uint64_t)};
        }
        request_.length = static_cast<std::uint32_t>(length_);
        return {};
    }

    bool is_allowed(Service service) const {
        switch (request_.opcode) {
            case mlx4::Opcode::nop:
            case mlx4::Opcode::send:
            case mlx4::Opcode::send_immediate:
                return true;
            case mlx4::Opcode::write:
            case mlx4::Opcode::write_immediate:
            case mlx4::Opcode::bind_window:
            case mlx4::Opcode::fast_register:
            case mlx4::Opcode::local_invalidate:
                return service != Service::ud;
            case mlx4::Opcode::send_invalidate:
            case mlx4::Opcode::read:
            case mlx4::Opcode::compare_swap:
            case mlx4::Opcode::fetch_add:
                return service == Service::rc || service == Service::xrc_initiator;
            default:
                return false;
        }
    }

    bool parse_headers(Service service) {
        switch (request_.opcode) {
            case mlx4::Opcode::nop:
                return true;
            case mlx4::Opcode::bind_window:
                return keep(sizeof(mlx4::BindSegment));
            case mlx4::Opcode::fast_register:
                return keep(sizeof(mlx4::FastRegisterSegment));
            case mlx4::Opcode::local_invalidate:
                return keep(sizeof(mlx4::LocalInvalidateSegment));
            default:
                break;
        }
        if (mlx4::is_send(request_.opcode)) {
            return service != Service::ud || parse_datagram();
        }
        mlx4::RemoteAddressSegment remote{};
        mlx4::AtomicSegment atomic{};
        if (!take(remote) || (mlx4::is_atomic(request_.opcode) && !take(atomic))) {
            return false;
        }
        request_.remote_address = remote.address.get();
        request_.rkey = remote.rkey.get();
        request_.swap_or_add = atomic.swap_or_add.get();
        request_.compare = atomic.compare.get();
        return true;
    }

    bool parse_datagram() {
        mlx4::DatagramSegment datagram{};
        if (!take(datagram)) {
            return false;
        }
        const mlx4::AddressVector& path = datagram.path;
        request_.path = {path.dlid.get(),   path.service_level(), path.has_grh(), path.dgid,
                         path.flow_label(), path.traffic_class(), path.hop_limit, path.gid_index};
        request_.path_pd = path.port_pd.get() & mlx4::mask_24_bits;
        request_.remote_qpn = datagram.remote_qpn.get() & mlx4::mask_24_bits;
        request_.qkey = datagram.qkey.get();
        return true;
    }

    Flaw parse_data() {
        while (position_ < size_) {
            const auto segment = load<mlx4::DataSegment>(wqe_ + position_);
            const std::uint32_t length = segment.byte_count.get() & ~mlx4::inline_flag;
            length_ += length;
            if (!segment.is_inline()) {
                request_.segments.push_back({segment.address.get(), length, segment.lkey.get(), false});
                position_ += sizeof segment;
                continue;
            }
            // libmlx4 writes an SGE of no length as inline data.
            if (request_.expects_response()) {
                return length > 0 ? Flaw{Flaw::Reason::inline_response, length}
                                  : Flaw{Flaw::Reason::empty_response_sge, request_.segments.size()};
            }
            position_ += mlx4::inline_header_bytes;
            request_.segments.push_back({request_.data.size(), length, 0, true});
            if (!keep(length)) {
                return truncated();
            }
            position_ = mlx4::ceil_div(position_, mlx4::wqe_unit) * mlx4::wqe_unit;
        }
        return {};
    }

    template <typename Layout>
    bool take(Layout& layout) {
        if (size_ - position_ < sizeof layout) {
            return false;
        }
        layout = load<Layout>(wqe_ + position_);
        position_ += sizeof layout;
        return true;
    }

    bool keep(std::uint32_t bytes) {
        if (size_ - position_ < bytes) {
            return false;
        }
        request_.data.insert(request_.data.end(), wqe_ + position_, wqe_ + position_ + bytes);
        position_ += bytes;
        return true;
    }

    const std::uint8_t* wqe_;
    std::uint32_t size_;
    SendRequest& request_;
    std::uint32_t position_ = sizeof(mlx4::ControlSegment);
    std::uint64_t length_ = 0;
};

}  // namespace

void parse_send_wqe(const std::uint8_t* wqe, std::uint32_t size, Service service, SendRequest& request) {
    static_cast<SendFields&>(request) = {};
    request.segments.clear();
    request.data.clear();

    const auto control = load<mlx4::ControlSegment>(wqe);
    request.opcode = control.opcode();
    request.signalled = control.signalled();
    request.solicited = control.solicited();
    request.fenced = control.fenced();
    request.strongly_ordered = (control.flags.get() & mlx4::ControlSegment::strong_order_flag) != 0;
    request.xrc_srqn = control.flags.get() >> 8;
    request.immediate = control.immediate.get();
    request.fail_over(control.bytes() == 0 || control.bytes() > size
                          ? Flaw{Flaw::Reason::truncated_wqe, control.bytes()}
                          : WqeParser(wqe, control.bytes(), request).parse(service));
}

}  // namespace hcasim::model
