#include "plan/prune_report.h"

#include <array>
#include <charconv>

#include "table/schema.h"

namespace lamella {
namespace {

constexpr size_t kMostListedInExplain = 10;

/// Joins `describe(0)` … `describe(count - 1)`, leaving out all but the first `most`.
template <class Describe>
std::string JoinFirst(size_t count, size_t most, std::string_view separator, const Describe& describe) {
  std::string text;
  for (size_t i = 0; i < std::min(count, most); ++i) text.append(i > 0 ? separator : "").append(describe(i));
  if (count > most) text.append(separator).append("... " + std::to_string(count - most) + " more");
  return text;
}

/// Control characters are escaped, so a line stays one line.
std::string QuoteForExplain(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string quoted = "'";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x20 || byte == 0x7F) {
      quoted.append("\\x").append({kDigits[byte >> 4], kDigits[byte & 15]});
    } else {
      quoted.append(letter == '\'' ? 2 : 1, letter);
    }
  }
  return quoted + "'";
}

std::string NameOfColumn(const TableSchema& schema, ColumnId id) {
  const ColumnSchema* column = schema.FindColumn(id);
  return column != nullptr ? column->name : "#" + std::to_string(id);
}

class TestDescriber {
 public:
  TestDescriber(const Condition& leaf, const TableSchema& schema, const ValuePrinter& print)
      : column_(leaf.column()), test_(leaf.test()), name_(NameOfColumn(schema, column_)), print_(print) {}

  std::string Describe() const {
    const auto* numbers = test_.As<NumberSet>();
    const auto* strings = test_.As<StringSet>();
    if (numbers != nullptr || strings != nullptr) {
      const size_t ranges = numbers != nullptr ? numbers->ranges().size() : strings->ranges().size();
      const bool full = ranges == 1 && (numbers != nullptr ? numbers->ranges()[0] == NumberRange()
                                                           : strings->ranges()[0] == StringRange());
      if (ranges == 0 || full) {
        if (full != test_.negated()) return test_.passes_null() ? "true" : name_ + " IS NOT NULL";
        return test_.passes_null() ? name_ + " IS NULL" : "false";
      }
    }
    const std::string text = test_.negated() ? "NOT (" + Matcher() + ")" : Matcher();
    return test_.passes_null() ? "(" + text + " OR " + name_ + " IS NULL)" : text;
  }

 private:
  std::string Value(const Scalar& value) const {
    if (print_) return print_(column_, value);
    if (const auto* text = std::get_if<std::string>(&value)) return QuoteForExplain(*text);
    if (test_.kind() == Kind::kInteger) return std::to_string(std::get<int64_t>(value));
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), FloatOfOrdinal(std::get<int64_t>(value))).ptr};
  }

  bool IsSingle(const NumberRange& range) const { return LastEqual(test_.kind(), range.low) >= range.high; }
  static bool IsSingle(const StringRange& range) { return range.is_single(); }

  std::string Range(const NumberRange& range) const {
    if (range.low == kMinNumber) return name_ + " <= " + Value(range.high);
    if (range.high == kMaxNumber) return name_ + " >= " + Value(range.low);
    return name_ + " BETWEEN " + Value(range.low) + " AND " + Value(range.high);
  }

  std::string Range(const StringRange& range) const {
    // A bound that ends in a zero byte is the successor of the value that was written.
    const auto bound = [&](const std::string& value, const std::string& plain, const std::string& after) {
      return value.ends_with('\0') ? name_ + after + Value(value.substr(0, value.size() - 1))
                                   : name_ + plain + Value(value);
    };
    if (!range.end) return bound(range.low, " >= ", " > ");
    if (range.low.empty()) return bound(*range.end, " < ", " <= ");
    if (range.end == PrefixEnd(range.low)) return "starts_with(" + name_ + ", " + Value(range.low) + ")";
    return bound(range.low, " >= ", " > ") + " AND " + bound(*range.end, " < ", " <= ");
  }

  template <class RangeOfSet>
  std::string Set(const std::vector<RangeOfSet>& ranges) const {
    if (ranges.size() > 1 && std::ranges::all_of(ranges, [&](const auto& range) { return IsSingle(range); })) {
      const auto value = [&](size_t i) { return Value(ranges[i].low); };
      return name_ + " IN (" + JoinFirst(ranges.size(), kMostListedInExplain, ", ", value) + ")";
    }
    const std::string text = JoinFirst(ranges.size(), kMostListedInExplain, " OR ", [&](size_t i) {
      return IsSingle(ranges[i]) ? name_ + " = " + Value(ranges[i].low) : Range(ranges[i]);
    });
    return ranges.size() > 1 ? "(" + text + ")" : text;
  }

  std::string Matcher() const {
    if (const auto* numbers = test_.As<NumberSet>()) return Set(numbers->ranges());
    if (const auto* strings = test_.As<StringSet>()) return Set(strings->ranges());
    if (const auto* pattern = test_.As<Pattern>()) {
      std::string like = pattern->prefix + "%";
      for (const std::string& infix : pattern->infixes) like += infix + "%";
      return name_ + " LIKE " + QuoteForExplain(like + pattern->suffix);
    }
    if (const auto* token = test_.As<TokenMatch>())
      return "hasToken(" + name_ + ", " + QuoteForExplain(token->token) + ")";
    if (const auto* caseless = test_.As<CaselessMatch>()) {
      return name_ + " ILIKE " + QuoteForExplain("%" + caseless->ascii + "%");
    }
    // An element's type is not known here, so its value is not shown.
    if (const auto* has = test_.As<HasElement>()) {
      constexpr std::array<std::string_view, 3> kWhat = {"an item", "a key", "a value"};
      return name_ + " has " + std::string(kWhat.at(static_cast<size_t>(has->among)));
    }
    return name_ + " IN a Bloom filter";
  }

  ColumnId column_;
  const ValueTest& test_;
  std::string name_;
  const ValuePrinter& print_;
};

std::string Share(uint64_t kept, uint64_t of) { return std::to_string(kept) + "/" + std::to_string(of); }

}  // namespace

std::string DescribeCondition(const Condition& condition, const TableSchema& schema, const ValuePrinter& print) {
  if (condition.op() == Condition::Op::kTest) return TestDescriber(condition, schema, print).Describe();
  if (condition.op() == Condition::Op::kUnknown) return "...";
  if (condition.op() == Condition::Op::kConstant) {
    constexpr std::array<std::string_view, 3> kTruths = {"false", "true", "NULL"};
    return std::string(kTruths.at(static_cast<size_t>(condition.constant())));
  }
  const std::vector<Condition>& children = condition.children();
  const std::string_view joint = condition.op() == Condition::Op::kAnd ? " AND " : " OR ";
  return JoinFirst(children.size(), kMostListedInExplain, joint, [&](size_t i) {
    const std::string text = DescribeCondition(children[i], schema, print);
    return children[i].children().empty() ? text : "(" + text + ")";
  });
}

std::vector<std::string> ExplainTablets(const PruneReport& report, const TableSchema& schema) {
  const auto tablet = [&](size_t i) { return std::to_string(report.tablet_list[i]); };
  std::vector<std::string> lines = {"tablets=" + Share(report.kept.tablets, report.total.tablets) + ", tabletList=" +
                                    JoinFirst(report.tablet_list.size(), kMostListedInExplain, ",", tablet)};
  for (const PruneLayer& layer : report.layers) {
    if (layer.type != PruneLayer::Type::kGlobalPoint || layer.columns.empty()) continue;
    lines.push_back("globalFilter: " + NameOfColumn(schema, layer.columns.front()) + "[bloom] -> " +
                    Share(layer.after.tablets, layer.before.tablets) + " tablets (probes=" +
                    std::to_string(layer.probes) + ", degraded=" + std::to_string(layer.degraded) + ")");
  }
  if (report.calls > 0) lines.push_back("pruneCalls=" + std::to_string(report.calls));
  return lines;
}

std::string_view NameOf(PruneLayer::Type type) {
  constexpr std::array kTitles = {"Partition", "Bucket", "GlobalPoint", "PrimaryKey", "MinMax", "Skip"};
  return kTitles.at(static_cast<size_t>(type));
}

std::vector<std::string> ExplainIndexes(const PruneReport& report, const TableSchema& schema,
                                        const ValuePrinter& print) {
  std::vector<std::string> lines = {"Indexes:"};
  const auto add = [&](const std::string& label, const std::string& value) {
    lines.push_back("    " + label + ": " + value);
  };
  for (const PruneLayer& layer : report.layers) {
    lines.push_back("  " + std::string(NameOf(layer.type)));
    if (!layer.name.empty()) add("Name", layer.name);
    if (!layer.description.empty()) add("Description", layer.description);
    add("Keys", JoinFirst(layer.columns.size(), layer.columns.size(), ", ",
                          [&](size_t i) { return NameOfColumn(schema, layer.columns[i]); }));
    add("Condition", DescribeCondition(layer.condition, schema, print));
    if (report.total.tablets > 1) add("Tablets", Share(layer.after.tablets, layer.before.tablets));
    add("Parts", Share(layer.after.parts, layer.before.parts));
    add("Granules", Share(layer.after.granules, layer.before.granules));
    if (layer.type == PruneLayer::Type::kPrimaryKey) {
      add("Search Algorithm", layer.binary_search ? "binary search" : "generic exclusion search");
    }
    if (layer.degraded > 0) add("Parts without a usable index", std::to_string(layer.degraded));
    if (layer.passed_over > 0) add("Parts where a scan is cheaper", std::to_string(layer.passed_over));
  }
  if (report.layers.empty()) lines.emplace_back("  none");
  return lines;
}

}  // namespace lamella
