#include "encoding/samples.h"

#include <array>
#include <cmath>

namespace lamella {
namespace {

constexpr std::string_view kHex = "0123456789abcdef";

using NumberMaker = std::function<int64_t(Dice&, int64_t)>;
using FloatMaker = std::function<double(Dice&, int64_t)>;
using TextMaker = std::function<std::string(Dice&, int64_t)>;

Sample Integers(const char* name, const char* encoding, const NumberMaker& make, Codec codec = {}) {
  return {name, encoding, Kind::kInteger, make, codec};
}

Sample Floats(const char* name, const char* encoding, const FloatMaker& make) {
  return {name, encoding, Kind::kFloat, [=](Dice& dice, int64_t row) { return FloatOrdinal(make(dice, row)); }};
}

Sample Texts(const char* name, const char* encoding, const TextMaker& make, Codec codec = {}) {
  return {name, encoding, Kind::kBytes, make, codec};
}

double OddFloat(Dice& dice) {
  const std::array<double, 8> odd = {-0.0,   0.0,  INFINITY, -INFINITY, NAN, std::bit_cast<double>(~uint64_t{0}),
                                     5e-324, 1e300};
  return odd[dice.Below(odd.size())];
}

double Cents(Dice& dice) { return static_cast<double>(dice.Below(50000) - 9000) / 100; }

/// The row of a granule that is not NULL, if there is one.
size_t RandomValueRow(const Column& granule, Dice& dice) {
  size_t row = dice.Below(granule.size());
  for (size_t tries = 0; tries < granule.size() && granule.IsNull(row); ++tries) row = (row + 1) % granule.size();
  return row;
}

Matcher RandomNumberMatcher(const Column& granule, Dice& dice) {
  const Kind kind = granule.kind();
  const auto near = [&] {
    const uint64_t miss = dice.OneIn(3) ? dice.Below(3) - 1 : 0;
    return static_cast<int64_t>(granule.Number(RandomValueRow(granule, dice)) + miss);
  };
  const auto range = [&](int64_t one, int64_t other) {
    return NumberRange{Canonical(kind, std::min(one, other)), LastEqual(kind, std::max(one, other))};
  };
  switch (dice.Below(7)) {
    case 0:
      return NumberSet({range(near(), dice.OneIn(2) ? kMinNumber : kMaxNumber)});
    case 1:
      return NumberSet({range(near(), near())});
    case 2:
      return NumberSet({range(near(), near()), range(near(), near()), range(near(), near())});
    case 3:
      return NumberSet::OfValues(kind, std::vector{near()});
    default:
      std::vector<int64_t> values(2 + dice.Below(dice.OneIn(2) ? 4 : 60));
      for (int64_t& value : values) value = near();
      return NumberSet::OfValues(kind, values);
  }
}

Matcher RandomTextMatcher(const Column& granule, Dice& dice) {
  const auto near = [&] {
    std::string text(granule.String(RandomValueRow(granule, dice)));
    if (!text.empty() && dice.OneIn(4)) text[dice.Below(text.size())] ^= 1;
    return text;
  };
  const std::string text = near();
  const size_t length = std::min<size_t>(text.size(), 1 + dice.Below(dice.OneIn(4) ? 90 : 12));
  const std::string prefix = text.substr(0, length);
  const std::string suffix = text.substr(text.size() - length);
  std::string infix = text.substr(dice.Below(text.size() - length + 1), length);
  if (infix.empty()) infix = "x";
  switch (dice.Below(12)) {
    case 0:
      return StringSet({StringRange::Of(text)});
    case 1:
      return StringSet(
          {StringRange::Of(text), StringRange::Of(near()), StringRange::Of(near()), StringRange::Of(prefix)});
    case 2:
      return StringSet({{prefix, PrefixEnd(prefix)}});
    case 3:
      return StringSet({{text, near()}});
    case 4:
      return Pattern{.prefix = prefix};
    case 5:
      return Pattern{.suffix = suffix};
    case 6:
      return Pattern{prefix.substr(0, 2), {infix, "e"}, suffix.substr(length / 2)};
    case 7: {
      // The end of one row and the start of the next are adjacent in a block, but are no match.
      const size_t row = dice.Below(granule.size());
      const std::string before(granule.String(row));
      const std::string after(granule.String((row + 1) % granule.size()).substr(0, 2));
      if (before.size() < 2) return Pattern{};
      return Pattern{.infixes = {before.substr(before.size() - 2) + after}};
    }
    case 8:
      for (char& character : infix) character = static_cast<char>(std::tolower(character & 0x7F));
      return CaselessMatch{infix};
    case 9:
      return TokenMatch{dice.OneIn(2) ? "retry" : std::to_string(dice.Below(300))};
    default:
      return Pattern{.infixes = {infix}};
  }
}

Sample AsSubcolumn(Sample sample) {
  sample.is_subcolumn = true;
  return sample;
}

Sample ListsOf(const char* name, Kind item_kind, const TextMaker& item) {
  Sample sample = Texts(name, "lists", [=](Dice& dice, int64_t row) {
    std::string list;
    for (int64_t left = dice.Below(4); left > 0; --left) {
      AppendElement(list, dice.OneIn(20) ? std::nullopt : std::optional(item(dice, row)));
    }
    return list;
  });
  sample.item_kind = item_kind;
  return sample;
}

}  // namespace

std::string Dice::Text(size_t size, std::string_view alphabet) {
  std::string text(size, '\0');
  for (char& character : text) character = alphabet[Below(alphabet.size())];
  return text;
}

std::string Dice::Bytes(size_t size) {
  std::string text(size, '\0');
  for (char& character : text) character = static_cast<char>(Any());
  return text;
}

std::string Dice::LogLine() {
  static const std::array<std::string, 8> kWords = {
      "retry ",
      "Disk FULL on ",
      "retrying=",
      "aaaaaaab",
      "\u212Aey",
      "",
      std::string(3, '\0'),
      "a phrase that is longer than the longest symbol, so that it takes two or more: "};
  std::string line;
  for (int64_t words = Below(5); words > 0; --words)
    line += kWords[Below(kWords.size())] + std::to_string(Below(300)) + " ";
  return line;
}

std::vector<Sample> AllSamples() {
  using Method = Codec::Method;
  const NumberMaker small = [](Dice& dice, int64_t) { return dice.Below(1000) - 300; };
  const TextMaker line = [](Dice& dice, int64_t) { return dice.LogLine(); };
  return {
      Integers("OneNumber", "constant", [](Dice&, int64_t) { return kMinNumber; }),
      Integers("SmallNumbers", "bit_packed", small),
      Integers("Flags", "bit_packed", [](Dice& dice, int64_t) { return dice.Below(2); }),
      Integers("Multiples", "bit_packed", [](Dice& dice, int64_t) { return dice.Below(5000) * 6'000'000'000 - 17; }),
      Integers("AnyNumbers", "bit_packed",
               [](Dice& dice, int64_t) {
                 return dice.OneIn(50) ? kMaxNumber + 0 : dice.OneIn(50) ? kMinNumber : dice.Any();
               }),
      Integers("Rising", "delta", [](Dice& dice, int64_t row) { return (row % 700 * 5000 + dice.Below(9)) * 1000; }),
      Integers("Falling", "delta", [](Dice&, int64_t row) { return kMaxNumber - row; }),
      Integers("Wrapping", "delta",
               [](Dice&, int64_t row) { return static_cast<int64_t>(row + uint64_t{kMaxNumber - 300}); }),
      Integers("NumberRuns", "run_length", [](Dice&, int64_t row) { return Dice(row / 70).Any(); }),
      Integers("FewNumbers", "dictionary", [](Dice& dice, int64_t) { return Dice(dice.Below(45)).Any(); }),
      Floats("Cents", "decimal_floats", [](Dice& dice, int64_t) { return Cents(dice); }),
      Floats("CentsWithOddOnes", "decimal_floats",
             [](Dice& dice, int64_t) { return dice.OneIn(20) ? OddFloat(dice) : Cents(dice); }),
      Floats("SingleCents", "decimal_floats", [](Dice& dice, int64_t) { return static_cast<float>(Cents(dice)); }),
      Floats("Singles", "decimal_floats",
             [](Dice& dice, int64_t) {
               return dice.OneIn(30) ? OddFloat(dice) : std::bit_cast<float>(static_cast<uint32_t>(dice.Any()));
             }),
      Floats("AnyFloats", "bit_packed", [](Dice& dice, int64_t) { return std::bit_cast<double>(dice.Any()); }),
      Floats("OddFloats", "dictionary", [](Dice& dice, int64_t) { return OddFloat(dice); }),
      Floats("FloatRuns", "run_length",
             [](Dice&, int64_t row) { return std::floor(static_cast<double>(row) / 90) / 10; }),
      Texts("OneText", "dictionary", [](Dice&, int64_t) { return "same"; }),
      Texts("FewTexts", "dictionary", [](Dice& dice, int64_t) { return dice.Text(dice.Below(3), "ab"); }),
      Texts("ManyTexts", "dictionary", [](Dice& dice, int64_t) { return Dice(dice.Below(200)).LogLine(); }),
      Texts("LongTextRuns", "run_length", [](Dice&, int64_t row) { return Dice(row / 100).LogLine(); }),
      Texts("ShortTextRuns", "run_length", [](Dice&, int64_t row) { return Dice(row / 3).Bytes(9); }),
      Texts("Noise", "plain", [](Dice& dice, int64_t) { return dice.Bytes(dice.OneIn(99) ? 400 : dice.Below(20)); }),
      Texts("FixedNoise", "plain", [](Dice& dice, int64_t) { return dice.Bytes(16); }),
      Texts("HexIds", "nibbles", [](Dice& dice, int64_t) { return dice.Text(32, kHex); }),
      Texts("DashedIds", "nibbles",
            [](Dice& dice, int64_t) { return "id-" + dice.Text(3, kHex) + "-" + dice.Text(4, "0189") + "z"; }),
      Texts("LogLines", "symbols", line),
      Texts("TwoLetters", "symbols", [](Dice& dice, int64_t) { return dice.Text(10 + dice.Below(40), "ab"); }),
      Integers("RawNumbers", "bit_packed", small, {Method::kNone}),
      Integers("Lz4Numbers", "lz4", small, {Method::kLz4}),
      Integers("ZstdNumbers", "zstd", small, {Method::kZstd}),
      Texts("RawLines", "plain", line, {Method::kNone}),
      Texts("Lz4Lines", "lz4", line, {Method::kLz4}),
      Texts("ZstdLines", "zstd", line, {Method::kZstd, 3}),
      AsSubcolumn(Integers("SparseNumbers", "bit_packed", small)),
      AsSubcolumn(Texts("SparseWords", "dictionary", [](Dice& dice, int64_t) { return dice.Text(2, "xyz"); })),
      AsSubcolumn(Texts("SpelledCodes", "spelled_numbers",
                        [](Dice& dice, int64_t) { return std::to_string(dice.Below(600)); })),
      AsSubcolumn(
          Texts("SpelledNumbers", "spelled_numbers", [](Dice& dice, int64_t) { return std::to_string(dice.Any()); })),
      ListsOf("ListsOfNumbers", Kind::kInteger,
              [](Dice& dice, int64_t) { return ElementOfNumber(dice.Below(900) - 9); }),
      ListsOf("ListsOfWords", Kind::kBytes, [](Dice& dice, int64_t) { return dice.Text(2, "xyz"); }),
      ListsOf("ListsOfLines", Kind::kBytes, line),
  };
}

std::vector<Column> MakeGranules(const Sample& sample, const std::vector<size_t>& sizes, int null_percent) {
  Dice dice(sizes[0] + null_percent);
  std::vector<Column> granules;
  int64_t row = 0;
  for (const size_t size : sizes) {
    Column& granule = granules.emplace_back(sample.kind);
    for (size_t i = 0; i < size; ++i) {
      granule.Append(sample.value(dice, row++));
      if (dice.Below(100) < null_percent) granule.SetNull(i);
    }
  }
  return granules;
}

ValueTest RandomTest(const Column& granule, Dice& dice) {
  const auto matcher = [&]() -> Matcher {
    if (!dice.OneIn(12))
      return granule.kind() == Kind::kBytes ? RandomTextMatcher(granule, dice) : RandomNumberMatcher(granule, dice);
    KeyBloom bloom(20);
    for (int key = 0; key < 20; ++key) bloom.Add(granule.Hash(RandomValueRow(granule, dice)));
    return bloom;
  };
  const ValueTest test = dice.OneIn(20) ? ValueTest::IsNull(granule.kind())
                                        : ValueTest(granule.kind(), matcher(), static_cast<Truth>(dice.Below(3)));
  return dice.OneIn(3) ? test.Negate() : test;
}

}  // namespace lamella
