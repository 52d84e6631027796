#include <unordered_map>

#include "adapter/catalog/expression_settings.h"
#include "adapter/loading/functions.h"
#include "adapter/loading/literals.h"
#include "adapter/loading/readings.h"
#include "adapter/values.h"
#include "base/bytes.h"
#include "duckdb/common/vector_operations/vector_operations.hpp"

namespace lamella::adapter {
namespace {

template <class Enum>
Enum ChoiceOf(const Value& value, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, value.ToString());
  if (found == names.end()) throw InvalidInputException("Unknown choice %s", value.ToString());
  return static_cast<Enum>(found - names.begin());
}

Syntax SyntaxOf(const Value& name) { return ChoiceOf<Syntax>(name, {"cell", "string", "literal"}); }

/// The sessions in which a connection's loads cast, by time zone.
struct ZoneSessions : ClientContextState {
  static shared_ptr<ClientContext> For(ClientContext& context, const std::string& zone) {
    const auto own = context.registered_state->GetOrCreate<ZoneSessions>("lamella_zone_sessions");
    const std::lock_guard lock(own->mutex);
    shared_ptr<ClientContext>& session = own->sessions[zone];
    if (!session) session = MakeFixedSession(*context.db, zone);
    return session;
  }

  std::mutex mutex;
  std::map<std::string, shared_ptr<ClientContext>> sessions;
};

/// The arguments are the values, a NULL of the wanted type, and then constants: the syntax, the decimal mark, the order
/// of dates, the time zone, and the readings that each text must have.
Misfits ReadArguments(DataChunk& arguments, ExpressionState& state, Vector& out) {
  const auto constant = [&](idx_t position) { return arguments.data[position].GetValue(0); };
  const auto session = ZoneSessions::For(state.GetContext(), constant(5).ToString());
  ValueReader reader(*session, {ChoiceOf<DecimalMark>(constant(3), {"point", "comma"}),
                                ChoiceOf<DayOrder>(constant(4), {"dmy", "mdy", "ymd"})});
  Vector& values = arguments.data[0];
  const idx_t count = arguments.size();
  if (values.GetType().id() != LogicalTypeId::VARCHAR) return reader.Convert(values, count, out);
  const Syntax syntax = values.GetType().IsJSONType() ? Syntax::kLiteral : SyntaxOf(constant(2));
  const Texts texts = TextsOf(values, count);
  Misfits misfits = reader.Read(values, texts, syntax, out);
  const auto required = constant(6).GetValue<Readings>();
  for (idx_t row = 0; required != 0 && row < count; ++row) {
    if (texts[row] && !HasReadings(*texts[row], syntax, required)) misfits[row] = 1;
  }
  return misfits;
}

/// `lamella_read(…)` fails for a misfit.
void ReadStrictly(DataChunk& arguments, ExpressionState& state, Vector& result) {
  Vector out(result.GetType(), std::max<idx_t>(arguments.size(), 1));
  const Misfits misfits = ReadArguments(arguments, state, out);
  if (const auto bad = std::ranges::find(misfits, 1); bad != misfits.end()) {
    throw ConversionException("%s is no %s", arguments.data[0].GetValue(bad - misfits.begin()).ToSQLString(),
                              result.GetType().ToString());
  }
  result.Reference(out);
}

/// `lamella_fits(…)` is false for a misfit, and NULL for what is read as NULL.
void TellFits(DataChunk& arguments, ExpressionState& state, Vector& result) {
  Vector out(arguments.data[1].GetType(), std::max<idx_t>(arguments.size(), 1));
  const Misfits misfits = ReadArguments(arguments, state, out);
  for (idx_t row = 0; row < misfits.size(); ++row) {
    FlatVector::GetDataMutable<bool>(result)[row] = misfits[row] == 0;
    if (misfits[row] == 0 && FlatVector::IsNull(out, row)) FlatVector::SetNull(result, row, true);
  }
}

/// `lamella_readings(text, syntax)`.
void TellReadings(DataChunk& arguments, ExpressionState& /*state*/, Vector& result) {
  const Syntax syntax = SyntaxOf(arguments.data[1].GetValue(0));
  const Texts texts = TextsOf(arguments.data[0], arguments.size());
  for (idx_t row = 0; row < texts.size(); ++row) {
    const std::optional<Readings> readings = texts[row] ? ReadingsOf(*texts[row], syntax) : std::nullopt;
    FlatVector::GetDataMutable<Readings>(result)[row] = readings.value_or(0);
    if (!readings) FlatVector::SetNull(result, row, true);
  }
}

void NameReadings(DataChunk& arguments, ExpressionState& /*state*/, Vector& result) {
  vector<Value> names;
  for (const std::string_view name : kReadingNames) names.emplace_back(std::string(name));
  result.Reference(Value::LIST(LogicalType::VARCHAR, std::move(names)), count_t(arguments.size()));
}

std::optional<std::string_view> TrimmedCell(std::string_view text, std::string& /*room*/) {
  const auto is_plain = [](char letter) { return static_cast<signed char>(letter) > ' '; };
  if (!text.empty() && is_plain(text.front()) && is_plain(text.back())) return text;
  for (size_t size = 0; size != text.size();) {
    size = text.size();
    for (const std::string_view space : {" ", "\u00a0", "\u3000"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text.empty() ? std::nullopt : std::optional(text);
}

std::optional<std::string_view> UnescapedCell(std::string_view text, std::string& room) {
  if (text.find('\\') == std::string_view::npos) return text;
  room.clear();
  AppendUnescaped(text, room);
  return room;
}

/// `lamella_trim(text)`, which is NULL if nothing is left, and `lamella_unescape(text)`.
template <auto kChange>
void ChangeCells(DataChunk& arguments, ExpressionState& /*state*/, Vector& result) {
  const Texts texts = TextsOf(arguments.data[0], arguments.size());
  auto* out = FlatVector::GetDataMutable<string_t>(result);
  std::string room;
  for (idx_t row = 0; row < texts.size(); ++row) {
    const std::optional<std::string_view> text = texts[row] ? kChange(*texts[row], room) : std::nullopt;
    if (!text) {
      FlatVector::SetNull(result, row, true);
    } else {
      out[row] =
          text->data() == room.data() ? StringVector::AddString(result, room) : string_t(text->data(), text->size());
    }
  }
  StringVector::AddHeapReference(result, arguments.data[0]);
}

/// `lamella_members(json, key, …)` gives the struct (c0, c1, …, flaw): the text of each key's value, NULL if it is
/// absent, and why the row is bad as a whole.
void SplitObjects(DataChunk& arguments, ExpressionState& /*state*/, Vector& result) {
  std::vector<std::string> keys;
  for (idx_t i = 1; i < arguments.ColumnCount(); ++i) keys.push_back(arguments.data[i].GetValue(0).ToString());
  std::unordered_map<std::string_view, size_t> positions;
  for (const std::string& key : keys) positions.emplace(key, positions.size());
  auto& fields = StructVector::GetEntries(result);
  const Texts texts = TextsOf(arguments.data[0], arguments.size());
  std::vector<string_t*> values;
  std::vector<ValidityMask*> given;
  for (Vector& field : fields) {
    values.push_back(FlatVector::GetDataMutable<string_t>(field));
    given.emplace_back(&FlatVector::ValidityMutable(field))->SetAllInvalid(texts.size());
    StringVector::AddHeapReference(field, arguments.data[0]);
  }
  const auto set = [&](size_t field, idx_t row, std::string_view text) {
    PutString(text, values[field][row]);
    given[field]->SetValidUnsafe(row);
  };
  std::vector<LiteralMember> members;
  std::string room;
  for (idx_t row = 0; row < texts.size(); ++row) {
    if (!texts[row] || !texts[row]->starts_with('{') || !SplitLiteral(*texts[row], members)) {
      set(keys.size(), row, texts[row] ? "it is not an object" : "it is not valid JSON");
      continue;
    }
    for (size_t next = 0; const auto& [quoted, value] : members) {
      const std::string_view key = TextOfLiteral(quoted, room).value_or("");
      // Rows mostly have their keys in one order.
      if (next >= keys.size() || !SameBytes(keys[next], key))
        next = positions.contains(key) ? positions[key] : keys.size();
      if (next == keys.size() || given[next]->RowIsValidUnsafe(row)) {
        set(keys.size(), row, next == keys.size() ? "it has an unknown key" : "it has one key twice");
      } else {
        set(next++, row, value);
      }
    }
  }
}

unique_ptr<FunctionData> BindRead(BindScalarFunctionInput& input) {
  input.GetBoundFunction().SetReturnType(input.GetArguments()[1]->GetReturnType());
  return nullptr;
}

unique_ptr<FunctionData> BindMembers(BindScalarFunctionInput& input) {
  child_list_t<LogicalType> fields;
  while (fields.size() + 1 < input.GetArguments().size())
    fields.emplace_back("c" + std::to_string(fields.size()), LogicalType::VARCHAR);
  fields.emplace_back("flaw", LogicalType::VARCHAR);
  input.GetBoundFunction().SetReturnType(LogicalType::STRUCT(std::move(fields)));
  return nullptr;
}

}  // namespace

void RegisterValueFunctions(ExtensionLoader& loader) {
  const LogicalType text = LogicalType::VARCHAR;
  const auto add = [&](const char* name, const vector<LogicalType>& arguments, const LogicalType& result,
                       scalar_function_t run, bind_scalar_function_t bind = nullptr,
                       const LogicalType& more = LogicalType::INVALID) {
    ScalarFunction function(Identifier(name), arguments, result, std::move(run), bind, nullptr, nullptr, more);
    function.SetNullHandling(FunctionNullHandling::SPECIAL_HANDLING);
    function.SetFallible();
    // Or else DuckDB copies the call into a condition on one of its fields, and each object is split twice.
    if (bind == BindMembers) function.SetVolatile();
    loader.RegisterFunction(std::move(function));
  };
  const vector<LogicalType> reading = {LogicalType::ANY,     LogicalType::ANY, text, text, text, text,
                                       LogicalType::UINTEGER};
  add("lamella_read", reading, LogicalType::ANY, ReadStrictly, BindRead);
  add("lamella_fits", reading, LogicalType::BOOLEAN, TellFits);
  add("lamella_readings", {text, text}, LogicalType::UINTEGER, TellReadings);
  add("lamella_reading_names", {}, LogicalType::LIST(text), NameReadings);
  add("lamella_trim", {text}, text, ChangeCells<TrimmedCell>);
  add("lamella_unescape", {text}, text, ChangeCells<UnescapedCell>);
  add("lamella_members", {LogicalType::JSON()}, LogicalType::ANY, SplitObjects, BindMembers, text);
}

}  // namespace lamella::adapter
