#include "hcasim/profile.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "test/model/config/refusal.h"
#include "test/support/temporary_directory.h"

namespace hcasim::config {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class ProfileFile : public testing::Test {
protected:
    Profile load(const std::string& text) const { return load_profile(directory_.write("p.toml", text)); }
    std::string refusal_of(const std::string& text) const {
        return refusal([&] { load(text); });
    }

    test::TemporaryDirectory directory_;
};

Setting setting_of(const Profile& profile, const std::string& key) {
    return profile.settings().at(static_cast<std::size_t>(&find_declaration(key) - declarations().data()));
}

TEST_F(ProfileFile, WhatIsPrintedLoadsToTheSame) {
    ASSERT_THAT(builtin_profile_names(), testing::Contains(default_profile));
    for (const std::string& name : builtin_profile_names()) {
        Profile profile = load_profile(name);
        profile.set("host.call_gap=2 \u00b5s");
        profile.describe("a \"quote\", a \\ and a\nnew line");
        const Profile loaded = load(to_toml(profile));
        EXPECT_EQ(to_toml(loaded), to_toml(profile));
        EXPECT_EQ(loaded.description(), profile.description());
        EXPECT_EQ(loaded.parameters().host.call_gap, std::chrono::microseconds(2));
    }
}

TEST_F(ProfileFile, TakesNativeValuesAndEveryWayToWriteAKey) {
    const Parameters parameters =
        load("hca.blueflame = false\n\"os.wakeup\" = '3us'\n[host]\ncores = 4\ncpu_time_scale = 0.1\n")
            .parameters();
    EXPECT_FALSE(parameters.hca.blueflame);
    EXPECT_EQ(parameters.os.wakeup, std::chrono::microseconds(3));
    EXPECT_EQ(parameters.host.cores, 4);
    EXPECT_EQ(parameters.host.cpu_time_scale, 0.1);
}

TEST_F(ProfileFile, ABomAndCrlfChangeNothing) {
    EXPECT_EQ(to_toml(load("\xef\xbb\xbf[host]\r\ncores = 4 # few\r\n")),
              to_toml(load("[host]\ncores = 4\n")));
}

TEST_F(ProfileFile, ExtendsAFileBesideItself) {
    directory_.write("lab/base.toml", "extends = 'cx3-qdr'\n[host]\ncores = 2\nadapters = 3\n");
    directory_.write("lab/middle.toml", "extends = 'base.toml'\n[host]\ncores = 6\n");
    const Parameters parameters = load("extends = 'lab/middle.toml'").parameters();
    EXPECT_EQ(parameters.host.cores, 6);
    EXPECT_EQ(parameters.host.adapters, 3);
}

TEST_F(ProfileFile, AValueIsAssumedUnlessItSaysOtherwise) {
    const Profile profile = load(
        "[hca]\nclock = '1GHz'\n[host]\ncores = { value = 8, origin = 'fitted', source = 'our rack' }\n");
    EXPECT_EQ(setting_of(profile, "hca.clock").origin, Origin::assumed);
    EXPECT_EQ(setting_of(profile, "hca.blueflame").origin, Origin::specification);
    EXPECT_EQ(setting_of(profile, "host.cores").origin, Origin::fitted);
    EXPECT_EQ(setting_of(profile, "host.cores").source, "our rack");
}

TEST_F(ProfileFile, ARefusalHasFileLineAndCause) {
    const std::vector<std::pair<std::string, std::string>> second_line_and_cause = {
        {"[host]\ncall_gap = 250", "host.call_gap: '250' has no unit"},
        {"[host]\ncall_gap = 250ns", "needs quotes"},
        {"[host]\ncores = 0", "out of the range 1..256"},
        {"[host]\ncoers = 4", "did you mean 'host.cores'"},
        {"[host]\ncores = [4]", "must be a string, a number"},
        {"[host]\ncores = { origin = 'fitted' }", "has no value"},
        {"[host]\ncores = { vaule = 4 }", "did you mean 'value'"},
        {"[host]\ncores = { value = 4, origin = 'fited' }", "did you mean 'fitted'"},
        {"[host]\nextends = 'cx3-qdr'", "before the first [group]"},
        {"\n[hots]\ncores = 4", "did you mean 'host'"},
        {"\nextend = 'cx3-qdr'", "did you mean 'extends'"},
        {"\nextends = 'cx3-qrd'", "did you mean 'cx3-qdr'"},
        {"\nextends = 'absent.toml'", "No such file"},
        {"\nformat = 2\nnovelty = 1", "has format 2"},
    };
    for (const auto& [text, cause] : second_line_and_cause) {
        EXPECT_THAT(refusal_of(text), AllOf(HasSubstr("p.toml:2: "), HasSubstr(cause)));
    }
}

TEST_F(ProfileFile, RefusesACycle) {
    directory_.write("q.toml", "\nextends = './p.toml'");
    EXPECT_THAT(refusal_of("extends = 'q.toml'"), AllOf(HasSubstr("q.toml:2: "), HasSubstr("cycle")));
}

TEST_F(ProfileFile, RefusesWhatIsNoProfile) {
    EXPECT_THAT(refusal([&] { load_profile(directory_.path()); }), HasSubstr("Is a directory"));
    EXPECT_THAT(refusal_of(std::string(1 << 20, '#')), HasSubstr("too large"));
    EXPECT_THAT(refusal_of(""), HasSubstr("p.toml: the profile is empty"));
    const std::string half_a_character("\xff\xfe#\0\x00\xd8#\0", 8);
    EXPECT_THAT(refusal_of(half_a_character), AllOf(HasSubstr("p.toml"), HasSubstr("UTF-16")));
}

TEST_F(ProfileFile, MayBeUtf16OfEitherByteOrder) {
    const std::u16string text = u"\ufeffformat = 1\r\n# \U0001f600\r\nhost.names = 'caf\u00e9'\r\n";
    for (const int first_shift : {0, 8}) {
        std::string bytes;
        for (const char16_t unit : text) {
            bytes += {static_cast<char>(unit >> first_shift), static_cast<char>(unit >> (8 - first_shift))};
        }
        EXPECT_EQ(load(bytes).parameters().host.names, "caf\u00e9");
    }
}

}  // namespace
}  // namespace hcasim::config
