#pragma once

#include <memory>
#include <vector>

#include "adapter/paths/scan_columns.h"
#include "scan/scan_request.h"

namespace lamella::adapter {

/// A `GroupColumn` in DuckDB's terms, in which it can travel to a worker.
struct GroupOutput {
  LogicalType type() const;
  std::string Describe() const;

  GroupColumn::Role role = GroupColumn::Role::kRows;
  /// Over logical indexes of the scan. Null for kRows.
  std::shared_ptr<const Expression> expression;
  GroupColumn::Steps steps;
  std::optional<GroupColumn::Join> join;
};

/// Whether the engine can tell, from encoded data alone, where a condition is true, false and NULL.
bool IsTestable(ClientContext& context, const ScanColumns& columns, const Expression& condition);

/// Has `request` give these groups in place of its outputs.
void RequestGroups(ClientContext& context, const ScanColumns& columns, const std::vector<GroupOutput>& outputs,
                   ScanRequest& request);

/// Makes them the columns of `get`, in order.
void OfferGroups(const std::vector<GroupOutput>& outputs, LogicalGet& get);

}  // namespace lamella::adapter
