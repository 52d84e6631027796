#include "plan/runtime_filter.h"

#include <gtest/gtest.h>

#include "predicate/key_codec.h"

namespace lamella {
namespace {

bool LetsBy(const Condition& condition, const NullableScalar& value) {
  return condition.Judge([&](const Condition& leaf) { return Verdict::Of(leaf.test().PassesScalar(value)); })
      .can_be_true;
}

Scalar KeyAt(Kind kind, int64_t i) {
  const int64_t number = i * 7 + (i % 2) * 1'000'000'000'000;
  return kind == Kind::kBytes ? Scalar("key " + std::to_string(number)) : Scalar(number);
}

TEST(RuntimeFilterTest, EveryFormKeepsEveryKeyAlsoOnAnotherMachine) {
  const std::pair<std::string_view, RuntimeFilterSettings> forms[] = {
      {"set", {}}, {"bloom", {.max_exact_keys = 100}}, {"ranges", {.max_bytes = 100}}};
  for (const auto& [form, settings] : forms) {
    for (const Kind kind : {Kind::kInteger, Kind::kBytes}) {
      RuntimeFilter filter({.kind = kind, .null_safe = kind == Kind::kBytes}, settings);
      Column keys(kind);
      keys.Append(std::nullopt);
      for (int64_t i = 0; i < 3000; ++i) keys.Append(KeyAt(kind, i));
      filter.Add(keys);
      EXPECT_EQ(filter.result(), nullptr);
      filter.Complete();
      EXPECT_EQ(filter.result()->form, form);

      std::string bytes;
      ByteWriter out(bytes);
      WriteKeyCondition(out, filter.result()->condition);
      ByteReader in(bytes);
      for (const Condition& condition : {filter.result()->condition, ReadKeyCondition(in, 0, kind)}) {
        for (int64_t i = 0; i < 3000; ++i) ASSERT_TRUE(LetsBy(condition, KeyAt(kind, i)));
        EXPECT_EQ(LetsBy(condition, std::nullopt), kind == Kind::kBytes);
        EXPECT_FALSE(LetsBy(condition, kind == Kind::kBytes ? Scalar("other") : Scalar(int64_t{500'000'000'000})));
      }
    }
  }
}

TEST(RuntimeFilterTest, AMillionScatteredKeysTakeTenBitsEachAndPassOneInAHundredOthers) {
  RuntimeFilter filter({}, {});
  Column keys;
  for (int64_t i = 0; i < 1'000'000; ++i) keys.AppendNumber(2000 * i);
  filter.Add(keys);
  filter.Complete();
  int passed = 0;
  for (int64_t i = 0; i < 100'000; ++i) passed += LetsBy(filter.result()->condition, 20'000 * i + 1) ? 1 : 0;
  RecordProperty("false_positives_in_100000", passed);
  RecordProperty("bytes", static_cast<int>(filter.result()->bytes));
  EXPECT_NEAR(static_cast<double>(filter.result()->bytes), 1.25e6, 1e3);
  EXPECT_NEAR(passed, 1000, 200);
}

TEST(RuntimeFilterTest, AMillionCloseKeysStayExact) {
  RuntimeFilter filter({}, {});
  Column keys;
  for (int64_t i = 0; i < 1'000'000; ++i) keys.AppendNumber(2 * i);
  filter.Add(keys);
  filter.Complete();
  EXPECT_EQ(filter.result()->form, "set");
  for (int64_t i = 0; i < 100'000; ++i) ASSERT_EQ(LetsBy(filter.result()->condition, 19 * i), i % 2 == 0);
}

}  // namespace
}  // namespace lamella
