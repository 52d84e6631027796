#pragma once

#include <optional>
#include <vector>

#include "adapter/groups/scan_groups.h"
#include "adapter/scan/bind_data.h"

namespace lamella::adapter {

/// Chooses the groups that a scan gives, as it rewrites the expressions above the scan in terms of them. It changes
/// nothing itself. In what it takes, a BoundReferenceExpression is a logical index of the scan; in what it gives, it is
/// a position in `outputs()`. Columns from elsewhere stay as they are.
class GroupPlanner {
 public:
  /// `may_throw`: every row of the scan reaches the expressions, so the scan may compute one that can fail.
  GroupPlanner(ClientContext& context, const ScanBindData& scan, bool may_throw)
      : context_(context), scan_(scan), may_throw_(may_throw) {}

  const std::vector<GroupOutput>& outputs() const { return outputs_; }
  /// About how many groups there will be. What is not known counts for little.
  double EstimateGroups() const;

  /// An expression that has one value in each group.
  unique_ptr<Expression> OverKeys(const Expression& expression);
  /// The same for a column that only one join reads.
  unique_ptr<Expression> KeyOfJoin(const Expression& key, GroupColumn::Join join);
  /// Null if the aggregate cannot be made of groups.
  unique_ptr<Expression> OverGroups(const BoundAggregateExpression& aggregate);
  unique_ptr<Expression> RowCount() { return Output({.role = GroupColumn::Role::kRows}); }

 private:
  /// A part of an expression that can be a key.
  struct Atom {
    GroupOutput output;
    double values = 1;
  };

  std::optional<Atom> AtomOf(const Expression& expression) const;
  /// The product of the values of the atoms that make up `expression`.
  double ValuesOf(const Expression& expression) const;
  double ValuesOfColumn(idx_t index, int64_t step) const;
  bool IsComputable(const Expression& expression) const;

  unique_ptr<BoundAggregateExpression> OverMeasures(std::string_view name, const Expression& argument);
  unique_ptr<BoundAggregateExpression> OverWeightedKeys(std::string_view name, const Expression& argument);
  unique_ptr<Expression> Output(GroupOutput output, double values = 1);

  ClientContext& context_;
  const ScanBindData& scan_;
  bool may_throw_;
  std::vector<GroupOutput> outputs_;
  /// For each output, about how many values it has as a key.
  std::vector<double> values_;
  mutable std::map<idx_t, std::optional<double>> distinct_;
};

}  // namespace lamella::adapter
