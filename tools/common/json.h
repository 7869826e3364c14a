// Writes values with any of RapidJSON's writers.
#pragma once

#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace hcasim {

// Takes any bytes. Those that are not UTF-8 become U+FFFD, and "<" is escaped so that a page may embed the
// result.
std::string json_string(std::string_view bytes);

template <typename Writer, typename Value>
void write_json(Writer& writer, const Value& value) {
    if constexpr (std::is_same_v<Value, bool>) {
        writer.Bool(value);
    } else if constexpr (std::is_integral_v<Value>) {
        writer.Int64(value);
    } else if constexpr (std::is_floating_point_v<Value>) {
        writer.Double(value);
    } else {
        const std::string text = json_string(value);
        writer.RawValue(text.data(), text.size(), rapidjson::kStringType);
    }
}

template <typename Writer, std::size_t size, typename Value>
void write_member(Writer& writer, const char (&key)[size], const Value& value) {
    writer.Key(key, size - 1);
    write_json(writer, value);
}

// An indented document, for people and scripts alike.
class JsonDocument {
public:
    JsonDocument() { writer.SetIndent(' ', 2); }

    std::string text() const { return std::string(buffer_.GetString(), buffer_.GetSize()) + '\n'; }

private:
    rapidjson::StringBuffer buffer_;

public:
    rapidjson::PrettyWriter<rapidjson::StringBuffer> writer{buffer_};
};

}  // namespace hcasim
