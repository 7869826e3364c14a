#include "tools/common/quoting.h"

#include <gtest/gtest.h>

#include <random>

#include "test/support/process.h"

namespace hcasim {
namespace {

Words awkward_words() {
    constexpr std::string_view pieces[] = {"'", "\"", "\\", "$", "`", " ",    "\t",       "\n",   "*",   "~",
                                           "=", "a",  "1",  "x", "!", "\x1b", "\xc3\xa9", "\xff", "\x7f"};
    std::mt19937 random(12);
    Words words(300);
    for (std::string& word : words) {
        for (auto left = random() % 6; left > 0; --left) {
            word += pieces[random() % std::size(pieces)];
        }
    }
    return words;
}

TEST(Quoting, AShellFindsTheSameWordsAgain) {
    const Words words = awkward_words();
    std::string expected;
    for (const std::string& word : words) {
        expected += "[" + word + "]";
    }
    const std::string for_people = shell_line(words);
    EXPECT_EQ(printable(for_people), for_people);
    EXPECT_EQ(test::run_program({"bash", "-c", "printf '[%s]' " + for_people}).out, expected);
    EXPECT_EQ(test::run_program({"sh", "-c", "printf '[%s]' " + shell_line(words, Unprintable::kept)}).out,
              expected);
    EXPECT_EQ(shell_line({"hcasim", "--fault", "drop=1%", "a b"}), "hcasim --fault drop=1% 'a b'");
}

TEST(Quoting, MarkupAndWhatXmlForbidsBecomeText) {
    EXPECT_EQ(xml_text("<a b='\xc3\xa9'>&\"\x01\xef\xbf\xbf\xc2"),
              "&#60;a b=&#39;\xc3\xa9&#39;&#62;&#38;&#34;\\x01\\xef\\xbf\\xbf\\xc2");
}

}  // namespace
}  // namespace hcasim
