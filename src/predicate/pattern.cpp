#include "predicate/pattern.h"

#include <algorithm>
#include <cstring>

namespace lamella {
namespace {

constexpr std::string_view kDottedI = "\xC4\xB0";
constexpr std::string_view kKelvin = "\xE2\x84\xAA";

size_t FindBytes(std::string_view text, std::string_view needle, size_t from = 0) {
  if (text.size() - from < needle.size() || text.empty()) return std::string_view::npos;
  // memmem first builds a table, which takes longer than searching a short text.
  constexpr size_t kShortText = 512;
  if (text.size() < kShortText) return text.find(needle, from);
  const void* found = memmem(text.data() + from, text.size() - from, needle.data(), needle.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

}  // namespace

bool Pattern::Matches(std::string_view text) const {
  if (text.size() < prefix.size() + suffix.size() || !text.starts_with(prefix) || !text.ends_with(suffix)) return false;
  const std::string_view middle = text.substr(prefix.size(), text.size() - prefix.size() - suffix.size());
  size_t position = 0;
  for (const std::string& infix : infixes) {
    position = FindBytes(middle, infix, position);
    if (position == std::string_view::npos) return false;
    position += infix.size();
  }
  return true;
}

bool TokenMatch::Matches(std::string_view text) const {
  if (token.empty()) return false;
  for (size_t at = FindBytes(text, token); at != std::string_view::npos; at = FindBytes(text, token, at + 1)) {
    const size_t end = at + token.size();
    if ((at == 0 || !IsTokenByte(text[at - 1])) && (end == text.size() || !IsTokenByte(text[end]))) return true;
  }
  return false;
}

bool HasLetterThatLowersIntoAscii(std::string_view text) {
  return text.find(kDottedI) != std::string_view::npos || text.find(kKelvin) != std::string_view::npos;
}

std::string LowerIntoAscii(std::string_view text) {
  std::string lowered;
  while (!text.empty()) {
    size_t width = 1;
    if (text.starts_with(kDottedI)) {
      lowered += 'i';
      width = kDottedI.size();
    } else if (text.starts_with(kKelvin)) {
      lowered += 'k';
      width = kKelvin.size();
    } else {
      lowered += text[0] >= 'A' && text[0] <= 'Z' ? static_cast<char>(text[0] | 0x20) : text[0];
    }
    text.remove_prefix(width);
  }
  return lowered;
}

bool CaselessMatch::Matches(std::string_view text) const {
  const auto is_same = [](char byte, char lower) { return (byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte) == lower; };
  if (!std::ranges::search(text, ascii, is_same).empty() || ascii.empty()) return true;
  return HasLetterThatLowersIntoAscii(text) && LowerIntoAscii(text).find(ascii) != std::string::npos;
}

}  // namespace lamella
