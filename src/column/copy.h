#pragma once

#include <cstddef>
#include <string_view>

#include "base/bytes.h"
#include "column/column.h"

namespace lamella {

/// What these rows take in a flat column of their own.
inline size_t MemoryOfRows(const Column& column, Rows rows) {
  if (column.kind() != Kind::kBytes) return rows.count * sizeof(int64_t);
  size_t bytes = rows.count * sizeof(std::string_view);
  for (uint32_t i = 0; i < rows.count; ++i) bytes += column.IsNull(rows[i]) ? 0 : column.String(rows[i]).size();
  return bytes;
}

/// Like `Column::AppendRows`, but it copies strings, so that `to` keeps no block or dictionary of `from` in memory.
/// Returns `MemoryOfRows`.
inline size_t AppendCopies(const Column& from, Rows rows, Column& to) {
  const size_t bytes = MemoryOfRows(from, rows);
  if (from.kind() != Kind::kBytes) {
    to.AppendRows(from, rows);
    return bytes;
  }
  const size_t first = to.size();
  char* memory = to.Allocate(bytes - rows.count * sizeof(std::string_view));
  std::string_view* views = to.ExtendStrings(rows.count);
  const char* end = memory + bytes - rows.count * sizeof(std::string_view);
  std::string_view previous;
  for (uint32_t i = 0; i < rows.count; ++i) {
    const bool is_null = from.IsNull(rows[i]);
    const std::string_view value = is_null ? std::string_view() : from.String(rows[i]);
    if (is_null) to.SetNull(first + i);
    if (i > 0 && SameView(value, previous)) {
      views[i] = views[i - 1];
      continue;
    }
    views[i] = {memory, value.size()};
    memory = PutBytes(previous = value, memory);
  }
  to.Unallocate(end - memory);
  return bytes;
}

}  // namespace lamella
