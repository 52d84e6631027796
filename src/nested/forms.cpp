#include "nested/forms.h"

#include <array>
#include <cstring>

#include "column/spelling.h"
#include "nested/json_text.h"
#include "nested/variant.h"

namespace lamella {
namespace {

Unpacked UnpackEscaped(std::string_view quoted, Column& memory) {
  std::string text;
  json::AppendUnquoted(quoted, text);
  for (const Form form : {Form::kText, Form::kAsciiText}) {
    std::string again;
    json::AppendQuoted(text, form == Form::kAsciiText, again);
    if (again == quoted) return {form, 0, memory.Copy(text)};
  }
  return {Form::kOther, 0, quoted};
}

Unpacked UnpackJson(std::string_view text, Column& memory) {
  json::Scanner in(text);
  if (text.starts_with('{') || text.starts_with('[') || !in.SkipValue() || !in.done()) return {Form::kWhole, 0, text};
  if (text.front() == '"') {
    return in.had_escape() ? UnpackEscaped(text, memory) : Unpacked{Form::kText, 0, text.substr(1, text.size() - 2)};
  }
  if (text == "null") return {Form::kOwnNull};
  if (text == "true" || text == "false") return {Form::kBoolean, 0, text};
  if (SpelledInteger(text)) return {Form::kInteger, 0, text};
  return {json::IsShortestDecimal(text) ? Form::kDecimal : Form::kOther, 0, text};
}

bool IsSignedType(uint8_t type) { return type >= variant::kInt8 && type <= variant::kInt64; }
bool IsIntegerType(uint8_t type) { return IsSignedType(type) || (type >= variant::kUInt8 && type <= variant::kUInt64); }

Unpacked UnpackVariant(std::string_view stored, Column& memory) {
  if (!variant::IsTree(stored)) return {Form::kWhole, 0, stored};
  const auto type = static_cast<uint8_t>(stored[1]);
  const std::string_view payload = stored.substr(variant::kHeaderBytes);
  if (type == variant::kObject || type == variant::kArray) return {Form::kWhole, 0, stored};
  if (type == variant::kText) return {Form::kText, 0, payload};
  if (type == variant::kNull) return {Form::kOwnNull};
  if (type == variant::kTrue || type == variant::kFalse) {
    return {Form::kBoolean, 0, memory.Copy(type == variant::kTrue ? "true" : "false")};
  }
  if (!IsIntegerType(type) || payload.size() != variant::PayloadBytes(type)) return {Form::kOther, 0, stored};
  const bool is_negative = IsSignedType(type) && (payload.back() & 0x80) != 0;
  int64_t number = is_negative ? -1 : 0;
  std::memcpy(&number, payload.data(), payload.size());
  if ((number < 0) != is_negative) return {Form::kOther, 0, stored};
  std::array<char, kLongestInteger> room{};
  return {Form::kInteger, type, memory.Copy(SpellInteger(number, room.data()))};
}

void AppendPackedVariant(const Unpacked& value, std::string& out) {
  if (value.form == Form::kInteger) {
    const std::optional<int64_t> number = SpelledInteger(value.content);
    if (!number || !IsIntegerType(value.detail)) throw DamagedData("a VARIANT's integer is malformed");
    out.append({'\0', static_cast<char>(value.detail)});
    out.append(reinterpret_cast<const char*>(&*number), variant::PayloadBytes(value.detail).value_or(0));
  } else if (value.form == Form::kBoolean) {
    out += variant::Header(value.content == "true" ? variant::kTrue : variant::kFalse);
  } else {
    out.append({'\0', static_cast<char>(value.form == Form::kText ? variant::kText : variant::kNull)});
    out += value.content;
  }
}

}  // namespace

Unpacked Unpack(Shape::Type type, std::string_view value, Column& memory) {
  if (type == Shape::Type::kJson) return UnpackJson(value, memory);
  return type == Shape::Type::kVariant ? UnpackVariant(value, memory) : Unpacked{Form::kWhole, 0, value};
}

void AppendPacked(Shape::Type type, const Unpacked& value, std::string& out) {
  const bool stands_as_it_is = HasContent(value.form) && value.form < Form::kText;
  if (type == Shape::Type::kVariant && !stands_as_it_is) {
    AppendPackedVariant(value, out);
  } else if (value.form == Form::kText || value.form == Form::kAsciiText) {
    json::AppendQuoted(value.content, value.form == Form::kAsciiText, out);
  } else {
    out += value.form == Form::kOwnNull ? "null" : value.content;
  }
}

}  // namespace lamella
