#include "tools/trace/output.h"

#include <exception>
#include <utility>

namespace hcasim::trace {
namespace {

// Returns the first failure.
std::exception_ptr finish_each(const std::vector<std::unique_ptr<Output>>& outputs, const RunEnd& end) {
    std::exception_ptr failure;
    for (const auto& output : outputs) {
        try {
            output->finish(end);
        } catch (const std::exception&) {
            failure = failure ? failure : std::current_exception();
        }
    }
    return failure;
}

}  // namespace

void Outputs::record(const Probe& probe) {
    try {
        for (const auto& output : outputs_) {
            output->record(probe);
        }
    } catch (const std::exception&) {
        finish_each(std::exchange(outputs_, {}), {probe.ended, false});
        throw;
    }
}

void Outputs::finish(const RunEnd& end) {
    if (const std::exception_ptr failure = finish_each(std::exchange(outputs_, {}), end)) {
        std::rethrow_exception(failure);
    }
}

}  // namespace hcasim::trace
