#pragma once

#include <optional>
#include <vector>

#include "predicate/value_test.h"

namespace lamella {

/// A tree of AND and OR over tests of single columns. `Not` pushes negation into the leaves, by SQL's three-valued
/// rules. What the engine does not understand is an unknown leaf, so "c implies t" is `And({t, Unknown()})`.
class Condition {
 public:
  enum class Op : uint8_t { kConstant, kUnknown, kTest, kAnd, kOr };

  /// True.
  Condition() = default;
  static Condition Constant(Truth truth);
  static Condition Unknown();
  static Condition Test(ColumnId column, ValueTest test);
  /// Both flatten their like, fold constants, and join the sets that test one column.
  static Condition And(std::vector<Condition> children);
  static Condition Or(std::vector<Condition> children);
  static Condition Not(const Condition& condition);

  Op op() const { return op_; }
  Truth constant() const { return constant_; }
  bool is_true() const { return op_ == Op::kConstant && constant_ == Truth::kTrue; }
  ColumnId column() const { return column_; }
  /// For kTest only.
  const ValueTest& test() const { return *test_; }
  const std::vector<Condition>& children() const { return children_; }

  bool HasUnknown() const;
  /// Ascending, without repeats.
  std::vector<ColumnId> Columns() const;

  /// The one evaluator behind every index: `judge(leaf)` gives the Verdict of a kTest node.
  template <class JudgeLeaf>
  Verdict Judge(const JudgeLeaf& judge) const {
    if (op_ == Op::kTest) return judge(*this);
    if (op_ == Op::kUnknown) return Verdict::Maybe();
    if (op_ == Op::kConstant) return Verdict::Of(constant_ == Truth::kTrue);
    const bool is_and = op_ == Op::kAnd;
    Verdict result = Verdict::Of(is_and);
    for (const Condition& child : children_) {
      const Verdict next = child.Judge(judge);
      result = is_and ? Verdict{result.can_be_true && next.can_be_true, result.can_be_false || next.can_be_false}
                      : Verdict{result.can_be_true || next.can_be_true, result.can_be_false && next.can_be_false};
      if (result == Verdict::Of(!is_and)) break;
    }
    return result;
  }

  /// Calls `visit(leaf)` for each kTest node. A node's address is stable while the root lives unmoved.
  template <class Visit>
  void ForEachTest(const Visit& visit) const {
    if (op_ == Op::kTest) visit(*this);
    for (const Condition& child : children_) child.ForEachTest(visit);
  }

  /// A copy in which each kTest node is `replace(leaf)`.
  template <class Replace>
  Condition MapTests(const Replace& replace) const {
    if (op_ == Op::kTest) return replace(*this);
    if (children_.empty()) return *this;
    std::vector<Condition> mapped;
    mapped.reserve(children_.size());
    for (const Condition& child : children_) mapped.push_back(child.MapTests(replace));
    return Combine(op_, std::move(mapped));
  }

 private:
  static Condition Combine(Op op, std::vector<Condition> children);

  Op op_ = Op::kConstant;
  Truth constant_ = Truth::kTrue;
  ColumnId column_ = 0;
  std::optional<ValueTest> test_;
  std::vector<Condition> children_;
};

}  // namespace lamella
