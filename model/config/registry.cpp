#include "hcasim/registry.h"

#include <array>

#include "hcasim/error.h"
#include "model/config/text.h"
#include "model/config/units.h"

namespace hcasim::config {
namespace {

using Value = std::variant<Time, double, std::int64_t, bool, std::string>;

constexpr std::array<std::string_view, 3> origin_names = {"specification", "fitted", "assumed"};

Value parse_value(Kind kind, std::string_view text) {
    switch (kind) {
        case Kind::Duration:
            return parse_duration(text);
        case Kind::Cycles:
            return parse_cycles(text);
        case Kind::Bytes:
            return parse_bytes(text);
        case Kind::Count:
            return parse_count(text);
        case Kind::Ratio:
            return parse_ratio(text);
        case Kind::Frequency:
            return parse_frequency(text);
        case Kind::Bandwidth:
            return parse_bandwidth(text);
        case Kind::Flag:
            return parse_flag(text);
        case Kind::Choice:
            return lowercase(trim(text));
        case Kind::Text:
            break;
    }
    return std::string(text);
}

Value parse_listed(const Declaration& declaration, std::string_view text) {
    const Value value = parse_value(declaration.kind, text);
    const Names choices = split(declaration.range, '|');
    for (const std::string& choice : choices) {
        if (parse_value(declaration.kind, choice) == value) {
            return declaration.kind == Kind::Choice ? Value{choice} : value;
        }
    }
    throw Error(unknown_name("choice", text, choices) + " The choices are " + join(choices, ", "));
}

Value parse_in_range(const Declaration& declaration, std::string_view text) {
    const std::string_view range = declaration.range;
    if (range.empty()) {
        return parse_value(declaration.kind, text);
    }
    const std::size_t dots = range.find("..");
    if (dots == std::string_view::npos) {
        return parse_listed(declaration, text);
    }
    Value value = parse_value(declaration.kind, text);
    if (value < parse_value(declaration.kind, range.substr(0, dots)) ||
        value > parse_value(declaration.kind, range.substr(dots + 2))) {
        throw Error(quote(text) + " is out of the range " + std::string(range));
    }
    return value;
}

}  // namespace

const Declaration& find_declaration(std::string_view key) {
    Names keys;
    for (const Declaration& declaration : declarations()) {
        if (keys.emplace_back(declaration.key()) == key) {
            return declaration;
        }
    }
    throw Error(unknown_name("key", key, keys));
}

void assign(Parameters& parameters, const Declaration& declaration, std::string_view text) {
    try {
        const Value value = parse_in_range(declaration, text);
        std::visit([&](auto* field) { *field = std::get<std::remove_pointer_t<decltype(field)>>(value); },
                   declaration.field(parameters));
    } catch (const Error& error) {
        throw Error(declaration.key() + ": " + error.what());
    }
}

Parameters defaults() {
    Parameters parameters;
    for (const Declaration& declaration : declarations()) {
        assign(parameters, declaration, declaration.fallback);
    }
    return parameters;
}

std::string_view name_of(Kind kind) {
    constexpr std::array<std::string_view, 10> names = {
        "duration",  "adapter cycles", "size", "count",  "ratio",
        "frequency", "bandwidth",      "flag", "choice", "text"};
    return names.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(Origin origin) {
    return origin_names.at(static_cast<std::size_t>(origin));
}

Origin parse_origin(std::string_view text) {
    for (const Origin origin : {Origin::specification, Origin::fitted, Origin::assumed}) {
        if (name_of(origin) == text) {
            return origin;
        }
    }
    throw Error(unknown_name("origin", text, Names(origin_names.begin(), origin_names.end())));
}

}  // namespace hcasim::config
