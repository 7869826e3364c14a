#include "hcasim/registry.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "test/model/config/refusal.h"

namespace hcasim::config {
namespace {

using testing::HasSubstr;

TEST(Registry, EveryDeclarationIsComplete) {
    for (const Declaration& declaration : declarations()) {
        Parameters parameters;
        EXPECT_EQ(refusal([&] { assign(parameters, declaration, declaration.fallback); }), "accepted");
        EXPECT_FALSE(declaration.meaning.empty()) << declaration.key();
        const bool unbounded = declaration.kind == Kind::Flag || declaration.kind == Kind::Text;
        EXPECT_EQ(declaration.range.empty(), unbounded) << declaration.key();
    }
}

TEST(Registry, SetsTheFieldThatTheKeyNames) {
    Parameters parameters = defaults();
    assign(parameters, find_declaration("hca.clock"), "1GHz");
    assign(parameters, find_declaration("host.clock"), "3GHz");
    EXPECT_EQ(parameters.hca.clock, 1e9);
    EXPECT_EQ(parameters.host.clock, 3e9);
}

TEST(Registry, ARangeIncludesItsEnds) {
    Parameters parameters;
    const Declaration& cores = find_declaration("host.cores");
    assign(parameters, cores, "1");
    assign(parameters, cores, "256");
    EXPECT_EQ(refusal([&] { assign(parameters, cores, "257"); }),
              "host.cores: '257' is out of the range 1..256");
    EXPECT_THAT(refusal([&] { assign(parameters, cores, "0"); }), HasSubstr("out of the range"));
    EXPECT_EQ(parameters.host.cores, 256);
}

TEST(Registry, SuggestsTheNearestKey) {
    EXPECT_EQ(refusal([] { find_declaration("hca.bluflame"); }),
              "unknown key 'hca.bluflame'; did you mean 'hca.blueflame'?");
    for (const char* key : {"call_gap", "hca.call_gap", "HOST.CALL-GAP", "host.call_g"}) {
        EXPECT_THAT(refusal([&] { find_declaration(key); }), HasSubstr("mean 'host.call_gap'"));
    }
}

TEST(Registry, AChoiceIsOneOfItsWords) {
    static std::string chosen;
    const Declaration topology{
        "link",         "shape",         Kind::Choice, "switch",
        "switch|Cable", Origin::assumed, "A shape",    [](Parameters&) { return Field{&chosen}; }};
    Parameters parameters;
    assign(parameters, topology, "cable");
    EXPECT_EQ(chosen, "Cable");
    EXPECT_THAT(refusal([&] { assign(parameters, topology, "swtich"); }), HasSubstr("did you mean 'switch'"));
}

}  // namespace
}  // namespace hcasim::config
