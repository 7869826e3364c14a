// How the reasons of verbs reach the user, beyond what refuse() and require() do.
#pragma once

#include <string_view>

#include "hcasim/incident.h"
#include "host/kernel/refusal.h"
#include "host/protocol/objection.h"

namespace hcasim::host {

struct KernelAdapter;

// Refuses if there is an objection.
void enforce(const Objection& objection);

// Reports the reason, and throws a DiagnosedRefusal.
[[noreturn]] void refuse_for(const KernelAdapter& adapter, int error, const Incident& reason);

// The verb has succeeded, but the card cannot do with a value what the program meant.
void report_bad_value(const KernelAdapter& adapter, std::string_view verb, std::string_view reason,
                      const char* cause = "bad-value");
// Does so if the value is over `limit`, which is the mask of its field's bits.
void report_overflow(const KernelAdapter& adapter, std::string_view verb, std::string_view field,
                     std::uint32_t value, std::uint32_t limit);

// Nothing in it can be trusted.
void report_complaint(const KernelAdapter& adapter, const Complaint& complaint);

}  // namespace hcasim::host
