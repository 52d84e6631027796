// VARIANT vectors to and from the trees of nested/variant.h.
#pragma once

#include "adapter/host.h"
#include "column/column.h"

namespace lamella::adapter {

/// `flat` is flat at every depth. A NULL row is appended as empty bytes.
void AppendVariants(const Vector& flat, idx_t count, Column& out);

/// Sets the rows of `out` that are not NULL in `column`.
void FillVariants(const Column& column, Vector& out);

}  // namespace lamella::adapter
