// What the adapter keeps in the `notes` of tables, columns and catalog objects.
#pragma once

#include "adapter/host.h"
#include "dialect/table_definition.h"

namespace lamella::adapter {

using Notes = std::map<std::string, std::string>;

inline constexpr const char* kCommentNote = "comment";
/// Of a column or a type: the types of the database that it was declared with. See `NoteNamedTypes`.
inline constexpr const char* kNamedTypeList = "named_type";

/// Of a view: this and the name of one of its columns.
inline constexpr const char* kColumnCommentNote = "comment_on.";

// Of a table.
/// The expiry of the first TTL rule. Every note of the TTL starts with this; see `TtlRulesOf`.
inline constexpr const char* kTtlNote = "ttl";
/// Present if the expressions call `toString`, and mean by it what a query does; see `WithPresentSpelling`.
inline constexpr const char* kPresentToStringNote = "present_to_string";
inline constexpr const char* kForceCodecsNote = "force_codecs";
inline constexpr const char* kCheckList = "check";
/// Present if a lake's columns follow its files.
inline constexpr const char* kInferredNote = "inferred_columns";

// Of a column.
inline constexpr const char* kCodecNote = "codec";
inline constexpr const char* kCodecMethodNote = "codec_method";
inline constexpr const char* kCodecLevelNote = "codec_level";
/// Present if an ordinary column's default reads other columns.
inline constexpr const char* kComputedDefaultNote = "computed_default";
/// Present if the default was not written, but is the zero of a ClickHouse type.
inline constexpr const char* kTypeDefaultNote = "type_default";
/// See `NoteExactType`.
inline constexpr const char* kExactTypeNote = "exact_type";
/// See `ZoneOf` and `EnumNumbersOf`.
inline constexpr const char* kZoneNote = "zone";
inline constexpr const char* kEnumNumbersNote = "enum_numbers";

/// The list of a table's clauses without effect at one place.
inline std::string IdleList(dialect::IdleClause::Place place) {
  return "idle" + std::to_string(static_cast<int>(place));
}

/// Empty if there is none.
inline std::string NoteOf(const Notes& notes, const std::string& key) {
  const auto found = notes.find(key);
  return found == notes.end() ? std::string() : found->second;
}

inline Value CommentOf(const Notes& notes) {
  return notes.contains(kCommentNote) ? Value(notes.at(kCommentNote)) : Value();
}

inline void SetComment(Notes& notes, const Value& comment, const std::string& key = kCommentNote) {
  notes.erase(key);
  if (!comment.IsNull()) notes[key] = comment.ToString();
}

inline std::string ListKey(const std::string& list, size_t position) { return list + "." + std::to_string(position); }

inline std::vector<std::string> ListOf(const Notes& notes, const std::string& list) {
  std::vector<std::string> items;
  while (notes.contains(ListKey(list, items.size()))) items.push_back(notes.at(ListKey(list, items.size())));
  return items;
}

inline void SetList(Notes& notes, const std::string& list, const std::vector<std::string>& items) {
  std::erase_if(notes, [&](const auto& note) { return note.first.starts_with(list + "."); });
  for (size_t position = 0; position < items.size(); ++position) notes[ListKey(list, position)] = items[position];
}

inline void AppendToList(Notes& notes, const std::string& list, const std::string& item) {
  notes[ListKey(list, ListOf(notes, list).size())] = item;
}

}  // namespace lamella::adapter
