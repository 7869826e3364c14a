#include "model/mlx4/send_wqe.h"

#include "hcasim/mlx4/wqe.h"
#include "model/hca/wqe_parser.h"

namespace hcasim::model {

namespace {

std::uint32_t rights_in_wqe(mlx4::Be32 field) {
    const auto right = [&](std::uint32_t flag, std::uint32_t meaning) {
        return (field.get() & flag) != 0 ? meaning : 0;
    };
    return right(mlx4::wqe_access::atomic, access::remote_atomic) |
           right(mlx4::wqe_access::remote_write, access::remote_write) |
           right(mlx4::wqe_access::remote_read, access::remote_read) |
           right(mlx4::wqe_access::local_write, access::local_write);
}

class Mlx4Parser final : public WqeParser {
public:
    using WqeParser::WqeParser;

private:
    bool parse_own_segments() override {
        switch (request.opcode) {
            case mlx4::Opcode::bind_window:
                return parse_bind();
            case mlx4::Opcode::fast_register:
                return parse_registration();
            case mlx4::Opcode::local_invalidate:
                return parse_invalidation();
            default:
                return service != Service::ud || !mlx4::is_send(request.opcode) || parse_datagram();
        }
    }

    bool parse_bind() {
        mlx4::BindSegment bind{};
        const bool is_whole = take(bind);
        request.key_change = {bind.new_rkey.get(),
                              bind.lkey.get(),
                              rights_in_wqe(bind.access),
                              bind.address.get(),
                              bind.length.get(),
                              (bind.flags.get() & mlx4::BindSegment::type_2_flag) != 0,
                              (bind.flags.get() & mlx4::BindSegment::zero_based_flag) != 0};
        return is_whole;
    }

    bool parse_registration() {
        mlx4::FastRegisterSegment segment{};
        const bool is_whole = take(segment);
        request.key_change = {segment.key.get(), 0, rights_in_wqe(segment.access), segment.iova.get(),
                              segment.length.get()};
        request.key_change.page_list = segment.page_list.get();
        request.key_change.log_page_size = segment.log_page_size.get();
        return is_whole;
    }

    bool parse_invalidation() {
        mlx4::LocalInvalidateSegment segment{};
        const bool is_whole = take(segment);
        request.key_change = {segment.key.get()};
        return is_whole;
    }

    bool parse_datagram() {
        mlx4::DatagramSegment datagram{};
        if (!take(datagram)) {
            return false;
        }
        const mlx4::AddressVector& path = datagram.path;
        request.path = {path.dlid.get(),   path.service_level(), path.has_grh(), path.dgid,
                        path.flow_label(), path.traffic_class(), path.hop_limit, path.gid_index};
        request.path_pd = path.port_pd.get() & mlx4::mask_24_bits;
        request.remote_qpn = datagram.remote_qpn.get() & mlx4::mask_24_bits;
        request.qkey = datagram.qkey.get();
        return true;
    }
};

}  // namespace

void parse_send_wqe(const std::uint8_t* wqe, std::uint32_t size, Service service, SendRequest& request) {
    Mlx4Parser parser(wqe, service, request);
    const auto control = load<mlx4::ControlSegment>(wqe);
    request.opcode = control.opcode();
    request.signalled = control.signalled();
    request.solicited = control.solicited();
    request.fenced = control.fenced();
    request.strongly_ordered = (control.flags.get() & mlx4::ControlSegment::strong_order_flag) != 0;
    request.xrc_srqn = control.flags.get() >> 8;
    request.immediate = control.immediate.get();
    parser.parse(control.bytes(), size);
}

}  // namespace hcasim::model
