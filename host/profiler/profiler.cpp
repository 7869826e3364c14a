#include "host/profiler/profiler.h"

#include <algorithm>
#include <cstring>

#include "host/kernel/process/process.h"

namespace hcasim::host {
namespace {

constexpr std::size_t most_held_stays = 2048;
constexpr std::size_t most_labels = 4096;

constexpr Stage state_stages[] = {stage::computing, stage::verbs, stage::waiting, stage::sleeping,
                                  stage::await_core};
static_assert(std::size(state_stages) == static_cast<std::size_t>(ThreadState::count));

}  // namespace

ProgramOrigin Profiler::note(const Thread& thread, const DriverEvent& event, const std::uint8_t* bytes) {
    using Kind = DriverEvent::Kind;
    const bool is_send = event.kind == Kind::send_posted || event.is_direct_store();
    const bool is_post =
        is_send || event.kind == Kind::receive_posted || event.kind == Kind::shared_receive_posted;
    const bool is_profile = event.kind == Kind::activity || event.kind == Kind::sample;
    if (!is_post && event.kind != Kind::polled && event.kind != Kind::span &&
        !(is_profile && thread.process.uses_adapter)) {
        return {nullptr, thread.core};
    }
    ProfiledThread& profile = profile_of(thread);
    // A thread may name itself late, but a trace declares it only once.
    if (!profile.is_named && (!is_profile || first_send_ != never)) {
        profile.identity.name = thread.watch.read().name;
        profile.is_named = true;
    }
    ProgramOrigin origin{&profile.identity, thread.core};
    if (CallRecord call; (is_post || event.kind == Kind::sample) && event.size == sizeof call) {
        std::memcpy(&call, bytes, sizeof call);
        origin.site = site_of(thread, call);
        origin.wr_id = is_post ? std::optional(call.wr_id) : std::nullopt;
    }
    const auto stay = [&](const Stage& stage, Block block, Time started) {
        const Resource resource{static_cast<std::uint16_t>(thread.process.node), 0, block, profile.unit};
        return Probe{stage, resource, {}, {}, event.started, started, event.ended, 0, {}, origin};
    };
    if (event.kind == Kind::span) {
        origin.label = label_of({reinterpret_cast<const char*>(bytes), event.size});
        probes_.record(stay(stage::span, Block::span, event.started));
    } else if (event.kind == Kind::sample) {
        hold(profile, stay(stage::sample, Block::sample, event.ended));
    } else if (event.kind == Kind::activity && event.value < std::size(state_stages)) {
        hold(profile, stay(state_stages[event.value], Block::thread, event.started));
    } else if (is_send || event.kind == Kind::polled) {
        first_send_ = std::min(first_send_, is_send ? event.started : never);
        latest_traffic_ = std::max(latest_traffic_, event.ended);
        release(profile);
    }
    return origin;
}

void Profiler::finish() {
    for (auto& [key, thread] : threads_) {
        for (const Probe& probe : std::exchange(thread.held, {})) {
            record_within_traffic(probe, latest_traffic_);
        }
    }
}

Profiler::ProfiledThread& Profiler::profile_of(const Thread& thread) {
    const Process& process = thread.process;
    const auto [entry, is_new] = threads_.try_emplace({process.number, process.images, thread.number});
    if (is_new) {
        entry->second.identity = {process.node, static_cast<int>(process.number), thread.number,
                                  thread.watch.read().name};
        entry->second.unit = threads_of_node_[process.node]++;
    }
    return entry->second;
}

const CodeSite* Profiler::site_of(const Thread& thread, const CallRecord& call) {
    return sites_.site_of(call, thread.tid, known_sites_[{thread.process.number, thread.process.images}]);
}

const std::string* Profiler::label_of(std::string_view name) {
    const auto known = labels_.find(name);
    return &*(known != labels_.end()
                  ? known
                  : labels_.emplace(labels_.size() < most_labels ? name : "(others)").first);
}

void Profiler::hold(ProfiledThread& thread, const Probe& probe) {
    thread.held.push_back(probe);
    if (thread.held.size() > most_held_stays) {
        record_within_traffic(thread.held.front(), never);
        thread.held.pop_front();
    }
    release(thread);
}

void Profiler::release(ProfiledThread& thread) {
    for (; !thread.held.empty() && thread.held.front().ended <= latest_traffic_; thread.held.pop_front()) {
        record_within_traffic(thread.held.front(), latest_traffic_);
    }
}

void Profiler::record_within_traffic(Probe probe, Time until) {
    if (probe.ended > first_send_ && probe.started < until) {
        probe.queued = std::max(probe.queued, first_send_);
        probe.started = std::max(probe.started, first_send_);
        probe.ended = std::min(probe.ended, until);
        probes_.record(probe);
    }
}

}  // namespace hcasim::host
