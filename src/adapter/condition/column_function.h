#pragma once

#include "adapter/condition/row_function.h"
#include "predicate/condition.h"

namespace lamella::adapter {

/// An expression of one column, through which tests are carried in both directions: `year(ts) = 2026` becomes a range
/// of `ts`, and a range of `ts` becomes a range of a stored `toYYYYMM(ts)`. It reads from the expression only whether
/// it is monotonic. The values come from running it in DuckDB, so they are the ones that the query sees.
class ColumnFunction {
 public:
  /// Every reference in `expression` is to a column of `type`. `is_utc`: it was bound in UTC.
  ColumnFunction(ClientContext& context, const Expression& expression, LogicalType type, bool is_utc);

  /// A condition on the column that means the same as `test` of the expression. It may hold unknowns.
  Condition Preimage(ColumnId column, const ValueTest& test);
  /// A test of the expression that holds wherever `test` of the column does.
  std::optional<ValueTest> Image(const ValueTest& test);

 private:
  /// How the expression's value moves as the column's rises.
  struct Shape {
    bool falls = false;
    /// It is defined and monotonic for every value of the type, infinities included.
    bool total = true;
    /// It begins with a step between local time and UTC, which jumps back where clocks do.
    bool zoned = false;
    /// Those may be other clocks than the session's.
    bool has_other_clocks = false;
  };

  std::optional<Shape> ShapeOf(const Expression& expression, bool is_utc) const;
  /// Empty if DuckDB throws.
  std::optional<Column> Apply(const Column& inputs);
  /// The values at `points`. If the expression falls, a point stands for the column's value `~point`, so that the
  /// values always rise with the points. Empty if any is NULL.
  std::optional<Column> RisingAt(const std::vector<int64_t>& points);
  /// For each target, the first point of `domain` whose value reaches it. Empty where there is none.
  std::optional<std::vector<std::optional<int64_t>>> Crossings(const std::vector<Scalar>& targets, NumberRange domain);
  std::optional<Condition> PreimageWithin(ColumnId column, const ValueTest& test, NumberRange domain);
  /// How far around `point` the expression may not be monotonic, because the clocks change near it. Mostly 0.
  int64_t SlackAt(int64_t point);
  std::optional<ValueTest> ImageOfValues(const std::vector<Scalar>& values, bool with_null);

  ClientContext& context_;
  const Expression& expression_;
  LogicalType type_;
  std::optional<Shape> shape_;
  std::optional<RowFunction> function_;
};

}  // namespace lamella::adapter
