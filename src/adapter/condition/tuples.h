#pragma once

#include "adapter/host.h"

namespace lamella::adapter {

/// A comparison such as `(a, b) > (1, 2)` or `(a, b) IN (…)`, in terms of its fields.
struct FieldwiseCondition {
  /// Null if it is no such comparison.
  unique_ptr<Expression> condition;
  /// If not, the comparison only implies it.
  bool is_equivalent = true;
};

FieldwiseCondition Fieldwise(ClientContext& context, const Expression& comparison);

}  // namespace lamella::adapter
