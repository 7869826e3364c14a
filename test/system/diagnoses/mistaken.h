#pragma once

#include "test/system/diagnoses/causes.h"
#include "test/system/programs/common.h"

namespace hcasim::test {

inline Outcome run_mistaken(const std::string& name, const Command& options = {}) {
    return run_hcasim(Command{"pair"} + options + Command{"--", MISTAKEN, name});
}

}  // namespace hcasim::test
