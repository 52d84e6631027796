// The ways in which one text can be read. The loader chooses a column's type and spelling from those of its values.
#pragma once

#include <array>

#include "adapter/loading/value_reader.h"

namespace lamella::adapter {

/// A bit for each of `kReadingNames`.
using Readings = uint32_t;

constexpr auto kReadingNames = std::to_array<std::string_view>(
    {// The types that would keep all that the text says. Some depend on the decimal mark.
     "BOOLEAN", "BIGINT point", "BIGINT comma", "DOUBLE point", "DOUBLE comma", "UBIGINT", "HUGEINT", "DATE",
     "TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMPTZ", "TIMESTAMPTZ_NS", "VARCHAR", "BOOLEAN[]", "BIGINT[]", "DOUBLE[]",
     "VARCHAR[]", "VARIANT",
     // The spellings in which it is a number or a date at all.
     "point", "comma", "dmy", "mdy", "ymd",
     // No two of those spellings give different values.
     "one number", "one day",
     // In that spelling it may as well be a list, a version or a code; or it hardly is.
     "faint point", "faint comma", "faint day", "clear point", "clear comma", "clear day",
     // It has no comma.
     "no comma"});

/// Empty for a text that means NULL, unless its column is one of text.
std::optional<Readings> ReadingsOf(std::string_view text, Syntax syntax);

/// Whether it has all of these readings, or stands for NULL.
bool HasReadings(std::string_view text, Syntax syntax, Readings required);

}  // namespace lamella::adapter
