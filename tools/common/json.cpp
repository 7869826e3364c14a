#include "tools/common/json.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "tools/common/quoting.h"

namespace hcasim {

std::string json_string(std::string_view bytes) {
    std::string well_formed;
    while (!bytes.empty()) {
        const std::size_t length = utf8_length(bytes);
        well_formed += length > 0 ? bytes.substr(0, length) : "\ufffd";
        bytes.remove_prefix(std::max<std::size_t>(length, 1));
    }
    rapidjson::StringBuffer buffer;
    rapidjson::Writer<rapidjson::StringBuffer>(buffer).String(well_formed.data(), well_formed.size());
    return boost::replace_all_copy(std::string(buffer.GetString()), "<", "\\u003c");
}

}  // namespace hcasim
