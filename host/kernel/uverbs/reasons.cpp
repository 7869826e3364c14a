#include "host/kernel/uverbs/reasons.h"

#include <algorithm>
#include <cstring>

#include "host/kernel/driver/adapter.h"
#include "host/kernel/file.h"

namespace hcasim::host {
namespace {

void report_to_user(const KernelAdapter& adapter, const Incident& incident) {
    if (IncidentSink* sink = adapter.cluster.incidents()) {
        sink->report(incident);
    }
}

template <std::size_t size>
std::string printable_text(const std::array<char, size>& characters) {
    std::string text(characters.data(), strnlen(characters.data(), size));
    const auto is_unprintable = [](char letter) { return letter < ' ' || letter > '~'; };
    std::replace_if(text.begin(), text.end(), is_unprintable, '?');
    return text;
}

}  // namespace

void enforce(const Objection& objection) {
    require(!objection, objection.error, "{}", objection.reason.data());
}

void refuse_for(const KernelAdapter& adapter, int error, const Incident& reason) {
    report_to_user(adapter, reason);
    throw DiagnosedRefusal{error};
}

void report_bad_value(const KernelAdapter& adapter, std::string_view verb, std::string_view reason,
                      const char* cause) {
    report_to_user(adapter,
                   incident::Setback{adapter.lid, cause, fmt::format("{} succeeded, but {}", verb, reason)});
}

void report_overflow(const KernelAdapter& adapter, std::string_view verb, std::string_view field,
                     std::uint32_t value, std::uint32_t limit) {
    if (value > limit) {
        report_bad_value(adapter, verb,
                         fmt::format("{} is {}, over the limit of {}, and is cut to {}", field, value, limit,
                                     value & limit));
    }
}

void report_complaint(const KernelAdapter& adapter, const Complaint& complaint) {
    const std::string verb = printable_text(complaint.verb);
    const Refusal refusal(complaint.objection.error, printable_text(complaint.objection.reason));
    if (refusal.error() == 0) {
        report_bad_value(adapter, verb, refusal.what());
    } else if (strerrorname_np(refusal.error()) != nullptr) {
        report_to_user(adapter,
                       incident::Setback{adapter.lid, "refused", CallResult(verb, refusal).failure()});
    }
}

}  // namespace hcasim::host
