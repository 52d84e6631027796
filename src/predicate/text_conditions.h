// What LIKE, ILIKE and regular expressions say about a column of text.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "predicate/condition.h"

namespace lamella {

/// Exact unless the pattern has a `_`.
Condition LikeCondition(ColumnId column, std::string_view pattern, std::optional<char> escape = std::nullopt);
/// Exact only for one run of ASCII between two `%`.
Condition CaselessLikeCondition(ColumnId column, std::string_view pattern);
/// The literals that every match of an RE2 expression holds. Never exact.
Condition RegexCondition(ColumnId column, std::string_view regex, bool caseless = false);

/// True at least of text that holds each of `texts`, in any case. It passes over the letters that are `unsure`, given
/// in lower case, and all that is not ASCII.
Condition HoldsCaseless(ColumnId column, std::span<const std::string> texts, std::string_view unsure);

}  // namespace lamella
