// Which attributes a QP's change of state needs, and which it allows, as Linux checks them.
#pragma once

#include <cstdint>
#include <optional>

#include "hcasim/firmware.h"

namespace hcasim::host {

// Both are masks of ibv_qp_attr_mask. IBV_QP_STATE is always allowed.
struct TransitionRule {
    std::uint32_t required = 0;
    std::uint32_t optional = 0;
};

// Each end of XRC follows RC's rules, but what concerns only the other end is neither needed nor refused.
std::uint32_t ignored_attributes(model::Service service);

// There is none if the one state does not lead to the other.
std::optional<TransitionRule> transition_rule(model::Service service, model::QpState from, model::QpState to);

bool is_valid_transition(model::Service service, model::QpState from, model::QpState to, std::uint32_t mask);

}  // namespace hcasim::host
