// One process of a flow. It takes its orders as lines on stdin, and answers on stdout:
//
//     whether it sends, its index, and the flow      ->  an endpoint for each of its links
//     the endpoint at the far end of each link       ->  "ready"
//     "go"                                           ->  if it sends, requests a microsecond
//
// It keeps up its load until stdin ends, so that no other worker is measured on a quieter adapter.
#pragma once

#include "command_line.h"

namespace scenario {

void serve_as_worker(const Options& options);

}  // namespace scenario
