// The file format of profiles, which docs/profiles.md describes. Only this file knows toml++.
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "hcasim/error.h"
#include "hcasim/profile.h"
#include "model/config/profile_source.h"
#include "model/config/text.h"
#include "model/config/toml_depth.h"

namespace hcasim::config {
namespace {

constexpr std::size_t deepest_extension = 32;
constexpr std::size_t longest_toml_complaint = 200;

std::string toml_text(const toml::node& node) {
    std::ostringstream text;
    text << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
    return text.str();
}

std::string toml_string(const std::string& text) {
    return toml_text(toml::value<std::string>(text));
}

// Numbers and flags go through the same parser as strings and --set, so all are judged alike.
std::string scalar_text(const toml::node& node, const std::string& key) {
    if (node.is_string()) {
        return node.ref<std::string>();
    }
    if (node.is_number() || node.is_boolean()) {
        return toml_text(node);
    }
    throw Error(key + " must be a string, a number, true or false");
}

// Takes a bare value, or { value = ..., origin = ..., source = ... }.
Setting read_setting(const std::string& key, const toml::node& node) {
    Setting setting{&find_declaration(key), "", Origin::assumed, ""};
    const toml::table* const fields = node.as_table();
    if (fields == nullptr) {
        setting.value = scalar_text(node, key);
        return setting;
    }
    for (const auto& [name, field] : *fields) {
        if (name == "value") {
            setting.value = scalar_text(field, key);
        } else if (name == "origin") {
            setting.origin = parse_origin(scalar_text(field, "origin"));
        } else if (name == "source") {
            setting.source = scalar_text(field, "source");
        } else {
            throw Error(key + ": " + unknown_name("field", name.str(), {"value", "origin", "source"}));
        }
    }
    if (!fields->contains("value")) {
        throw Error(key + " has no value");
    }
    return setting;
}

bool is_group(std::string_view name) {
    return std::any_of(declarations().begin(), declarations().end(),
                       [&](const Declaration& declaration) { return declaration.group == name; });
}

Names top_level_names(bool of_tables) {
    Names names = of_tables ? Names{} : Names{"format", "extends", "description"};
    for (const Declaration& declaration : declarations()) {
        names.push_back(of_tables ? std::string(declaration.group) : declaration.key());
    }
    return names;
}

// One parsed profile. Its errors start with its name and the line.
class ProfileDocument {
public:
    explicit ProfileDocument(ProfileSource source) : source_(std::move(source)) {
        if (const auto line = find_too_deep_line(source_.text)) {
            throw Error(source_.name + ":" + std::to_string(*line) +
                        ": keys or values are nested more than " + std::to_string(deepest_toml) + " deep");
        }
        try {
            root_ = toml::parse(source_.text);
        } catch (const toml::parse_error& error) {
            throw Error(place(error.source()) + excerpt(error.description(), longest_toml_complaint) +
                        quoting_hint(error.source()));
        }
        // A failed `hcasim profile > FILE` leaves an empty file, which must not pass for the default profile.
        if (root_.empty()) {
            throw Error(source_.name + ": the profile is empty");
        }
        if (const toml::node* const format = root_.get("format")) {
            at(*format, [&] { check_format(scalar_text(*format, "format")); });
        }
    }

    const ProfileSource& source() const { return source_; }

    // The profile that this one extends. `descendants` are those that led here, this one last.
    ProfileSource base(const std::vector<ProfileDocument>& descendants) const {
        const toml::node* const extends = root_.get("extends");
        if (extends == nullptr) {
            return find_profile_source(default_profile, "");
        }
        ProfileSource found;
        at(*extends, [&] {
            found = find_profile_source(scalar_text(*extends, "extends"), source_.name);
            check_ancestry(found, descendants);
        });
        return found;
    }

    void apply_to(Profile& profile) const {
        profile.describe("");
        if (source_.is_file) {
            profile.note_file(source_.name);
        }
        for (const auto& entry : root_) {
            const std::string name(entry.first.str());
            if (is_group(name) && entry.second.is_table()) {
                apply_group(profile, name, *entry.second.as_table());
            } else if (name != "format" && name != "extends") {
                at(entry.second, [&] { apply_top_level(profile, name, entry.second); });
            }
        }
    }

private:
    static void check_format(const std::string& format) {
        if (format != std::to_string(profile_format)) {
            throw Error("the profile has format " + excerpt(format) + ", and this hcasim reads format " +
                        std::to_string(profile_format));
        }
    }

    static void check_ancestry(const ProfileSource& base, const std::vector<ProfileDocument>& descendants) {
        std::string chain;
        bool repeats = false;
        for (const ProfileDocument& descendant : descendants) {
            chain += descendant.source_.name + " -> ";
            repeats = repeats || descendant.source_.identity == base.identity;
        }
        if (repeats) {
            throw Error("the profiles extend each other in a cycle: " + chain + base.name);
        }
        if (descendants.size() >= deepest_extension) {
            throw Error("more than " + std::to_string(deepest_extension) + " profiles extend each other");
        }
    }

    static void apply_top_level(Profile& profile, const std::string& name, const toml::node& node) {
        if (name == "description") {
            profile.describe(scalar_text(node, name));
        } else if (name.find('.') != std::string::npos) {
            profile.set(read_setting(name, node));
        } else {
            throw Error(
                unknown_name(node.is_table() ? "group" : "key", name, top_level_names(node.is_table())));
        }
    }

    void apply_group(Profile& profile, const std::string& group, const toml::table& table) const {
        for (const auto& entry : table) {
            const std::string name(entry.first.str());
            at(entry.second, [&] {
                if (name == "format" || name == "extends" || name == "description") {
                    throw Error(name + " must stand before the first [group]");
                }
                profile.set(read_setting(join({group, name}, "."), entry.second));
            });
        }
    }

    template <typename Step>
    void at(const toml::node& node, const Step& step) const {
        try {
            step();
        } catch (const Error& error) {
            throw Error(place(node.source()) + error.what());
        }
    }

    std::string place(const toml::source_region& region) const {
        return source_.name + ":" + std::to_string(region.begin.line) + ": ";
    }

    // The commonest mistake is `delay = 250ns`, about which TOML's own message says little.
    std::string quoting_hint(const toml::source_region& region) const {
        const Names lines = split(source_.text, '\n');
        if (region.begin.line == 0 || region.begin.line > lines.size()) {
            return "";
        }
        const std::string& line = lines[region.begin.line - 1];
        const bool unquoted = line.find('=') != std::string::npos && line.find('"') == std::string::npos;
        return unquoted ? " (a word, or a value with a unit, needs quotes: \"250ns\")" : "";
    }

    ProfileSource source_;
    toml::table root_;
};

void print_setting(std::ostream& out, const Setting& setting) {
    const Declaration& declaration = *setting.declaration;
    out << "# " << declaration.meaning << " (" << name_of(declaration.kind);
    if (!declaration.range.empty()) {
        out << ", " << declaration.range;
    }
    out << ")\n"
        << declaration.name << " = { value = " << toml_string(setting.value) << ", origin = \""
        << name_of(setting.origin) << '"';
    if (!setting.source.empty()) {
        out << ", source = " << toml_string(setting.source);
    }
    out << " }\n";
}

std::string print_profile(const std::string& description, const std::vector<Setting>& settings) {
    std::ostringstream out;
    out << "format = " << profile_format << "\ndescription = " << toml_string(description) << '\n';
    std::string_view group;
    for (const Setting& setting : settings) {
        if (setting.declaration->group != group) {
            group = setting.declaration->group;
            out << "\n[" << group << "]\n";
        }
        print_setting(out, setting);
    }
    return out.str();
}

}  // namespace

Profile load_profile(std::string_view name_or_path) {
    std::vector<ProfileDocument> chain;
    chain.emplace_back(find_profile_source(name_or_path, ""));
    while (chain.back().source().identity != default_profile) {
        chain.emplace_back(chain.back().base(chain));
    }
    Profile profile;
    std::for_each(chain.rbegin(), chain.rend(), [&](const ProfileDocument& each) { each.apply_to(profile); });
    return profile;
}

std::string to_toml(const Profile& profile) {
    return print_profile(profile.description(), profile.settings());
}

std::string changes_to_toml(const Profile& profile, const Names& keys) {
    const Profile base = load_profile(default_profile);
    std::vector<Setting> changes;
    for (std::size_t index = 0; index < base.settings().size(); ++index) {
        const Setting& setting = profile.settings()[index];
        if (setting.value != base.settings()[index].value ||
            std::count(keys.begin(), keys.end(), setting.declaration->key()) != 0) {
            changes.push_back(setting);
        }
    }
    return print_profile(profile.description(), changes);
}

}  // namespace hcasim::config
