#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lamella {

/// Tokens are the longest runs of these bytes: ASCII letters and digits, and all that is not ASCII.
constexpr bool IsTokenByte(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return code >= 0x80 || (code >= '0' && code <= '9') || ((code | 0x20) >= 'a' && (code | 0x20) <= 'z');
}

/// Text that starts with `prefix`, then holds each of `infixes` in order, and ends with `suffix`, with no overlap:
/// a LIKE whose only wildcard is `%`.
struct Pattern {
  std::string prefix;
  /// None is empty.
  std::vector<std::string> infixes;
  std::string suffix;

  bool Matches(std::string_view text) const;
};

/// Text in which `token` is a whole token.
struct TokenMatch {
  std::string token;

  bool Matches(std::string_view text) const;
};

/// Whether the text has U+0130, which lowers to `i`, or U+212A, which lowers to `k`. Nothing else outside ASCII lowers
/// into it.
bool HasLetterThatLowersIntoAscii(std::string_view text);
/// Lowers those two and ASCII's capitals, and keeps all else.
std::string LowerIntoAscii(std::string_view text);

/// Text whose lower-case form holds `ascii`, which is lower-case ASCII. ILIKE implies such a match.
struct CaselessMatch {
  std::string ascii;

  bool Matches(std::string_view text) const;
};

}  // namespace lamella
