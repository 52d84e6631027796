// A join filter's condition as bytes, for other machines.
#pragma once

#include "base/bytes.h"
#include "predicate/condition.h"

namespace lamella {

/// `condition` is a set or a Bloom filter on one column, or an AND of such.
void WriteKeyCondition(ByteWriter& out, const Condition& condition);
Condition ReadKeyCondition(ByteReader& in, ColumnId column, Kind kind);

}  // namespace lamella
