// Everything outside the model that is due at some simulated time, in an order that never depends on the
// host.
#pragma once

#include <boost/intrusive/set.hpp>
#include <cstdint>
#include <functional>
#include <tuple>
#include <vector>

#include "hcasim/time.h"

namespace hcasim::host {

class Appointment {
public:
    // At one moment, requests are served first, so that no thread runs while another's is half done.
    // A thread that has waited for its core goes before the one that has been using it.
    enum class Kind : std::uint8_t { request, alarm, overdue_turn, turn };

    Appointment() = default;
    Appointment(const Appointment&) = delete;
    Appointment& operator=(const Appointment&) = delete;

    // Never, while it is not in the agenda.
    Time due() const { return in_run_.is_linked() ? time_ : never; }
    Kind kind() const { return kind_; }
    void cancel() {
        in_run_.unlink();
        in_node_.unlink();
    }

    friend bool operator<(const Appointment& left, const Appointment& right) {
        return std::tie(left.time_, left.kind_, left.seniority_) <
               std::tie(right.time_, right.kind_, right.seniority_);
    }

private:
    friend class Agenda;
    using Link =
        boost::intrusive::set_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

    Time time_{};
    Kind kind_ = Kind::turn;
    std::uint64_t seniority_ = 0;
    Link in_run_;
    Link in_node_;
};

struct Alarm : Appointment {
    std::function<void()> ring;
};

class Agenda {
    using LinkMember = Appointment::Link Appointment::*;
    template <LinkMember link>
    using Queue = boost::intrusive::set<Appointment,
                                        boost::intrusive::member_hook<Appointment, Appointment::Link, link>,
                                        boost::intrusive::constant_time_size<false>>;

public:
    explicit Agenda(std::size_t nodes) : by_node_(nodes) {}

    // Moves the appointment if it is already there.
    void put(Appointment& appointment, Appointment::Kind kind, int node, Time time) {
        appointment.cancel();
        if (appointment.seniority_ == 0) {
            appointment.seniority_ = ++newest_;
        }
        if (time < never) {
            appointment.time_ = time;
            appointment.kind_ = kind;
            all_.insert(appointment);
            by_node_[node].insert(appointment);
        }
    }

    Appointment& first() { return *all_.begin(); }
    Time first_time() const { return all_.empty() ? never : all_.begin()->time_; }
    Time first_time_on(int node) const {
        return by_node_[node].empty() ? never : by_node_[node].begin()->time_;
    }

    const auto& of_node(int node) const { return by_node_[node]; }
    auto begin() const { return all_.begin(); }
    auto end() const { return all_.end(); }

private:
    Queue<&Appointment::in_run_> all_;
    std::vector<Queue<&Appointment::in_node_>> by_node_;
    std::uint64_t newest_ = 0;
};

}  // namespace hcasim::host
