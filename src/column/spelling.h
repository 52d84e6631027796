// Integers as text, in the one spelling that gives the text back: no plus sign, no leading zero, no "-0".
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace lamella {

constexpr size_t kLongestInteger = 20;

/// Empty unless `text` is what `SpellInteger` writes for some number.
inline std::optional<int64_t> SpelledInteger(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  if (text.size() > 1 && (text.front() == '0' || text.starts_with("-0"))) return std::nullopt;
  return number;
}

/// `out` has room for `kLongestInteger` bytes.
inline std::string_view SpellInteger(int64_t number, char* out) {
  return {out, std::to_chars(out, out + kLongestInteger, number).ptr};
}

}  // namespace lamella
