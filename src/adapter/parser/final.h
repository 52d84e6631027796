// FINAL reaches a Lamella catalog inside an AT clause, which is all that DuckDB passes on from a table reference.
#pragma once

#include "adapter/host.h"
#include "duckdb/catalog/entry_lookup_info.hpp"
#include "duckdb/planner/tableref/bound_at_clause.hpp"

namespace lamella::adapter {

/// `t FINAL` is `t AT (FINAL => NULL)`, and `t FINAL AT (VERSION => 1)` is `t AT ("FINAL VERSION" => 1)`.
inline constexpr std::string_view kFinalUnit = "FINAL";

inline bool IsFinalLookup(const EntryLookupInfo& lookup) {
  return lookup.GetAtClause() && lookup.GetAtClause()->Unit().GetIdentifierName().starts_with(kFinalUnit);
}

/// The AT clause without FINAL. Nothing if it asks for the present.
inline std::optional<BoundAtClause> TimeTravelOf(optional_ptr<const BoundAtClause> at) {
  if (!at || at->Unit().GetIdentifierName() == kFinalUnit) return std::nullopt;
  const std::string& unit = at->Unit().GetIdentifierName();
  return BoundAtClause(Identifier(unit.substr(unit.rfind(' ') + 1)), at->GetValue());
}

}  // namespace lamella::adapter
