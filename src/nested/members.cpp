#include "nested/members.h"

#include "column/nested.h"
#include "nested/json_text.h"
#include "nested/variant.h"

namespace lamella {
namespace {

std::optional<std::string_view> SplitJson(std::string_view text, std::vector<Member>& members, Column& memory) {
  json::Scanner in(text);
  const char* lead = text.data();
  in.SkipSpace();
  if (!in.Take('{')) return std::nullopt;
  in.SkipSpace();
  for (bool more = !in.Take('}'); more;) {
    const char* quote = in.position();
    if (!in.SkipString()) return std::nullopt;
    std::string_view key(quote + 1, in.position() - 1);
    if (in.had_escape()) {
      std::string plain;
      json::AppendUnquoted({quote, in.position()}, plain);
      key = memory.Copy(plain);
    }
    in.SkipSpace();
    if (!in.Take(':')) return std::nullopt;
    in.SkipSpace();
    const char* value = in.position();
    if (!in.SkipValue()) return std::nullopt;
    members.push_back({key, {lead, value}, std::string_view(value, in.position())});
    lead = in.position();
    in.SkipSpace();
    more = in.Take(',');
    if (!more && !in.Take('}')) return std::nullopt;
    in.SkipSpace();
  }
  in.SkipSpace();
  return in.done() ? std::optional(std::string_view(lead, in.position())) : std::nullopt;
}

/// Keys and values in turn, after a header of this size.
std::optional<std::string_view> SplitPairs(std::string_view value, size_t header, std::vector<Member>& members) {
  const char* lead = value.data();
  for (ElementReader reader(value.substr(header)); !reader.done(); lead = reader.position()) {
    const auto key = reader.Next();
    if (!key) return std::nullopt;
    members.push_back({*key, {lead, reader.position()}, reader.Next()});
  }
  return std::string_view(lead, value.data() + value.size());
}

std::string_view SplitFields(std::string_view value, std::vector<Member>& members, Column& memory) {
  int64_t position = 0;
  for (ElementReader reader(value); !reader.done(); ++position) {
    char* key = memory.Allocate(kMostElementOverhead);
    const char* end = PutVarint(ZigZag(position), key);
    memory.Unallocate(key + kMostElementOverhead - end);
    members.push_back({{key, end}, {}, reader.Next()});
  }
  return {};
}

}  // namespace

std::optional<std::string_view> SplitMembers(Shape::Type type, std::string_view value, std::vector<Member>& members,
                                             Column& memory) {
  const size_t before = members.size();
  std::optional<std::string_view> ending;
  if (type == Shape::Type::kStruct) {
    ending = SplitFields(value, members, memory);
  } else if (type == Shape::Type::kMap) {
    ending = SplitPairs(value, 0, members);
  } else if (type == Shape::Type::kJson) {
    ending = SplitJson(value, members, memory);
  } else if (variant::IsTree(value) && value[1] == variant::kObject) {
    ending = SplitPairs(value, variant::kHeaderBytes, members);
  }
  if (!ending) members.resize(before);
  return ending;
}

std::optional<Member> FindMember(Shape::Type type, std::string_view value, std::string_view key) {
  int64_t fields_before = type == Shape::Type::kStruct ? NumberOfElement(key) : 0;
  for (ElementReader reader(value); !reader.done();) {
    const bool found = type == Shape::Type::kStruct ? fields_before-- == 0 : reader.Next() == key;
    const auto element = reader.Next();
    if (found) return Member{.key = key, .value = element};
  }
  return std::nullopt;
}

std::string ObjectOf(Shape::Type type, std::string_view key, std::string_view value) {
  std::string object = type == Shape::Type::kJson ? "{" : variant::Header(variant::kObject);
  if (type == Shape::Type::kJson) {
    json::AppendQuoted(key, false, object);
    object.append(":").append(value).append("}");
  } else {
    AppendElement(object, key);
    AppendElement(object, value);
  }
  return object;
}

}  // namespace lamella
