#include "predicate/text_conditions.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <utility>
#include <vector>

namespace lamella {
namespace {

bool IsAscii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

/// `pieces` is the text around the wildcards, so there are at least two: 'ab%cd%' has "ab", "cd" and "".
Condition PatternOf(ColumnId column, std::vector<std::string> pieces) {
  Pattern pattern{.prefix = pieces.front(), .suffix = pieces.back()};
  pattern.infixes.assign(pieces.begin() + 1, pieces.end() - 1);
  std::erase(pattern.infixes, "");
  return Condition::Test(column, {Kind::kBytes, std::move(pattern)});
}

/// Splits an RE2 expression at its outermost `|`, and each branch into the runs of text that a match must contain.
/// `error \d+ ms|timeout` gives "error " and " ms" for one branch, and "timeout" for the other.
class RegexReader {
 public:
  explicit RegexReader(std::string_view regex) : rest_(regex) {}

  /// Empty if the expression has something that is not understood.
  std::optional<std::vector<std::vector<std::string>>> Branches() {
    // Give up on flags, since `(?i)` makes the text caseless. Give up on `\Q…\E` and `[:alpha:]` too, whose brackets
    // would confuse the skipping of groups and classes.
    for (size_t at = rest_.find("(?"); at != std::string_view::npos; at = rest_.find("(?", at + 1)) {
      if (!rest_.substr(at).starts_with("(?:")) return std::nullopt;
    }
    if (rest_.find("\\Q") != std::string_view::npos || rest_.find("[:") != std::string_view::npos) return std::nullopt;
    while (!rest_.empty()) {
      if (!ReadItem()) return std::nullopt;
    }
    EndRun();
    return std::move(branches_);
  }

 private:
  char Next() {
    const char byte = rest_.empty() ? '\0' : rest_.front();
    rest_.remove_prefix(rest_.empty() ? 0 : 1);
    return byte;
  }
  void EndRun() { branches_.back().emplace_back(); }

  void DropLastCharacter() {
    std::string& run = branches_.back().back();
    while (!run.empty() && (static_cast<unsigned char>(run.back()) & 0xC0) == 0x80) run.pop_back();
    if (!run.empty()) run.pop_back();
  }

  bool ReadItem() {
    const char byte = Next();
    if (byte == '\\') return ReadEscape();
    if (std::string_view("|([?*{+.^$").find(byte) == std::string_view::npos) {
      branches_.back().back() += byte;
      return true;
    }
    // In `ab?`, `ab*` and `ab{0,2}` the b is optional. `ab+` requires it, but another operator may follow and make it
    // optional after all, so it is dropped there too.
    if (byte == '?' || byte == '*' || byte == '{' || byte == '+') DropLastCharacter();
    if (byte == '(') SkipGroup();
    if (byte == '[') SkipClass();
    EndRun();
    if (byte == '|') branches_.push_back({"", ""});
    return byte != '{' || SkipCount();
  }

  bool ReadEscape() {
    const char byte = Next();
    if (IsAscii(byte) && std::ispunct(byte) != 0) {
      branches_.back().back() += byte;
      return true;
    }
    EndRun();
    return std::string_view("dDwWsSbBAznrtf").find(byte) != std::string_view::npos;
  }

  bool SkipCount() {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of("0123456789,")));
    return Next() == '}';
  }

  void SkipClass() {
    if (rest_.starts_with('^')) Next();
    if (rest_.starts_with(']')) Next();
    for (char byte = Next(); byte != ']' && !rest_.empty(); byte = Next()) {
      if (byte == '\\') Next();
    }
  }

  void SkipGroup() {
    for (int depth = 1; depth > 0 && !rest_.empty();) {
      const char byte = Next();
      if (byte == '\\') Next();
      if (byte == '[') SkipClass();
      depth += static_cast<int>(byte == '(') - static_cast<int>(byte == ')');
    }
  }

  std::string_view rest_;
  std::vector<std::vector<std::string>> branches_ = {{"", ""}};
};

}  // namespace

Condition LikeCondition(ColumnId column, std::string_view pattern, std::optional<char> escape) {
  std::vector<std::string> pieces(1);
  bool exact = true;
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == escape) {
      if (++at == pattern.size()) return Condition::Unknown();
      pieces.back() += pattern[at];
    } else if (pattern[at] == '%' || pattern[at] == '_') {
      exact = exact && pattern[at] == '%';
      pieces.emplace_back();
    } else {
      pieces.back() += pattern[at];
    }
  }
  if (pieces.size() == 1) return Condition::Test(column, {Kind::kBytes, StringSet({StringRange::Of(pieces[0])})});
  Condition test = PatternOf(column, std::move(pieces));
  return exact ? test : Condition::And({std::move(test), Condition::Unknown()});
}

Condition HoldsCaseless(ColumnId column, std::span<const std::string> texts, std::string_view unsure) {
  std::vector<Condition> all;
  for (const std::string& text : texts) {
    std::vector<std::string> runs(1);
    for (const char byte : text) {
      const char lower = byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte | 0x20) : byte;
      if (!IsAscii(byte) || unsure.find(lower) != std::string_view::npos) {
        runs.emplace_back();
      } else {
        runs.back() += lower;
      }
    }
    // Longer runs reject more, so they go first.
    std::ranges::sort(runs, std::greater(), &std::string::size);
    for (std::string& run : runs) {
      if (!run.empty()) all.push_back(Condition::Test(column, {Kind::kBytes, CaselessMatch{std::move(run)}}));
    }
  }
  return Condition::And(std::move(all));
}

Condition CaselessLikeCondition(ColumnId column, std::string_view pattern) {
  Condition holds = HoldsCaseless(column, std::array{std::string(pattern)}, "%_");
  const bool is_one_run = pattern.size() > 2 && pattern.starts_with('%') &&
                          pattern.find_first_of("%_", 1) == pattern.size() - 1 && pattern.ends_with('%') &&
                          std::ranges::all_of(pattern, IsAscii);
  return is_one_run ? holds : Condition::And({std::move(holds), Condition::Unknown()});
}

Condition RegexCondition(ColumnId column, std::string_view regex, bool caseless) {
  constexpr std::string_view kCaselessFlag = "(?i)";
  if (regex.starts_with(kCaselessFlag)) return RegexCondition(column, regex.substr(kCaselessFlag.size()), true);
  auto branches = RegexReader(regex).Branches();
  if (!branches) return Condition::Unknown();
  std::vector<Condition> alternatives;
  for (std::vector<std::string>& runs : *branches) {
    if (std::ranges::all_of(runs, &std::string::empty)) return Condition::Unknown();
    // RE2 holds 'ſ' equal to 's'.
    alternatives.push_back(caseless ? HoldsCaseless(column, runs, "s") : PatternOf(column, std::move(runs)));
  }
  return Condition::And({Condition::Or(std::move(alternatives)), Condition::Unknown()});
}

}  // namespace lamella
