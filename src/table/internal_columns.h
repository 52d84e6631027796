// Integer columns that parts hold for the engine itself. No schema lists them.
#pragma once

#include "column/scalar.h"

namespace lamella {

constexpr ColumnId kFirstInternalColumn = 0xFFFFFF00;
/// In a replacing table: the row's place among those that its transaction inserted.
constexpr ColumnId kSequenceColumn = kFirstInternalColumn;
/// In a merged part of a replacing table: the commit that inserted the row.
constexpr ColumnId kCommitColumn = kFirstInternalColumn + 1;
/// In a merge's temporary parts: the id of the row in the merge's sources.
constexpr ColumnId kOriginColumn = kFirstInternalColumn + 2;

}  // namespace lamella
