// A consumer of probes that writes a file.
#pragma once

#include <memory>
#include <vector>

#include "hcasim/probe.h"
#include "tools/trace/run_description.h"

namespace hcasim::trace {

// A failure to write throws std::system_error once; the output then ignores its calls.
class Output : public ProbeSink {
public:
    virtual void finish(const RunEnd& end) = 0;
};

// Feeds several outputs. When one fails, the others are still finished, so that their files open.
class Outputs : public Output {
public:
    void add(std::unique_ptr<Output> output) { outputs_.push_back(std::move(output)); }

    void record(const Probe& probe) override;
    void finish(const RunEnd& end) override;

private:
    std::vector<std::unique_ptr<Output>> outputs_;
};

}  // namespace hcasim::trace
