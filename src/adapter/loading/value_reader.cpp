#include "adapter/loading/value_reader.h"

#include <charconv>
#include <unordered_set>

#include "adapter/functions/instant.h"
#include "adapter/loading/literals.h"
#include "adapter/values.h"
#include "duckdb/common/vector_operations/vector_operations.hpp"
#include "nested/json_text.h"

namespace lamella::adapter {
namespace {

using Id = LogicalTypeId;

constexpr size_t kDeepestDocument = 1000;
constexpr int64_t kNanosInMicro = 1000;
constexpr int64_t kMicrosInSecond = 1000000;

/// How many nanoseconds one step of a date or a timestamp takes. Zero for any other type.
int64_t NanosInStepOf(const LogicalType& type) {
  static const std::map<Id, int64_t> kSteps = {{Id::DATE, kNanosInDay},           {Id::TIMESTAMP_SEC, 1000000000},
                                               {Id::TIMESTAMP_MS, 1000000},       {Id::TIMESTAMP, kNanosInMicro},
                                               {Id::TIMESTAMP_TZ, kNanosInMicro}, {Id::TIMESTAMP_NS, 1},
                                               {Id::TIMESTAMP_TZ_NS, 1}};
  const auto found = kSteps.find(type.id());
  return found == kSteps.end() ? 0 : found->second;
}

/// NULL where the cast fails.
Vector TryCastTo(ClientContext& session, Vector& values, idx_t count, const LogicalType& type) {
  Vector result(type, std::max<idx_t>(count, 1));
  std::string error;
  VectorOperations::TryCast(session, values, result, count, &error);
  result.Flatten();
  return result;
}

void SetNullUnlessGiven(const Texts& texts, const Misfits& misfits, Vector& out) {
  FlatVector::SetSize(out, texts.size());
  for (size_t row = 0; row < texts.size(); ++row) {
    if (!texts[row] || misfits[row] != 0) FlatVector::SetNull(out, row, true);
  }
}

void Refuse(Texts& texts, Misfits& misfits, size_t row) {
  texts[row].reset();
  misfits[row] = 1;
}

/// Whether two of a map's keys, which are flat, are equal.
bool RepeatsKey(const Vector& keys, list_entry_t entries) {
  std::unordered_set<std::string_view> seen;
  std::deque<std::string> printed;
  for (idx_t at = entries.offset; at < entries.offset + entries.length; ++at) {
    if (keys.GetType().InternalType() == PhysicalType::VARCHAR) {
      const string_t& key = FlatVector::GetData<string_t>(keys)[at];
      if (!seen.emplace(key.GetData(), key.GetSize()).second) return true;
    } else if (!seen.insert(printed.emplace_back(keys.GetValue(at).ToString())).second) {
      return true;
    }
  }
  return false;
}

}  // namespace

Texts TextsOf(const Vector& strings, idx_t count) {
  UnifiedVectorFormat format;
  strings.ToUnifiedFormat(format);
  Texts texts(count);
  const auto* data = format.GetData<string_t>();
  for (idx_t row = 0; row < count; ++row) {
    const idx_t at = format.sel->get_index(row);
    if (format.validity.RowIsValid(at)) texts[row].emplace(data[at].GetData(), data[at].GetSize());
  }
  return texts;
}

bool IsNullWord(std::string_view text) {
  static constexpr std::array<std::string_view, 9> kWords = {"",     "NA",   "N/A",  "n/a", "#N/A",
                                                             "NULL", "null", "None", "\\N"};
  return std::ranges::count(kWords, text) > 0;
}

bool KeepsNumbersAsVariant(std::string_view json, size_t depth) {
  if (IsNestedLiteral(json)) {
    std::vector<LiteralMember> members;
    return depth < kDeepestDocument && SplitLiteral(json, members) &&
           std::ranges::all_of(
               members, [&](const LiteralMember& member) { return KeepsNumbersAsVariant(member.value, depth + 1); });
  }
  if (IsQuotedLiteral(json) || (json.size() <= std::numeric_limits<double>::digits10 && PlacesOfPlainNumber(json)))
    return true;
  const auto number = SpelledNumber::Of(json, DecimalMark::kPlain);
  if (!number) return json == "true" || json == "false" || json == "null";
  if (number->has_fraction || number->has_exponent || !number->word.empty()) return number->Floating(true).has_value();
  const auto fits = [&](auto integer) { return std::from_chars(json.begin(), json.end(), integer).ec == std::errc(); };
  return fits(int64_t{}) || fits(uint64_t{});
}

ValueReader::ValueReader(ClientContext& session, Spelling spelling)
    : session_(session), spelling_(spelling), is_utc_(IsUtcSession(session)) {}

Misfits ValueReader::Read(const Vector& source, Texts texts, Syntax syntax, Vector& out) {
  source_ = &source;
  return Read(std::move(texts), syntax, out);
}

Misfits ValueReader::Read(Texts texts, Syntax syntax, Vector& out) {
  const LogicalType& type = out.GetType();
  Misfits misfits(texts.size());
  const Texts cells = syntax == Syntax::kCell ? texts : Texts();
  for (auto& text : texts) {
    if (syntax == Syntax::kLiteral && text && IsNullLiteral(*text)) text.reset();
  }
  const bool is_document = type.IsJSONType() || type.id() == Id::VARIANT;
  if (syntax == Syntax::kLiteral && !is_document) Unquote(texts, misfits);
  if (is_document) {
    ReadDocuments(texts, syntax, out, misfits);
  } else if (type.IsNumeric()) {
    ReadNumbers(texts, syntax == Syntax::kCell ? spelling_.decimal : DecimalMark::kPlain, out, misfits);
  } else if (NanosInStepOf(type) > 0) {
    ReadMoments(texts, out, misfits);
  } else if (type.id() == Id::TIME || type.id() == Id::TIME_NS) {
    ReadTimes(texts, out, misfits);
  } else if (type.id() == Id::LIST || type.id() == Id::MAP || type.id() == Id::ARRAY) {
    ReadLists(texts, out, misfits);
  } else if (type.id() == Id::STRUCT || type.id() == Id::TUPLE) {
    ReadStructs(texts, out, misfits);
  } else {
    Cast(texts, LogicalType::VARCHAR, out, misfits);
  }
  for (size_t row = 0; row < cells.size(); ++row) {
    if (misfits[row] != 0 && IsNullWord(cells[row].value_or(""))) misfits[row] = 0;
  }
  return misfits;
}

void ValueReader::Unquote(Texts& literals, Misfits& misfits) {
  std::string room;
  for (size_t row = 0; row < literals.size(); ++row) {
    std::optional<std::string_view>& text = literals[row];
    if (!text) continue;
    text = TextOfLiteral(*text, room);
    if (text && text->data() == room.data()) text = Keep(room);
    if (!text) misfits[row] = 1;
  }
}

void ValueReader::Cast(const Texts& texts, const LogicalType& from, Vector& out, Misfits& misfits) {
  const bool is_same = out.GetType() == from && out.GetType().IsJSONType() == from.IsJSONType();
  Vector strings = is_same ? Vector::Ref(out) : Vector(from, std::max<size_t>(texts.size(), 1));
  Vector& filled = is_same ? out : strings;
  auto* data = FlatVector::GetDataMutable<string_t>(filled);
  const bool shares = is_same || out.GetType().InternalType() == PhysicalType::VARCHAR || out.GetType().IsNested();
  const bool copies = shares && (!is_same || !kept_.empty());
  if (is_same) StringVector::AddHeapReference(filled, *source_);
  for (size_t row = 0; row < texts.size(); ++row) {
    const std::string_view text = texts[row].value_or("");
    if (copies) {
      data[row] = StringVector::AddString(filled, text.data(), text.size());
    } else {
      PutString(text, data[row]);
    }
  }
  SetNullUnlessGiven(texts, misfits, filled);
  if (is_same) return;
  out.Reference(TryCastTo(session_, strings, texts.size(), out.GetType()));
  for (size_t row = 0; row < texts.size(); ++row) {
    if (texts[row] && FlatVector::IsNull(out, row)) misfits[row] = 1;
  }
}

void ValueReader::ReadNumbers(Texts& texts, DecimalMark mark, Vector& out, Misfits& misfits) {
  const LogicalType& type = out.GetType();
  const bool is_floating = type.IsFloating();
  const bool is_double = type.id() == Id::DOUBLE;
  const size_t scale = type.id() == Id::DECIMAL ? DecimalType::GetScale(type) : 0;
  const size_t sure_digits = is_double ? std::numeric_limits<double>::digits10 : std::numeric_limits<float>::digits10;
  for (size_t row = 0; row < texts.size(); ++row) {
    if (!texts[row]) continue;
    const std::string_view text = *texts[row];
    const std::optional<size_t> places = PlacesOfPlainNumber(text);
    if (places && (*places == 0 || mark != DecimalMark::kComma) &&
        (is_floating ? text.size() <= sure_digits : *places <= scale)) {
      continue;
    }
    const auto number = SpelledNumber::Of(text, mark);
    auto exact = !number       ? std::nullopt
                 : is_floating ? number->Floating(is_double)
                               : number->Fixed(static_cast<int64_t>(scale));
    exact ? void(texts[row] = Keep(std::move(*exact))) : Refuse(texts, misfits, row);
  }
  Cast(texts, LogicalType::VARCHAR, out, misfits);
}

void ValueReader::ReadTimes(Texts& texts, Vector& out, Misfits& misfits) {
  const int64_t step = out.GetType().id() == Id::TIME ? kNanosInMicro : 1;
  for (size_t row = 0; row < texts.size(); ++row) {
    if (!texts[row]) continue;
    const std::optional<int64_t> nanos = ReadTimeOfDay(*texts[row]);
    if (!nanos || *nanos % step != 0) misfits[row] = 1;
    FlatVector::GetDataMutableUnsafe<int64_t>(out)[row] = nanos.value_or(0) / step;
  }
  SetNullUnlessGiven(texts, misfits, out);
}

void ValueReader::ReadMoments(const Texts& texts, Vector& out, Misfits& misfits) {
  const LogicalType& type = out.GetType();
  const idx_t count = texts.size();
  // Each time is first taken to whole microseconds, and those that are in the other kind of time are then moved.
  Vector others(HasZone(type) ? LogicalType::TIMESTAMP : LogicalType::TIMESTAMP_TZ, std::max<idx_t>(count, 1));
  int64_t* micros = FlatVector::GetDataMutableUnsafe<int64_t>(others);
  std::vector<int16_t> nanos(count);
  std::vector<idx_t> to_move;
  std::vector<idx_t> unusual;
  for (idx_t row = 0; row < count; ++row) {
    const auto moment = texts[row] ? SpelledMoment::Of(*texts[row], spelling_.order) : std::nullopt;
    micros[row] = 0;
    if (!moment && texts[row]) unusual.push_back(row);
    if (!moment) continue;
    // A date has no zone, so midnight with an offset is that day.
    const int64_t offset = type.id() == Id::DATE ? 0 : moment->offset_seconds.value_or(0);
    micros[row] =
        moment->days * (kNanosInDay / kNanosInMicro) + moment->nanos / kNanosInMicro - offset * kMicrosInSecond;
    nanos[row] = static_cast<int16_t>(moment->nanos % kNanosInMicro);
    if (!is_utc_ && type.id() != Id::DATE && moment->offset_seconds.has_value() != HasZone(type))
      to_move.push_back(row);
  }
  if (!to_move.empty()) {
    FlatVector::SetSize(others, count);
    Vector moved =
        TryCastTo(session_, others, count, HasZone(type) ? LogicalType::TIMESTAMP_TZ : LogicalType::TIMESTAMP);
    const Vector back = TryCastTo(session_, moved, count, others.GetType());
    for (const idx_t row : to_move) {
      // In the hour that a zone skips in spring, a time would come back as another.
      if (HasZone(type) && FlatVector::GetDataUnsafe<int64_t>(back)[row] != micros[row]) misfits[row] = 1;
      micros[row] = FlatVector::GetDataUnsafe<int64_t>(moved)[row];
    }
  }
  const int64_t step = NanosInStepOf(type);
  for (idx_t row = 0; row < count; ++row) {
    int64_t steps = 0;
    if (step == 1) {
      misfits[row] |= __builtin_mul_overflow(micros[row], kNanosInMicro, &steps) ||
                              __builtin_add_overflow(steps, nanos[row], &steps)
                          ? 1
                          : 0;
    } else {
      steps = micros[row] / (step / kNanosInMicro);
      misfits[row] |= nanos[row] != 0 || steps * (step / kNanosInMicro) != micros[row] ? 1 : 0;
    }
    if (type.id() == Id::DATE) {
      FlatVector::GetDataMutableUnsafe<int32_t>(out)[row] = static_cast<int32_t>(steps);
    } else {
      FlatVector::GetDataMutableUnsafe<int64_t>(out)[row] = steps;
    }
  }
  // Such as infinity, or a year before Christ. They count only as DuckDB itself prints them.
  for (const idx_t row : unusual) {
    std::string error;
    const std::string text(texts[row].value_or(""));
    const auto value = Value(text).TryCastAs(session_, type, &error);
    misfits[row] = value && value->ToString() == text ? 0 : 1;
    if (value) out.SetValue(row, *value);
  }
  SetNullUnlessGiven(texts, misfits, out);
}

void ValueReader::ReadDocuments(Texts& texts, Syntax syntax, Vector& out, Misfits& misfits) {
  const bool is_variant = out.GetType().id() == Id::VARIANT;
  std::string room;
  for (size_t row = 0; row < texts.size(); ++row) {
    if (!texts[row]) continue;
    std::optional<std::string_view> string;
    if (syntax == Syntax::kLiteral && texts[row]->starts_with('\'')) string = TextOfLiteral(*texts[row], room);
    if (syntax != Syntax::kLiteral && is_variant && (syntax == Syntax::kString || !IsNestedLiteral(*texts[row])))
      string = texts[row];
    if (string) {
      std::string quoted;
      json::AppendQuoted(*string, false, quoted);
      texts[row] = Keep(std::move(quoted));
    }
    if (is_variant && !KeepsNumbersAsVariant(*texts[row])) Refuse(texts, misfits, row);
  }
  if (!is_variant) return Cast(texts, LogicalType::VARCHAR, out, misfits);
  Vector json(LogicalType::JSON(), std::max<size_t>(texts.size(), 1));
  Cast(texts, LogicalType::VARCHAR, json, misfits);
  out.Reference(TryCastTo(session_, json, texts.size(), out.GetType()));
  for (size_t row = 0; row < texts.size(); ++row) {
    if (texts[row] && FlatVector::IsNull(out, row)) misfits[row] = 1;
  }
}

void ValueReader::ReadLists(const Texts& texts, Vector& out, Misfits& misfits) {
  const LogicalType& type = out.GetType();
  const bool is_map = type.id() == Id::MAP;
  const std::optional<idx_t> length = type.id() == Id::ARRAY ? std::optional(ArrayType::GetSize(type)) : std::nullopt;
  Texts keys;
  Texts items;
  std::vector<list_entry_t> entries;
  std::vector<LiteralMember> members;
  for (size_t row = 0; row < texts.size(); ++row) {
    const bool is_split = texts[row] && SplitLiteral(*texts[row], members) && texts[row]->ends_with('}') == is_map &&
                          members.size() == length.value_or(members.size());
    if (texts[row] && !is_split) misfits[row] = 1;
    if (!is_split) members.assign(length.value_or(0), {"", "null"});
    entries.emplace_back(items.size(), members.size());
    for (const LiteralMember& member : members) {
      if (is_map) keys.emplace_back(member.key);
      items.emplace_back(member.value);
    }
  }
  if (!length) ListVector::Reserve(out, items.size());
  Vector& child = length ? ArrayVector::GetChildMutable(out) : ListVector::GetChildMutable(out);
  const size_t count = items.size();
  const Misfits bad_items =
      Read(std::move(items), Syntax::kLiteral, is_map ? StructVector::GetEntries(child)[1] : child);
  if (is_map) Read(std::move(keys), Syntax::kLiteral, StructVector::GetEntries(child)[0]);
  if (!length) ListVector::SetListSize(out, count);
  for (size_t row = 0; row < texts.size(); ++row) {
    const list_entry_t entry = entries[row];
    for (idx_t at = entry.offset; at < entry.offset + entry.length; ++at) {
      if (bad_items[at] != 0 || (is_map && FlatVector::IsNull(StructVector::GetEntries(child)[0], at)))
        misfits[row] = 1;
    }
    if (is_map && misfits[row] == 0 && entry.length > 1 && RepeatsKey(StructVector::GetEntries(child)[0], entry))
      misfits[row] = 1;
    if (!length) FlatVector::GetDataMutable<list_entry_t>(out)[row] = entry;
  }
  SetNullUnlessGiven(texts, misfits, out);
}

void ValueReader::ReadStructs(const Texts& texts, Vector& out, Misfits& misfits) {
  const child_list_t<LogicalType>& fields = StructType::GetChildTypes(out.GetType());
  identifier_map_t<size_t> positions;
  for (const auto& field : fields) positions.emplace(field.first, positions.size());
  std::vector<Texts> values(fields.size(), Texts(texts.size()));
  std::vector<LiteralMember> members;
  std::string room;
  for (size_t row = 0; row < texts.size(); ++row) {
    if (!texts[row]) continue;
    const bool is_named = texts[row]->ends_with('}');
    bool fits = SplitLiteral(*texts[row], members) && (is_named || members.size() == fields.size());
    for (size_t i = 0; fits && i < members.size(); ++i) {
      const auto named = is_named
                             ? positions.find(Identifier(std::string(TextOfLiteral(members[i].key, room).value_or(""))))
                             : positions.end();
      const size_t field = named == positions.end() ? i : named->second;
      // A field that the type lacks would be lost, and so would one of two with the same name.
      fits = (!is_named || named != positions.end()) && !values[field][row];
      if (fits) values[field][row] = members[i].value;
    }
    if (!fits) misfits[row] = 1;
  }
  for (size_t field = 0; field < fields.size(); ++field) {
    const Misfits bad = Read(std::move(values[field]), Syntax::kLiteral, StructVector::GetEntries(out)[field]);
    for (size_t row = 0; row < bad.size(); ++row) misfits[row] |= bad[row];
  }
  SetNullUnlessGiven(texts, misfits, out);
}

Misfits ValueReader::Convert(Vector& values, idx_t count, Vector& out) {
  const LogicalType from = values.GetType();
  const LogicalType to = out.GetType();
  if (from.id() == Id::VARIANT && to.id() != Id::VARIANT) {
    const Vector json = TryCastTo(session_, values, count, LogicalType::JSON());
    return Read(json, TextsOf(json, count), Syntax::kLiteral, out);
  }
  if (from.id() == Id::TIMESTAMP_TZ && IsLocalTime(to)) {
    // The hour that a zone repeats in autumn would not come back, but a local time is what the column is to hold.
    Vector local = TryCastTo(session_, values, count, LogicalType::TIMESTAMP);
    return Convert(local, count, out);
  }
  out.Reference(TryCastTo(session_, values, count, to));
  Misfits misfits(count);
  const bool takes_all = to.id() == Id::VARIANT || (to.id() == Id::VARCHAR && !to.IsJSONType());
  if (takes_all || from == to) return misfits;
  Vector back = TryCastTo(session_, out, count, from);
  SelectionVector differing(std::max<idx_t>(count, 1));
  const idx_t differences = VectorOperations::DistinctFrom(values, back, nullptr, count, &differing, nullptr);
  for (idx_t i = 0; i < differences; ++i) {
    const idx_t row = differing.get_index(i);
    // The FLOAT 0.1 is not the DOUBLE 0.1, but either is what was meant.
    misfits[row] = to.IsFloating() && out.GetValue(row).ToString() == values.GetValue(row).ToString() ? 0 : 1;
  }
  return misfits;
}

}  // namespace lamella::adapter
