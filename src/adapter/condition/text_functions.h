#pragma once

#include <optional>

#include "adapter/paths/scan_columns.h"
#include "predicate/condition.h"

namespace lamella::adapter {

/// What a test of `lower(c)`, `upper(c)` or a value of the JSON in `c` says about the text of `c` itself, which can be
/// searched without decoding it. Empty for any other `subject`.
std::optional<Condition> TestOfSourceText(const ScanColumns& columns, const Expression& subject, const ValueTest& test);

}  // namespace lamella::adapter
