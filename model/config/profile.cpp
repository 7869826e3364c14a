#include "hcasim/profile.h"

#include "hcasim/error.h"
#include "model/config/text.h"

namespace hcasim::config {

Profile::Profile() : parameters_(defaults()) {
    for (const Declaration& declaration : declarations()) {
        settings_.push_back({&declaration, std::string(declaration.fallback), declaration.origin, ""});
    }
}

void Profile::set(const Setting& setting) {
    assign(parameters_, *setting.declaration, setting.value);
    settings_.at(static_cast<std::size_t>(setting.declaration - declarations().data())) = setting;
}

void Profile::set(std::string_view assignment) {
    const std::size_t equals = assignment.find('=');
    const Declaration& declaration = find_declaration(trim(assignment.substr(0, equals)));
    if (equals == std::string_view::npos) {
        throw Error(declaration.key() + " needs a value, as in " + declaration.key() + "=" +
                    std::string(declaration.fallback));
    }
    set({&declaration, std::string(trim(assignment.substr(equals + 1))), Origin::assumed, "--set"});
}

}  // namespace hcasim::config
