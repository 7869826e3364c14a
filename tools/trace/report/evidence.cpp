#include <fmt/core.h>

#include <set>

#include "tools/common/quoting.h"
#include "tools/trace/decode/fields.h"
#include "tools/trace/explain/wording.h"
#include "tools/trace/report/figures.h"

namespace hcasim::trace {
namespace {

std::string hex_words(std::string_view bytes) {
    std::string text;
    for (std::size_t index = 0; index < bytes.size(); ++index) {
        if (index > 0 && index % 4 == 0) {
            text += index % 16 == 0 ? '\n' : ' ';
        }
        text += fmt::format("{:02x}", static_cast<std::uint8_t>(bytes[index]));
    }
    return text;
}

std::string evidence_card(std::string_view layer, const std::string& title, const Decoded& parts) {
    std::string html = fmt::format(R"(<div class="card {}"><h3>{}</h3>)", layer, xml_text(title));
    for (const DecodedPart& part : parts) {
        html += fmt::format("<h4>{} <span>+{}</span></h4><pre>{}</pre><table>", part.title, part.offset,
                            hex_words(part.bytes));
        for (const DecodedField& field : part.fields) {
            html += fmt::format("<tr><th>{}</th><td>{}</td></tr>", field.name, xml_text(field.value));
        }
        html += "</table>\n";
    }
    return html + "</div>\n";
}

}  // namespace

// One card of each kind, as the packets in the middle of a message differ only in their PSN.
std::string evidence_figure(const TracedRequest& request) {
    std::string html = "<div class=\"cards\">\n";
    std::set<std::string> titles;
    const auto add = [&](std::string_view layer, const std::string& title, const Decoded& parts) {
        html += titles.insert(title).second ? evidence_card(layer, title, parts) : "";
    };
    for (const KeptStay& stay : request.stays) {
        if (is_send_wqe(stay.evidence)) {
            add("cpu", "Send WQE", decode_send_wqe(stay.evidence, stay.data, request.transport));
        } else if (stay.evidence == Evidence::Kind::receive_wqe) {
            add("cpu", "Receive WQE", decode_receive_wqe(stay.data));
        } else if (is_cqe(stay.evidence)) {
            add("pcie", stay.of_receive ? "Receiver's CQE" : "Sender's CQE",
                decode_cqe(stay.evidence, stay.data));
        } else if (stay.evidence == Evidence::Kind::packet) {
            add("wire",
                fmt::format("{} packet, {}", packet_title(stay.data, stay.bytes),
                            counted(stay.bytes, "byte")),
                decode_packet(stay.data, stay.bytes));
        }
    }
    return html + "</div>\n";
}

}  // namespace hcasim::trace
