#include "model/config/encoding.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>

#include "hcasim/error.h"

namespace hcasim::config {

std::string to_utf8(std::string_view bytes, const std::string& path) {
    rapidjson::MemoryStream memory(bytes.data(), bytes.size());
    rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(memory);
    if (input.GetType() == rapidjson::kUTF8) {
        // Untouched, so that one stray byte in a log does not cost its reader the rest.
        return std::string(bytes.substr(input.HasBOM() ? 3 : 0));
    }
    rapidjson::StringBuffer text;
    bool is_whole = true;
    while (is_whole && input.Peek() != 0) {
        is_whole =
            rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>::Transcode(input, text);
    }
    if (!is_whole || memory.Tell() < bytes.size()) {
        throw Error(path + ": it starts as UTF-16 or UTF-32 does, but is damaged near byte " +
                    std::to_string(memory.Tell()));
    }
    return {text.GetString(), text.GetSize()};
}

}  // namespace hcasim::config
