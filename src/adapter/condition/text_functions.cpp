#include "adapter/condition/text_functions.h"

#include "adapter/condition/expressions.h"
#include "column/spelling.h"
#include "predicate/text_conditions.h"

namespace lamella::adapter {
namespace {

constexpr size_t kMostSearchedValues = 8;

/// For each way to pass `test`, the texts that a value must hold. Empty if that is not known.
std::vector<std::vector<std::string>> RequiredTexts(const ValueTest& test) {
  if (test.negated() || test.passes_null()) return {};
  if (const auto* token = test.As<TokenMatch>()) return {{token->token}};
  if (const auto* pattern = test.As<Pattern>()) {
    std::vector<std::string> texts = pattern->infixes;
    texts.insert(texts.end(), {pattern->prefix, pattern->suffix});
    return {texts};
  }
  std::vector<std::vector<std::string>> ways;
  for (const Scalar& value : test.PassingValues(kMostSearchedValues).value_or(std::vector<Scalar>())) {
    ways.push_back({std::get<std::string>(value)});
  }
  return ways;
}

Condition ThroughCase(ColumnId column, bool is_lower, const ValueTest& test) {
  const auto* pattern = test.As<Pattern>();
  if (is_lower && pattern != nullptr && pattern->prefix.empty() && pattern->suffix.empty() &&
      pattern->infixes.size() == 1 && std::ranges::all_of(pattern->infixes[0], [](char byte) {
        return (byte & 0x80) == 0 && (byte < 'A' || byte > 'Z');
      })) {
    const ValueTest holds(Kind::kBytes, CaselessMatch{pattern->infixes[0]},
                          test.negated() ? !test.on_null() : test.on_null());
    return Condition::Test(column, test.negated() ? holds.Negate() : holds);
  }
  std::vector<Condition> ways;
  // 'ı' and 'ſ' have capitals in ASCII.
  for (const auto& texts : RequiredTexts(test)) ways.push_back(HoldsCaseless(column, texts, is_lower ? "" : "is"));
  return ways.empty() ? Condition::Unknown() : Condition::And({Condition::Or(std::move(ways)), Condition::Unknown()});
}

/// Whether JSON without a backslash must spell this value out to give it. A number with a fraction has many spellings.
bool IsSpelledOut(const std::string& value, bool respells_floats_as_integers) {
  if (value.size() < 2 || IsOneOf(StringUtil::Lower(value), {"nan", "inf", "infinity"})) return false;
  if (SpelledInteger(value)) return !respells_floats_as_integers && value != "-0";
  return std::string_view("-0123456789[{").find(value.front()) == std::string_view::npos;
}

Condition ThroughJson(ColumnId column, bool is_clickhouse, const ValueTest& test) {
  const auto values = test.passes_null() ? std::nullopt : test.PassingValues(kMostSearchedValues);
  if (!values) return Condition::Unknown();
  const auto holds = [&](const std::string& text) {
    return Condition::Test(column, {Kind::kBytes, Pattern{.infixes = {text}}});
  };
  std::vector<Condition> ways = {holds("\\")};
  for (const Scalar& value : *values) {
    if (!IsSpelledOut(std::get<std::string>(value), is_clickhouse)) return Condition::Unknown();
    ways.push_back(holds(std::get<std::string>(value)));
  }
  return Condition::And({Condition::Or(std::move(ways)), Condition::Unknown()});
}

}  // namespace

std::optional<Condition> TestOfSourceText(const ScanColumns& columns, const Expression& subject,
                                          const ValueTest& test) {
  const BoundFunctionExpression* call = AsCall(subject);
  if (call == nullptr || call->GetChildren().empty() || subject.GetReturnType().id() != LogicalTypeId::VARCHAR)
    return std::nullopt;
  const Expression* source = call->GetChildren()[0].get();
  if (BoundCastExpression::IsCast(*source)) source = &BoundCastExpression::Child(*AsCall(*source));
  if (source->GetExpressionClass() != ExpressionClass::BOUND_REF ||
      source->GetReturnType().id() != LogicalTypeId::VARCHAR) {
    return std::nullopt;
  }
  const ColumnId column = columns.At(source->Cast<BoundReferenceExpression>().Index()).id;
  const std::string_view name = CalledName(*call);
  if (IsOneOf(name, {"lower", "lcase", "upper", "ucase"})) return ThroughCase(column, name.starts_with('l'), test);
  if (!IsOneOf(name, {"->>", "json_extract_string", "json_extract_path_text", "JSONExtractString"}))
    return std::nullopt;
  return ThroughJson(column, name == "JSONExtractString", test);
}

}  // namespace lamella::adapter
