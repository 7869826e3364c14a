#include "model/config/units.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <string>

#include "hcasim/error.h"
#include "model/config/text.h"

namespace hcasim::config {
namespace {

struct Unit {
    std::string_view spellings;  // in lower case, between spaces
    double scale;
};

using UnitScale = std::optional<double>;

constexpr double kibi = 1024;
constexpr double largest_integer = static_cast<double>(never.count());

[[noreturn]] void refuse_value(std::string_view text, const std::string& cause) {
    throw Error(quote(text) + " " + cause);
}

UnitScale look_up(std::string_view word, std::initializer_list<Unit> units) {
    for (const Unit& unit : units) {
        const Names spellings = split(unit.spellings, ' ');
        if (std::find(spellings.begin(), spellings.end(), lowercase(word)) != spellings.end()) {
            return unit.scale;
        }
    }
    return std::nullopt;
}

UnitScale picoseconds_in(std::string_view unit) {
    // Unicode has both a micro sign and a Greek mu.
    return look_up(unit, {{"ps psec psecs picosecond picoseconds", 1},
                          {"ns nsec nsecs nanosecond nanoseconds", 1e3},
                          {"us usec usecs \u00b5s \u00b5sec \u03bcs \u03bcsec microsecond microseconds", 1e6},
                          {"ms msec msecs millisecond milliseconds", 1e9},
                          {"s sec secs second seconds", 1e12},
                          {"min mins minute minutes", 60e12},
                          {"h hour hours", 3600e12}});
}

UnitScale cycles_in(std::string_view unit) {
    return look_up(unit, {{"cyc cycle cycles", 1}});
}

UnitScale bytes_in(std::string_view unit) {
    return look_up(unit, {{"b byte bytes", 1},
                          {"k kb kib kbyte kbytes", kibi},
                          {"m mb mib mbyte mbytes", kibi * kibi},
                          {"g gb gib gbyte gbytes", kibi * kibi * kibi},
                          {"t tb tib tbyte tbytes", kibi * kibi * kibi * kibi}});
}

UnitScale hertz_in(std::string_view unit) {
    return look_up(unit, {{"hz", 1}, {"khz", 1e3}, {"mhz", 1e6}, {"ghz", 1e9}});
}

UnitScale fraction_in(std::string_view unit) {
    return unit.empty() ? 1 : look_up(unit, {{"%", 0.01}});
}

UnitScale multiple_of(std::string_view prefix) {
    if (prefix.empty()) {
        return 1;
    }
    return look_up(prefix, {{"k", 1e3},
                            {"m", 1e6},
                            {"g", 1e9},
                            {"t", 1e12},
                            {"ki", kibi},
                            {"mi", kibi * kibi},
                            {"gi", kibi * kibi * kibi},
                            {"ti", kibi * kibi * kibi * kibi}});
}

UnitScale bytes_a_second_in(std::string_view unit) {
    const std::size_t b = unit.find_first_of("bB");
    if (b == std::string_view::npos) {
        return std::nullopt;
    }
    const UnitScale multiple = multiple_of(unit.substr(0, b));
    const UnitScale bytes = look_up(unit.substr(b), {{"b/s b/sec bps", unit[b] == 'B' ? 1 : 0.125},
                                                     {"bit/s bits/s bit/sec bits/sec", 0.125},
                                                     {"byte/s bytes/s byte/sec bytes/sec", 1}});
    return multiple && bytes ? UnitScale{*multiple * *bytes} : std::nullopt;
}

double parse_quantity(std::string_view text, UnitScale (*scale_of)(std::string_view),
                      const std::string& example) {
    text = trim(text);
    double number = 0;
    const auto [rest, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
    const std::string_view unit = trim(text.substr(static_cast<std::size_t>(rest - text.data())));
    if (failure != std::errc{} || !std::isfinite(number)) {
        refuse_value(text, "is not a number; write it like " + example);
    }
    if (unit.substr(0, 1) == ",") {
        refuse_value(text, "has a comma; write a decimal point, and do not group digits");
    }
    if (const UnitScale scale = scale_of(unit)) {
        return number * *scale;
    }
    if (!unit.empty()) {
        refuse_value(text, "has the unknown unit " + quote(unit) + "; write it like " + example);
    }
    if (number != 0) {
        refuse_value(text, "has no unit; write it like " + example);
    }
    return 0;
}

std::int64_t nearest_integer(std::string_view text, double value) {
    if (std::abs(value) >= largest_integer) {
        refuse_value(text, "is too large");
    }
    return std::llround(value);
}

}  // namespace

Time parse_duration(std::string_view text) {
    return Time{nearest_integer(text, parse_quantity(text, picoseconds_in, "250ns, 1.5us, 10ms or 2s"))};
}

double parse_cycles(std::string_view text) {
    return parse_quantity(text, cycles_in, "12cycles");
}

std::int64_t parse_bytes(std::string_view text) {
    const double bytes = parse_quantity(text, bytes_in, "256B, 4KiB or 2MiB");
    if (bytes != std::floor(bytes)) {
        refuse_value(text, "is not a whole number of bytes");
    }
    return nearest_integer(text, bytes);
}

std::int64_t parse_count(std::string_view text) {
    std::string_view digits = trim(text);
    const bool hexadecimal = lowercase(digits.substr(0, 2)) == "0x";
    digits.remove_prefix(hexadecimal ? 2 : 0);
    std::int64_t count = 0;
    const char* const end = digits.data() + digits.size();
    const auto [rest, failure] = std::from_chars(digits.data(), end, count, hexadecimal ? 16 : 10);
    if (failure == std::errc::result_out_of_range) {
        refuse_value(text, "is too large");
    }
    if (failure != std::errc{} || rest != end) {
        refuse_value(text, "is not a whole number");
    }
    return count;
}

double parse_ratio(std::string_view text) {
    return parse_quantity(text, fraction_in, "0.95 or 95%");
}

double parse_frequency(std::string_view text) {
    return parse_quantity(text, hertz_in, "427MHz or 2.4GHz");
}

double parse_bandwidth(std::string_view text) {
    return parse_quantity(text, bytes_a_second_in, "12GB/s or 40Gb/s");
}

bool parse_flag(std::string_view text) {
    const UnitScale truth = look_up(trim(text), {{"true yes on 1", 1}, {"false no off 0", 0}});
    if (!truth) {
        refuse_value(text,
                     "is neither true nor false; did you mean '" + nearest(text, {"true", "false"}) + "'?");
    }
    return *truth != 0;
}

}  // namespace hcasim::config
