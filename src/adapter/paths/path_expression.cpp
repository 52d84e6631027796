#include "adapter/paths/path_expression.h"

#include <duckdb/function/scalar/struct_utils.hpp>

#include "adapter/condition/atoms.h"
#include "adapter/condition/expressions.h"
#include "adapter/values.h"

namespace lamella::adapter {
namespace {

using View = ColumnPath::View;

constexpr Forms kFormsOfSimpleText =
    FormsOf(Form::kOwnNull, Form::kText, Form::kAsciiText, Form::kInteger, Form::kBoolean);

bool IsJsonMember(std::string_view name) { return IsOneOf(name, {"json_extract", "json_extract_path", "->"}); }
bool IsJsonText(std::string_view name) {
  return IsOneOf(name, {"json_extract_string", "json_extract_path_text", "->>"});
}
bool IsClickHouseJson(std::string_view name) {
  return name.starts_with("JSONExtract") || IsOneOf(name, {"JSONHas", "JSONLength"});
}

struct JsonPath {
  std::vector<std::string> keys;
  /// Nothing follows the keys.
  bool is_complete = true;
};

/// The leading keys of a pointer such as `/a/b`.
JsonPath KeysOfPointer(std::string_view text) {
  JsonPath path;
  while (!text.empty() && path.is_complete) {
    const std::string_view key = text.substr(1, text.find('/', 1) - 1);
    path.is_complete = key.find('~') == std::string_view::npos;
    if (path.is_complete) path.keys.emplace_back(key);
    text.remove_prefix(key.size() + 1);
  }
  return path;
}

/// The leading keys of a path as DuckDB's JSON functions take it. There are none if it has a wildcard.
JsonPath KeysOfJsonPath(std::string_view text) {
  if (text.starts_with('/')) return KeysOfPointer(text);
  if (text.empty() || text.find('\0') != std::string_view::npos) return {};
  if (!text.starts_with('$')) {
    return text.find_first_of("\"\\*") == std::string_view::npos ? JsonPath{.keys = {std::string(text)}} : JsonPath();
  }
  if (text.find('*') != std::string_view::npos) return {};
  JsonPath path;
  for (text.remove_prefix(1); text.starts_with('.');) {
    const bool is_quoted = text.starts_with(".\"");
    const size_t begin = is_quoted ? 2 : 1;
    const std::string_view key = text.substr(begin, text.find_first_of(is_quoted ? "\"" : ".[", begin) - begin);
    if (key.empty() || key.find('\\') != std::string_view::npos) break;
    path.keys.emplace_back(key);
    text.remove_prefix(std::min(text.size(), key.size() + (is_quoted ? 3 : 1)));
  }
  path.is_complete = text.empty();
  return path;
}

class PathReader {
 public:
  explicit PathReader(ClientContext& context) : context_(context) {}

  std::optional<PathExpression> Read(const Expression& expression) const {
    if (expression.GetExpressionClass() == ExpressionClass::BOUND_REF) {
      return PathExpression{.root = expression.Cast<BoundReferenceExpression>().Index(), .input = &expression};
    }
    if (!PathExpression::MayEndIn(expression)) return std::nullopt;
    const BoundFunctionExpression& call = *AsCall(expression);
    const std::string_view name = CalledName(call);
    const Expression* subject = call.GetChildren()[0].get();
    if (const auto* cast = AsCall(*subject);
        IsClickHouseJson(name) && cast != nullptr && BoundCastExpression::IsCast(*cast)) {
      subject = &BoundCastExpression::Child(*cast);
    }
    std::optional<PathExpression> path = Read(*subject);
    vector<Value> operands;
    for (const auto& child : std::span(call.GetChildren()).subspan(1)) {
      std::optional<Value> operand = path ? FoldedValue(context_, *child) : std::nullopt;
      if (!operand || operand->IsNull()) return std::nullopt;
      operands.push_back(std::move(*operand));
    }
    if (!path) return std::nullopt;
    const LogicalType& type = subject->GetReturnType();
    bool understood = false;
    if (type.IsJSONType()) {
      understood = IsClickHouseJson(name) ? AddClickHouseJson(call, operands, *path) : AddJson(call, operands, *path);
    } else if (type.id() == LogicalTypeId::VARIANT) {
      understood = AddVariant(call, operands, *path);
    } else if (!path->needs_duckdb && operands.size() == 1) {
      understood = AddStatic(call, type, operands[0], *path);
    }
    return understood ? path : std::nullopt;
  }

 private:
  static bool IsText(const Value& value) { return value.type().id() == LogicalTypeId::VARCHAR; }

  /// What follows the path's keys is left to DuckDB.
  static bool Compute(PathExpression& path) {
    path.needs_duckdb = true;
    path.is_member = false;
    path.suitable_forms = 0;
    return path.when_missing.IsNull();
  }

  static bool AddStatic(const BoundFunctionExpression& call, const LogicalType& type, const Value& operand,
                        PathExpression& path) {
    const std::string_view name = CalledName(call);
    if (type.id() == LogicalTypeId::MAP) {
      if (!IsOneOf(name, {"map_extract_value", "map_contains"})) return false;
      if (!IsComparableElement(MapType::KeyType(type), operand.type())) return false;
      path.keys.push_back(ToElement(operand));
    } else if (type.InternalType() == PhysicalType::STRUCT && type.id() != LogicalTypeId::UNION && call.BindInfo() &&
               IsOneOf(name, {"struct_extract", "struct_extract_at", "array_extract"})) {
      path.keys.push_back(KeyOfField(call.BindInfo()->Cast<StructExtractBindData>().index));
    } else {
      return false;
    }
    path.input_keys = path.keys.size();
    if (name != "map_contains") {
      path.input = &call;
      return true;
    }
    path.is_member = false;
    path.view = View::kConstant;
    path.when_missing = Value::BOOLEAN(false);
    return true;
  }

  static bool AddVariant(const BoundFunctionExpression& call, const vector<Value>& operands, PathExpression& path) {
    const bool is_cast = BoundCastExpression::IsCast(call);
    if (is_cast ? call.GetReturnType() != LogicalType::VARCHAR : CalledName(call) != "variant_extract") return false;
    if (!path.is_member || (!is_cast && !IsText(operands.at(0)))) return Compute(path);
    path.needs_duckdb = true;
    if (is_cast) {
      path.is_member = false;
      path.view = View::kContent;
      path.suitable_forms = kFormsOfSimpleText;
    } else {
      path.keys.push_back(StringValue::Get(operands[0]));
      // DuckDB turns a member that is VARIANT's own null into NULL.
      path.suitable_forms = kAllForms & ~FormsOf(Form::kOwnNull);
    }
    return true;
  }

  static bool AddJson(const BoundFunctionExpression& call, const vector<Value>& operands, PathExpression& path) {
    const std::string_view name = CalledName(call);
    const bool asks_presence = name == "json_exists";
    if (!(IsJsonMember(name) || IsJsonText(name) || asks_presence) || operands.size() != 1) return false;
    // A wildcard or a list of paths gives a list, which is not NULL for a missing member.
    if (call.GetReturnType().IsNested()) return false;
    const JsonPath more =
        path.is_member && IsText(operands[0]) ? KeysOfJsonPath(StringValue::Get(operands[0])) : JsonPath();
    if (asks_presence && (path.needs_duckdb || more.keys.empty())) return false;
    path.keys.insert(path.keys.end(), more.keys.begin(), more.keys.end());
    if (!Compute(path)) return false;
    if (asks_presence) path.when_missing = Value::BOOLEAN(false);
    if (more.keys.empty() || !more.is_complete) return true;
    path.is_member = IsJsonMember(name);
    if (path.is_member) {
      // DuckDB writes the member anew, and these are the forms that it spells as they were stored.
      path.suitable_forms = FormsOf(Form::kText, Form::kInteger, Form::kBoolean, Form::kDecimal);
    } else {
      path.view = asks_presence ? View::kConstant : View::kContent;
      path.suitable_forms = asks_presence ? kAllForms : kFormsOfSimpleText | FormsOf(Form::kDecimal);
    }
    return true;
  }

  bool AddClickHouseJson(const BoundFunctionExpression& call, const vector<Value>& operands,
                         PathExpression& path) const {
    const std::string_view name = CalledName(call);
    const size_t steps = operands.size() - (IsOneOf(name, {"JSONExtract", "JSONExtractKeysAndValues"}) ? 1 : 0);
    size_t keys = 0;
    for (; keys < steps && IsText(operands[keys]); ++keys) path.keys.push_back(StringValue::Get(operands[keys]));
    if (path.needs_duckdb || keys == 0 || !Compute(path)) return false;
    auto of_nothing = call.Copy();
    of_nothing->Cast<BoundFunctionExpression>().GetChildrenMutable()[0] =
        make_uniq<BoundConstantExpression>(Value("{}"));
    const std::optional<Value> when_missing = FoldedValue(context_, *of_nothing);
    if (!when_missing) return false;
    path.when_missing = *when_missing;
    if (keys < steps || !IsOneOf(name, {"JSONExtractString", "JSONExtractInt", "JSONHas"})) return true;
    path.view = name == "JSONHas" ? View::kConstant : name == "JSONExtractInt" ? View::kIntegers : View::kContent;
    path.suitable_forms = name == "JSONHas" ? kAllForms : kFormsOfSimpleText;
    return true;
  }

  ClientContext& context_;
};

}  // namespace

bool PathExpression::MayEndIn(const Expression& expression) {
  const BoundFunctionExpression* call = AsCall(expression);
  if (call == nullptr || call->GetChildren().empty()) return false;
  if (BoundCastExpression::IsCast(*call))
    return BoundCastExpression::Child(*call).GetReturnType().id() == LogicalTypeId::VARIANT;
  const std::string_view name = CalledName(*call);
  return IsJsonMember(name) || IsJsonText(name) || IsClickHouseJson(name) ||
         IsOneOf(name, {"map_extract_value", "map_contains", "struct_extract", "struct_extract_at", "array_extract",
                        "variant_extract", "json_exists"});
}

std::optional<PathExpression> PathExpression::Of(ClientContext& context, const Expression& expression) {
  std::optional<PathExpression> path = PathReader(context).Read(expression);
  return path && !path->keys.empty() ? path : std::nullopt;
}

}  // namespace lamella::adapter
