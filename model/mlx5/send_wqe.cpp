#include "model/mlx5/send_wqe.h"

#include "hcasim/mlx5/wqe.h"
#include "model/hca/wqe_parser.h"

namespace hcasim::model {

namespace {

// The parser tells an invalidation from a bind later. An mlx4's own three codes mean nothing here.
card::Opcode opcode_of(std::uint8_t code) {
    constexpr card::Opcode foreign{0xff};
    const card::Opcode same{code};
    if (same == card::Opcode::bind_window || same == card::Opcode::fast_register ||
        same == card::Opcode::local_invalidate) {
        return foreign;
    }
    return code == mlx5::key_change_opcode ? card::Opcode::bind_window : same;
}

class Mlx5Parser final : public WqeParser {
public:
    using WqeParser::WqeParser;

private:
    std::uint32_t length_of(std::uint32_t byte_count) const override {
        return byte_count != 0 ? byte_count : 1U << 31;
    }

    bool parse_own_segments() override {
        if (request.is_local()) {
            return request.opcode == card::Opcode::nop || parse_key_change();
        }
        mlx5::XrcSegment xrc{};
        const bool is_whole = service != Service::xrc_initiator || take(xrc);
        request.xrc_srqn = xrc.srqn.get() & card::mask_24_bits;
        return is_whole && (service != Service::ud || parse_address());
    }

    bool parse_address() {
        mlx5::LocalAddress local{};
        mlx5::GlobalAddress global{};
        if (!take(local) ||
            ((local.remote_qpn.get() & mlx5::LocalAddress::extended_flag) != 0 && !take(global))) {
            return false;
        }
        const std::uint32_t route = global.grh_index_flow.get();
        request.path = {local.dlid.get(),
                        static_cast<std::uint8_t>(local.rate_sl & 0xf),
                        (route & mlx5::GlobalAddress::grh_flag) != 0,
                        global.dgid,
                        route & 0xfffff,
                        global.traffic_class,
                        global.hop_limit,
                        static_cast<std::uint8_t>(route >> 20)};
        request.remote_qpn = local.remote_qpn.get() & card::mask_24_bits;
        request.qkey = local.qkey.get();
        return true;
    }

    bool parse_key_change() {
        using mlx5::KeyContext;
        mlx5::KeyChangeControl control{};
        KeyContext context{};
        if (!take(control) || !take(context)) {
            return false;
        }
        KeyChange& change = request.key_change = {request.immediate};
        change.is_type_2 = (control.mask.get() & mlx5::KeyChangeControl::changes_qpn) != 0;
        if ((context.state & KeyContext::free_flag) != 0) {
            request.opcode = change.is_type_2 ? card::Opcode::local_invalidate : card::Opcode::bind_window;
            return true;
        }
        card::DataSegment bytes{};
        const bool is_whole = take(bytes);
        const auto right = [&](std::uint8_t flag, std::uint32_t meaning) {
            return (context.access & flag) != 0 ? meaning : 0;
        };
        change.key = (change.key & ~0xffU) | (context.qpn_tag.get() & 0xff);
        change.region_key = bytes.lkey.get();
        change.access = right(KeyContext::atomic, access::remote_atomic) |
                        right(KeyContext::remote_write, access::remote_write) |
                        right(KeyContext::remote_read, access::remote_read);
        change.address = bytes.address.get();
        change.length = context.length.get();
        change.is_zero_based = context.address.get() != change.address;
        return is_whole;
    }
};

}  // namespace

void parse_mlx5_wqe(const std::uint8_t* wqe, std::uint32_t size, Service service, SendRequest& request) {
    using mlx5::WqeControl;
    Mlx5Parser parser(wqe, service, request);
    const auto control = load<WqeControl>(wqe);
    request.opcode = opcode_of(control.opcode());
    request.signalled = control.has(WqeControl::completion_flag);
    request.solicited = control.has(WqeControl::solicited_flag);
    request.fenced = control.has(WqeControl::fence);
    request.strongly_ordered = (control.flags.get() & WqeControl::fence_mask) == WqeControl::strong_order;
    request.immediate = control.immediate.get();
    parser.parse(control.bytes(), size);
}

}  // namespace hcasim::model
