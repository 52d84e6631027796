// A nested value is stored as bytes: a sequence of elements. A list's are its items, a struct's its fields, and a
// map's its keys and values in turn. An element is a varint (0 for NULL, else its size + 1) and then its bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "column/column.h"

namespace lamella {

/// The bytes of an element that holds a number.
inline std::string ElementOfNumber(int64_t number) {
  std::string bytes;
  ByteWriter(bytes).SignedVarint(number);
  return bytes;
}

inline int64_t NumberOfElement(std::string_view bytes) { return ByteReader(bytes).SignedVarint(); }

inline void AppendElement(std::string& sequence, std::optional<std::string_view> element) {
  ByteWriter out(sequence);
  out.Varint(element ? element->size() + 1 : 0);
  if (element) out.Raw(*element);
}

/// The most that an element takes beyond what `Column::ValueBytes` counts for its value.
constexpr size_t kMostElementOverhead = 10;

/// Writes an element, and returns its end.
inline char* PutElement(std::optional<std::string_view> element, char* out) {
  out = PutVarint(element ? element->size() + 1 : 0, out);
  return element ? PutBytes(*element, out) : out;
}

inline char* PutElement(const Column& column, size_t row, char* out) {
  if (column.IsNull(row)) return PutElement(std::nullopt, out);
  if (column.kind() == Kind::kBytes) return PutElement(column.String(row), out);
  char* end = PutVarint(ZigZag(column.Number(row)), out + 1);
  *out = static_cast<char>(end - out);
  return end;
}

/// Strings are not copied.
[[gnu::always_inline]] inline void AppendFromElement(std::optional<std::string_view> element, Column& out) {
  if (!element) {
    out.Append(std::nullopt);
  } else if (out.kind() == Kind::kBytes) {
    *out.ExtendStrings(1) = *element;
  } else {
    out.AppendNumber(NumberOfElement(*element));
  }
}

class ElementReader {
 public:
  explicit ElementReader(std::string_view sequence) : in_(sequence) {}

  bool done() const { return in_.done(); }
  const char* position() const { return in_.rest().data(); }

  /// Empty for NULL.
  std::optional<std::string_view> Next() {
    const uint64_t header = in_.Varint();
    if (header == 0) return std::nullopt;
    return in_.Raw(header - 1);
  }

 private:
  ByteReader in_;
};

/// Which elements of a nested value a test or an index looks at.
enum class Elements : uint8_t { kListItems, kMapKeys, kMapValues };

/// Calls `visit(bytes)` for each such element that is not NULL.
template <class Visit>
void ForEachElement(std::string_view sequence, Elements which, const Visit& visit) {
  bool is_key = true;
  for (ElementReader reader(sequence); !reader.done(); is_key = !is_key) {
    const auto element = reader.Next();
    if (element && (which == Elements::kListItems || is_key == (which == Elements::kMapKeys))) visit(*element);
  }
}

}  // namespace lamella
