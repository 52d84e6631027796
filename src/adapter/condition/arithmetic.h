#pragma once

#include <optional>
#include <vector>

#include "adapter/host.h"
#include "scan/arithmetic.h"

namespace lamella::adapter {

/// Empty unless `expression` is sums, products and comparisons of integers, decimals and times. Its references are
/// positions among the inputs.
std::optional<std::vector<Arithmetic::Step>> AsArithmetic(ClientContext& context, const Expression& expression);

}  // namespace lamella::adapter
