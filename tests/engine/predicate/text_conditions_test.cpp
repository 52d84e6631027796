#include "predicate/text_conditions.h"

#include <gtest/gtest.h>

#include <random>
#include <regex>
#include <string>

namespace lamella {
namespace {

Verdict VerdictOn(const Condition& condition, std::string_view text) {
  return condition.Judge([&](const Condition& leaf) { return Verdict::Of(leaf.test().Passes(text)); });
}

TEST(TextConditions, LikeIsExactWithoutAnUnderscore) {
  EXPECT_EQ(VerdictOn(LikeCondition(0, "a%bc%d"), "a-bc-d"), Verdict::Always());
  EXPECT_EQ(VerdictOn(LikeCondition(0, "ab%ba"), "aba"), Verdict::Never());
  EXPECT_EQ(VerdictOn(LikeCondition(0, "a_c"), "abbc"), Verdict::Maybe());
  EXPECT_EQ(VerdictOn(LikeCondition(0, "a_c"), "abd"), Verdict::Never());
  EXPECT_EQ(VerdictOn(LikeCondition(0, "5!%", '!'), "5%"), Verdict::Always());
  EXPECT_EQ(VerdictOn(LikeCondition(0, "5!%", '!'), "50"), Verdict::Never());
  EXPECT_EQ(LikeCondition(0, "5!", '!').op(), Condition::Op::kUnknown);
}

TEST(TextConditions, CaselessLikeKeepsItsAsciiRuns) {
  EXPECT_EQ(VerdictOn(CaselessLikeCondition(0, "%GRÖSSE_kelvin%"), "grösse \u212Aelvin"), Verdict::Maybe());
  EXPECT_EQ(VerdictOn(CaselessLikeCondition(0, "%GRÖSSE%"), "große"), Verdict::Never());
}

TEST(TextConditions, ARegexRequiresItsLiterals) {
  const Condition condition = RegexCondition(0, R"(^took \d+ ms(ec)?\.$|time[do]+ut)");
  EXPECT_EQ(VerdictOn(condition, "took 5 ms."), Verdict::Maybe());
  EXPECT_EQ(VerdictOn(condition, "timeout"), Verdict::Maybe());
  EXPECT_EQ(VerdictOn(condition, "took 5 s."), Verdict::Never());
  for (const char* unknown : {"a(?i)bc", "abc|.*", R"(\Qa|b\E)", R"(\x41bc)", "[[:alpha:]]"}) {
    EXPECT_EQ(RegexCondition(0, unknown).op(), Condition::Op::kUnknown) << unknown;
  }
  EXPECT_EQ(VerdictOn(RegexCondition(0, "caféé?s"), "cafés"), Verdict::Maybe());
}

TEST(TextConditions, ACaselessRegexRequiresItsLiteralsInAnyCase) {
  const Condition condition = RegexCondition(0, "(?i)disk");
  for (const char* match : {"a DISK", "diſk", "dis\u212a"}) EXPECT_EQ(VerdictOn(condition, match), Verdict::Maybe());
  EXPECT_EQ(VerdictOn(condition, "desk"), Verdict::Never());
}

TEST(TextConditions, NoMatchOfARandomRegexIsRuledOut) {
  std::mt19937 random(1);
  const auto draw = [&](std::initializer_list<const char*> pieces, size_t most) {
    std::string text;
    for (size_t count = 1 + random() % most; count > 0; --count) text += pieces.begin()[random() % pieces.size()];
    return text;
  };
  int ruled_out = 0;
  for (int round = 0; round < 1000; ++round) {
    const std::string regex =
        draw({"a", "b", "ab", "a?", "b*", "a+", "b{0,2}", "(a|b)", "(ab)?", "[a|]", ".", "|", "\\."}, 6);
    const std::regex reference(regex);
    const Condition condition = RegexCondition(0, regex);
    for (int attempt = 0; attempt < 10; ++attempt) {
      const std::string text = draw({"a", "b", ".", "c"}, 7);
      if (VerdictOn(condition, text).can_be_true) continue;
      ++ruled_out;
      EXPECT_FALSE(std::regex_search(text, reference)) << regex << " on " << text;
    }
  }
  EXPECT_GT(ruled_out, 1000);
}

}  // namespace
}  // namespace lamella
