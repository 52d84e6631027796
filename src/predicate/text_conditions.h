// What LIKE, ILIKE and regular expressions say about a column of text.
#pragma once

#include <optional>
#include <string_view>

#include "predicate/condition.h"

namespace lamella {

/// Exact unless the pattern has a `_`.
Condition LikeCondition(ColumnId column, std::string_view pattern, std::optional<char> escape = std::nullopt);
/// Never exact.
Condition CaselessLikeCondition(ColumnId column, std::string_view pattern);
/// The literals that every match of a case-sensitive RE2 expression holds. Never exact.
Condition RegexCondition(ColumnId column, std::string_view regex);

}  // namespace lamella
