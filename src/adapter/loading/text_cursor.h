#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lamella::adapter {

/// Reads a short text from left to right.
class TextCursor {
 public:
  explicit TextCursor(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }

  /// Consumes `text` if it is next.
  bool Take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  /// Consumes all the next characters that are among `letters`.
  std::string_view AnyOf(std::string_view letters) {
    return While([&](char letter) { return letters.find(letter) != std::string_view::npos; });
  }

  std::string_view Digits() {
    return While([](char letter) { return letter >= '0' && letter <= '9'; });
  }

  /// Consumes all the next digits. Empty unless they are so many.
  std::optional<int> Number(size_t fewest, size_t most) {
    const std::string_view digits = Digits();
    return digits.size() >= fewest && digits.size() <= most ? std::optional(ValueOf(digits)) : std::nullopt;
  }

  /// The next ASCII letters, in lower case.
  std::string Word() {
    std::string word(While([](char letter) { return (letter | ' ') >= 'a' && (letter | ' ') <= 'z'; }));
    for (char& letter : word) letter |= ' ';
    return word;
  }

  /// Of at most nine digits.
  static int ValueOf(std::string_view digits) {
    int value = 0;
    for (const char digit : digits) value = 10 * value + (digit - '0');
    return value;
  }

 private:
  template <class Test>
  std::string_view While(const Test& test) {
    size_t count = 0;
    while (count < rest_.size() && test(rest_[count])) ++count;
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace lamella::adapter
