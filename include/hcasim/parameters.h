// Every parameter of a simulation. Each is declared once, in parameters/*.def, as
//
//     HCASIM_PARAMETER(kind, name, "default", "range", origin, "meaning")
//
// and the structs, the parser, `hcasim profile` and the docs all derive from that line. A range is
// "low..high", or "a|b|c" for a Choice, or empty. The origin is specification, fitted or assumed.
#pragma once

#include <cstdint>
#include <string>

#include "hcasim/time.h"

namespace hcasim::config {

namespace kind {
using Duration = Time;       // "250ns"
using Cycles = double;       // "12cycles", of the adapter's clock
using Bytes = std::int64_t;  // "256B", "4KiB"
using Count = std::int64_t;  // "8"
using Ratio = double;        // "0.95"
using Frequency = double;    // "427MHz", held in Hz
using Bandwidth = double;    // "12GB/s" or "40Gb/s", held in bytes a second
using Flag = bool;           // "true"
using Choice = std::string;  // one word of the range
using Text = std::string;
}  // namespace kind

#define HCASIM_PARAMETER(type, name, fallback, range, origin, meaning) kind::type name{};

struct HostParameters {
#include "hcasim/parameters/host.def"
};

struct OsParameters {
#include "hcasim/parameters/os.def"
};

struct DriverParameters {
#include "hcasim/parameters/driver.def"
};

struct PcieParameters {
#include "hcasim/parameters/pcie.def"
};

struct HcaParameters {
#include "hcasim/parameters/hca.def"
};

struct DeviceParameters {
#include "hcasim/parameters/device.def"
};

struct LinkParameters {
#include "hcasim/parameters/link.def"
};

#undef HCASIM_PARAMETER

// A key is "group.name", such as "hca.blueflame".
struct Parameters {
    HostParameters host;
    OsParameters os;
    DriverParameters driver;
    PcieParameters pcie;
    HcaParameters hca;
    DeviceParameters device;
    LinkParameters link;
};

// The declared defaults, before any profile.
Parameters defaults();

}  // namespace hcasim::config
