#include "predicate/key_codec.h"

#include <utility>
#include <vector>

namespace lamella {
namespace {

void WriteKeySet(ByteWriter& out, const NumberSet& set) {
  out.Varint(set.ranges().size());
  uint64_t previous = 0;
  for (const NumberRange range : set.ranges()) {
    for (const int64_t number : {range.low, range.high}) {
      out.Varint(static_cast<uint64_t>(number) - std::exchange(previous, number));
    }
  }
}

void WriteKeySet(ByteWriter& out, const StringSet& set) {
  out.Varint(set.ranges().size());
  for (const StringRange& range : set.ranges()) {
    out.String(range.low);
    out.Varint(range.is_single() ? 1 : 0);
    if (!range.is_single()) WriteScalar(out, range.end);
  }
}

Matcher ReadKeySet(ByteReader& in, Kind kind) {
  if (kind != Kind::kBytes) {
    std::vector<NumberRange> ranges(in.Count());
    uint64_t previous = 0;
    for (NumberRange& range : ranges) {
      for (int64_t* number : {&range.low, &range.high}) *number = static_cast<int64_t>(previous += in.Varint());
    }
    return NumberSet(std::move(ranges));
  }
  std::vector<StringRange> ranges(in.Count());
  for (StringRange& range : ranges) {
    range = StringRange::Of(in.String());
    if (in.Varint() != 0) continue;
    const NullableScalar end = ReadScalar(in);
    range.end = end ? std::optional(std::get<std::string>(*end)) : std::nullopt;
  }
  return StringSet(std::move(ranges));
}

}  // namespace

void WriteKeyCondition(ByteWriter& out, const Condition& condition) {
  std::vector<const ValueTest*> tests;
  condition.ForEachTest([&](const Condition& leaf) { tests.push_back(&leaf.test()); });
  out.Varint(tests.size());
  for (const ValueTest* test : tests) {
    const auto* bloom = test->As<KeyBloom>();
    out.Varint(test->passes_null() ? 1 : 0);
    out.Varint(bloom != nullptr ? 1 : 0);
    if (bloom != nullptr) out.String(bloom->Serialize());
    if (const auto* numbers = test->As<NumberSet>()) WriteKeySet(out, *numbers);
    if (const auto* strings = test->As<StringSet>()) WriteKeySet(out, *strings);
  }
}

Condition ReadKeyCondition(ByteReader& in, ColumnId column, Kind kind) {
  std::vector<Condition> tests;
  for (size_t count = in.Count(); count > 0; --count) {
    const Truth on_null = in.Varint() != 0 ? Truth::kTrue : Truth::kFalse;
    Matcher matcher = in.Varint() != 0 ? KeyBloom::Parse(in.String()) : ReadKeySet(in, kind);
    tests.push_back(Condition::Test(column, {kind, std::move(matcher), on_null}));
  }
  return Condition::And(std::move(tests));
}

}  // namespace lamella
