#include "host/diagnoses/stuck_queues.h"

#include <fmt/core.h>
#include <infiniband/verbs.h>

#include <algorithm>
#include <cstddef>

#include "host/diagnoses/waits.h"
#include "host/kernel/cm/channel.h"
#include "host/kernel/uverbs/device_file.h"

namespace hcasim::host {
namespace {

template <typename Object>
std::vector<const Object*> objects_of(const Process& process) {
    std::vector<const Object*> objects;
    for (const auto& [descriptor, file] : process.files) {
        const auto* device = dynamic_cast<const DeviceFile*>(file.get());
        const Context* context = device != nullptr ? device->context() : nullptr;
        for (std::uint32_t handle = 0; context != nullptr && handle < context->objects.size(); ++handle) {
            if (const Object* object = context->objects.find<Object>(handle)) {
                objects.push_back(object);
            }
        }
    }
    return objects;
}

model::CqStatus status_of(const KernelCq& cq) {
    return cq.adapter.firmware.query_cq(cq.cqn.get());
}

std::uint32_t unpolled_entries(const KernelCq& cq) {
    return (status_of(cq).produced - cq.recorded_consumer_index()) & card::mask_24_bits;
}

void find_silent_cqs(const Thread& thread, std::vector<Incident>& found) {
    const std::optional<int> descriptor = awaited_descriptor(thread);
    std::vector<const KernelCq*> awaited;
    for (const KernelCq* cq : objects_of<KernelCq>(thread.process)) {
        const auto channel = cq->completion_events.file();
        if (channel && (!descriptor || channel.get() == thread.process.file(*descriptor))) {
            awaited.push_back(cq);
        }
    }
    const auto is_armed = [](const KernelCq* cq) { return status_of(*cq).armed; };
    const bool is_hopeless = descriptor && std::none_of(awaited.begin(), awaited.end(), is_armed);
    for (const KernelCq* cq : awaited) {
        if (const std::uint32_t entries = unpolled_entries(*cq); entries > 0 || is_hopeless) {
            found.emplace_back(incident::SilentCq{{cq->adapter.lid, cq->cqn.get()},
                                                  entries,
                                                  cq->completion_events.events_read(),
                                                  is_armed(cq),
                                                  status_of(*cq).solicited_only});
        }
    }
}

// After destroying an object, libibverbs waits on a condition variable inside its struct.
void find_owed_events(const Thread& thread, std::vector<Incident>& found) {
    for (const auto& [descriptor, file] : thread.process.files) {
        const auto* events = dynamic_cast<const EventFile*>(file.get());
        if (events == nullptr) {
            continue;
        }
        for (const EventFile::Departure& gone : events->departures()) {
            const bool is_async = events->kind() == EventFile::Kind::asynchronous;
            const std::uint64_t offset = thread.futex->address - gone.user_handle;
            const std::size_t count_offset = offsetof(ibv_cq, comp_events_completed);
            std::uint32_t acknowledged = 0;
            if (offset >= (is_async ? sizeof(ibv_qp) : count_offset) ||
                !thread.process.memory->read(gone.user_handle + count_offset, &acknowledged,
                                             sizeof acknowledged)) {
                continue;
            }
            if (is_async || acknowledged != gone.events_read) {
                found.emplace_back(
                    incident::EventsOwed{thread.process.node, is_async, gone.events_read, acknowledged});
            }
        }
    }
}

// librdmacm does the same for an id.
void find_owed_cm_events(const Thread& thread, std::vector<Incident>& found) {
    for (const auto& [descriptor, file] : thread.process.files) {
        const auto* channel = dynamic_cast<const cm::EventChannel*>(file.get());
        if (channel == nullptr) {
            continue;
        }
        if (auto setback = channel->explain_wait(*thread.process.memory, descriptor, thread.futex->address)) {
            found.emplace_back(std::move(*setback));
        }
    }
}

void find_stuck_sends(const Process& process, std::vector<Incident>& found) {
    for (const KernelQp* qp : objects_of<KernelQp>(process)) {
        const model::QpStatus status = qp->adapter.firmware.query_qp(qp->qpn.get());
        const incident::Queue name{qp->adapter.lid, qp->qpn.get()};
        const auto state = static_cast<std::uint8_t>(status.state);
        if (status.state < model::QpState::rts && qp->sends.posted() > 0) {
            found.emplace_back(incident::StuckSends{name, qp->sends.posted(), state});
        } else if (status.state == model::QpState::rts && status.unfinished_sends > 0 &&
                   status.attributes.timeout == 0 && !status.waits_for_receiver) {
            found.emplace_back(incident::StuckSends{name, status.unfinished_sends, state});
        }
    }
}

}  // namespace

std::vector<BusyQp> busy_qps(const Process& process) {
    constexpr std::uint8_t unlimited = 7;
    std::vector<BusyQp> busy;
    for (const KernelQp* qp : objects_of<KernelQp>(process)) {
        if (const auto status = qp->adapter.firmware.query_qp(qp->qpn.get()); status.unfinished_sends > 0) {
            busy.push_back({{qp->adapter.lid, qp->qpn.get()}, status.attributes.rnr_retry == unlimited});
        }
    }
    return busy;
}

std::string describe_polling(const Process& process, std::uint64_t subject) {
    std::string polled = "repeats a call that finds nothing, or no room";
    std::string other;
    for (const KernelCq* cq : objects_of<KernelCq>(process)) {
        if (cq->completion_events.user_handle() == subject) {
            polled = fmt::format("polls CQ {:#x}, which {}", cq->cqn.get(),
                                 status_of(*cq).overrun ? "has overrun" : "is empty");
            polled +=
                cq->adapter.firmware.query_port().adapter_failed ? ", on an adapter that has failed" : "";
        } else if (const std::uint32_t entries = unpolled_entries(*cq); entries > 0 && other.empty()) {
            other = fmt::format("; CQ {:#x} holds {}", cq->cqn.get(), entries);
        }
    }
    return polled + other;
}

std::vector<Incident> stuck_queues(const Process& process) {
    std::vector<Incident> found;
    for (const auto& thread : process.threads) {
        if (wait_of(*thread) == Wait::descriptor) {
            find_silent_cqs(*thread, found);
        } else if (wait_of(*thread) == Wait::futex) {
            find_owed_events(*thread, found);
            find_owed_cm_events(*thread, found);
        }
    }
    find_stuck_sends(process, found);
    return found;
}

}  // namespace hcasim::host
