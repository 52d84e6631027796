#include "adapter/loading/number_spelling.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

#include "adapter/loading/text_cursor.h"

namespace lamella::adapter {
namespace {

constexpr size_t kMostFixedDigits = 39;
constexpr size_t kMostExponentDigits = 4;

/// Reads the digits before the decimal mark, with any marks between their groups of three.
bool ReadWholePart(TextCursor& in, DecimalMark mark, SpelledNumber& number) {
  number.digits = in.Digits();
  number.first_group = number.digits.size();
  number.is_like_id |= number.digits.size() > 1 && number.digits[0] == '0';
  if (mark == DecimalMark::kPlain || number.digits.empty() || number.digits.size() > 3 || number.digits[0] == '0')
    return true;
  for (const std::string_view group_mark :
       {mark == DecimalMark::kPoint ? "," : ".", "'", " ", "\u00a0", "\u202f", "\u2019"}) {
    for (; in.Take(group_mark); ++number.groups) {
      const std::string_view group = in.Digits();
      if (group.size() != 3) return false;
      number.digits += group;
      number.group_mark = group_mark[0];
    }
    if (number.groups > 1) break;
  }
  return true;
}

template <class Float>
bool GivesBack(const std::string& text, const std::string& digits) {
  Float value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return false;
  // Programs print a float with the fewest digits that tell it apart, or else rounded to a fixed number of them.
  std::string printed(digits.size() + 32, '\0');
  const auto has_digits = [&](std::to_chars_result result) {
    std::string found(printed.data(), std::find(printed.data(), result.ptr, 'e'));
    std::erase_if(found, [](char letter) { return letter == '.' || letter == '-'; });
    return found == digits;
  };
  char* end = printed.data() + printed.size();
  return has_digits(std::to_chars(printed.data(), end, value, std::chars_format::scientific)) ||
         has_digits(std::to_chars(printed.data(), end, value, std::chars_format::scientific,
                                  static_cast<int>(digits.size()) - 1));
}

}  // namespace

std::optional<SpelledNumber> SpelledNumber::Of(std::string_view text, DecimalMark mark) {
  SpelledNumber number;
  TextCursor in(text);
  const bool is_typed = mark != DecimalMark::kPlain;
  const bool is_bracketed = is_typed && in.Take("(");
  number.is_negative = is_bracketed || in.Take("-") || (is_typed && in.Take("\u2212"));
  number.is_like_id = !number.is_negative && in.Take("+");
  if (const std::string word = in.Word(); !word.empty()) {
    number.word = word.substr(0, 3);
    const bool is_known = word == "nan" || word == "inf" || word == "infinity";
    return is_known && in.done() && !is_bracketed ? std::optional(number) : std::nullopt;
  }
  if (!ReadWholePart(in, mark, number)) return std::nullopt;
  number.has_fraction = in.Take(mark == DecimalMark::kComma ? "," : ".");
  if (number.has_fraction) {
    const std::string_view fraction = in.Digits();
    number.digits += fraction;
    number.exponent = -static_cast<int64_t>(fraction.size());
  }
  if (number.digits.empty()) return std::nullopt;
  number.has_exponent = in.Take("e") || in.Take("E");
  if (number.has_exponent) {
    const bool is_small = in.Take("-");
    if (!is_small) in.Take("+");
    const std::optional<int> power = in.Number(1, kMostExponentDigits);
    if (!power) return std::nullopt;
    number.exponent += is_small ? -*power : *power;
  }
  if (is_typed && !number.is_negative) number.is_negative = in.Take("-");
  if ((is_bracketed && !in.Take(")")) || !in.done()) return std::nullopt;
  const size_t kept = number.digits.find_last_not_of('0') + 1;
  number.exponent = kept == 0 ? 0 : number.exponent + static_cast<int64_t>(number.digits.size() - kept);
  number.digits.resize(kept);
  number.digits.erase(0, number.digits.find_first_not_of('0'));
  return number;
}

std::optional<std::string> SpelledNumber::Fixed(int64_t scale) const {
  if (!word.empty() || -exponent > scale || std::cmp_greater(std::ssize(digits) + exponent, kMostFixedDigits))
    return std::nullopt;
  if (digits.empty()) return "0";
  std::string text = digits + std::string(std::max<int64_t>(exponent, 0), '0');
  if (exponent < 0) {
    text.insert(0, std::max<int64_t>(1 - exponent - std::ssize(text), 0), '0');
    text.insert(text.size() + exponent, ".");
  }
  return (is_negative ? "-" : "") + text;
}

std::optional<std::string> SpelledNumber::Floating(bool is_double) const {
  const std::string sign = is_negative ? "-" : "";
  if (digits.empty()) return sign + (word.empty() ? "0" : word);
  const std::string text = sign + digits + "e" + std::to_string(exponent);
  const bool is_kept = is_double ? GivesBack<double>(text, digits) : GivesBack<float>(text, digits);
  return is_kept ? std::optional(text) : std::nullopt;
}

std::optional<size_t> PlacesOfPlainNumber(std::string_view text) {
  if (text.size() > std::numeric_limits<int64_t>::digits10) return std::nullopt;
  TextCursor in(text);
  in.Take("-");
  const std::string_view whole = in.Digits();
  if (whole.empty() || (whole.size() > 1 && whole[0] == '0')) return std::nullopt;
  if (in.done()) return 0;
  const size_t places = in.Take(".") ? in.Digits().size() : 0;
  return places > 0 && in.done() ? std::optional(places) : std::nullopt;
}

}  // namespace lamella::adapter
