// Numbers as people and programs write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lamella::adapter {

enum class DecimalMark : uint8_t {
  kPoint,
  kComma,
  kPlain,  ///< A point, with no groups of thousands and no accountant's sign.
};

/// Its value is `digits` times ten to the `exponent`.
struct SpelledNumber {
  /// Empty if the text is no number.
  static std::optional<SpelledNumber> Of(std::string_view text, DecimalMark mark);

  /// With no exponent. Empty if that takes more than `scale` decimal places, or more digits than any type has.
  std::optional<std::string> Fixed(int64_t scale) const;
  /// As a cast takes it. Empty unless a FLOAT, or a DOUBLE, gives the same digits back.
  std::optional<std::string> Floating(bool is_double) const;

  bool is_negative = false;
  /// Without zeros at either end.
  std::string digits;
  int64_t exponent = 0;
  /// `nan` or `inf`, in place of the digits.
  std::string word;

  /// How it was written.
  size_t first_group = 0;
  size_t groups = 1;
  char group_mark = 0;
  bool has_fraction = false;
  bool has_exponent = false;
  /// It has a plus sign or a leading zero, which a number would lose.
  bool is_like_id = false;
};

/// How many decimal places a short text of only a minus, digits and a point has. Empty for any other text.
std::optional<size_t> PlacesOfPlainNumber(std::string_view text);

}  // namespace lamella::adapter
