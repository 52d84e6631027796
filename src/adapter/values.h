// The one mapping between DuckDB's values and the engine's, for writers and probes alike.
#pragma once

#include "adapter/host.h"
#include "column/column.h"

namespace lamella::adapter {

Kind KindOf(const LogicalType& type);

/// Whether the engine's order and equality are DuckDB's for this type, any collation aside. They are not for nested
/// types, intervals, times with a zone, bit strings and big numbers.
bool IsOrdered(const LogicalType& type);

/// Appends the first `count` values of `vector` to `out`, copying their bytes.
void AppendVector(const Vector& vector, idx_t count, Column& out);
/// The same, but strings may stay in `vector`, without padding behind them. `out` is then good only for copying from,
/// and only while `vector` is unchanged.
void AppendViews(const Vector& vector, idx_t count, Column& out);

NullableScalar ToScalar(const Value& value);
Value ToValue(const NullableScalar& scalar, const LogicalType& type);

/// A value that is not NULL, as an element of a nested value.
std::string ToElement(const Value& value);

/// Hands columns to DuckDB. It remembers the latest dictionary, so keep one for each output column and thread.
class VectorFiller {
 public:
  /// Sets `out`, a flat vector that has no NULLs yet and room for all of `column`, and may leave it of another form.
  /// Strings are shared, not copied.
  void Fill(const Column& column, Vector& out);

 private:
  void FillDictionary(const Column& column, Vector& out);

  std::shared_ptr<const Column> dictionary_;
  buffer_ptr<DictionaryEntry> converted_;
};

/// A long text is not copied.
void PutString(std::string_view text, string_t& out);

}  // namespace lamella::adapter
