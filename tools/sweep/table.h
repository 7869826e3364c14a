// The results of a sweep: its axes, each run's status, and the figures that the runs printed.
#pragma once

#include "tools/sweep/figures.h"
#include "tools/sweep/grid.h"

namespace hcasim::sweep {

struct Table {
    Words columns;
    std::size_t axes = 0;     // the first columns; "status" follows them
    std::vector<Words> rows;  // a cell is empty where a run gave no such figure

    explicit Table(const std::vector<Axis>& varied);
    void add(const Run& run, const std::string& status, const Figures& figures);

    // As RFC 4180 has it, but with plain line feeds.
    std::string csv() const;
};

}  // namespace hcasim::sweep
