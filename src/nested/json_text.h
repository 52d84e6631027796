// JSON text taken apart so that every byte can be put back. DuckDB's parser keeps neither spacing nor spelling, and the
// engine does not link it. Only strict JSON is recognised; DuckDB decides what any other text means.
#pragma once

#include <string>
#include <string_view>

namespace lamella::json {

/// Reads JSON text from left to right. A `Skip…` that returns false leaves the position anywhere.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : next_(text.data()), end_(text.data() + text.size()) {}

  const char* position() const { return next_; }
  bool done() const { return next_ == end_; }

  void SkipSpace() {
    while (next_ != end_ && (*next_ == ' ' || *next_ == '\n' || *next_ == '\t' || *next_ == '\r')) ++next_;
  }
  /// Consumes the character if it is next.
  bool Take(char wanted) { return next_ != end_ && *next_ == wanted && ++next_ != nullptr; }
  bool SkipString();
  bool SkipValue(size_t depth = 0);
  /// Whether the latest string had a backslash.
  bool had_escape() const { return had_escape_; }

 private:
  bool SkipEscape();
  bool SkipDigits();
  bool SkipNumber();
  bool SkipWord(std::string_view word);
  bool SkipContainer(char closing, size_t depth);

  const char* next_;
  const char* end_;
  bool had_escape_ = false;
};

/// Appends the text of a string that `Scanner::SkipString` accepts.
void AppendUnquoted(std::string_view quoted, std::string& out);

/// Appends `text` as a JSON string. It escapes what it must, as DuckDB does, or with `ascii` all that is not ASCII too,
/// as Python does.
void AppendQuoted(std::string_view text, bool ascii, std::string& out);

/// Whether `text` is a number with a fraction, spelled as DuckDB writes that number.
bool IsShortestDecimal(std::string_view text);

}  // namespace lamella::json
