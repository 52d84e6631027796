#include "plan/prewhere.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <utility>

#include "plan/step_order.h"

namespace lamella {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// Conjuncts on columns whose sizes and selectivities are given. Column 99 is output only.
class PrewhereTest : public ::testing::Test {
 protected:
  PrewhereTest() {
    profile_.rows = 1000;
    profile_.columns[99].measured_bytes = 100;
    profile_.selectivity = [this](ColumnId column, const ValueTest&) { return passing_.at(column); };
  }

  Conjunct& Add(ColumnId column, double bytes, double passing, NumberRange range = {0, 9}) {
    profile_.columns[column].measured_bytes = bytes;
    passing_[column] = passing;
    conjuncts_.push_back({.position = static_cast<uint32_t>(conjuncts_.size()),
                          .columns = {column},
                          .condition = Condition::Test(column, {Kind::kInteger, NumberSet({range})})});
    return conjuncts_.back();
  }

  PrewherePlan Plan() const { return PlanPrewhere(conjuncts_, profile_, settings_); }

  std::vector<std::vector<size_t>> Steps() const {
    std::vector<std::vector<size_t>> steps;
    for (const Step& step : Plan().steps) steps.push_back(step.conjuncts);
    return steps;
  }

  std::vector<size_t> Order() const {
    std::vector<size_t> order;
    for (const auto& step : Steps()) order.insert(order.end(), step.begin(), step.end());
    return order;
  }

  std::map<ColumnId, double> passing_;
  std::vector<Conjunct> conjuncts_;
  TableProfile profile_;
  PrewhereSettings settings_;
};

TEST_F(PrewhereTest, ScoresBytesForEachRejectedRow) {
  Add(0, 0.1, 1);
  Add(1, 8, 0.5);
  Add(2, 1, 0.9);
  EXPECT_THAT(Order(), ElementsAre(2, 1, 0));
  const PrewherePlan plan = Plan();
  EXPECT_DOUBLE_EQ(plan.steps[1].score, 16);
  EXPECT_DOUBLE_EQ(plan.steps[1].survivors, 450);
  EXPECT_TRUE(std::isinf(plan.steps[2].score));
}

TEST_F(PrewhereTest, WithoutStatisticsBytesDecideAfterWhatIsPromising) {
  Add(0, 4, 0.1);
  Add(1, 2, 0.9);
  Add(2, 50, 0.9).equals_large_number = true;
  profile_.selectivity = nullptr;
  EXPECT_THAT(Order(), ElementsAre(2, 1, 0));
}

TEST_F(PrewhereTest, AColumnWithoutASizeCostsItsTypeAndWithNoSizesSurvivorsDecide) {
  Add(0, 0, 0.1);
  Add(1, 4, 0.5);
  profile_.columns[0] = {.type_bytes = 64};
  EXPECT_THAT(Order(), ElementsAre(1, 0));
  profile_.columns[1] = profile_.columns[99] = {.type_bytes = 4};
  EXPECT_THAT(Order(), ElementsAre(0, 1));
}

TEST_F(PrewhereTest, TheIndexUsesAKeyColumnOnlyBehindEqualities) {
  profile_.key = {0, 1, 2};
  Add(0, 1, 0.1, {1, 1});
  Add(2, 2, 0.1, {1, 1});
  Add(3, 3, 0.1);
  EXPECT_THAT(Order(), ElementsAre(1, 2, 0));
  Add(1, 1.5, 0.1, {1, 1});
  EXPECT_THAT(Order(), ElementsAre(2, 0, 3, 1));
  settings_.move_primary_key_columns_to_end_of_prewhere = false;
  EXPECT_THAT(Order(), ElementsAre(0, 3, 1, 2));
}

TEST_F(PrewhereTest, JoinFiltersFollowWrittenConditionsAndFewerColumnsBreakTies) {
  Add(0, 0.1, 0.1).origin = Conjunct::Origin::kJoin;
  Add(1, 2, 0.5).columns = {1, 2};
  profile_.columns[2].measured_bytes = 2;
  Add(3, 4, 0.5);
  EXPECT_THAT(Order(), ElementsAre(2, 1, 0));
}

TEST_F(PrewhereTest, OneColumnsConditionsAreAGroupButAnExplicitOrderStands) {
  Add(0, 9, 0.5);
  Add(1, 1, 0.5);
  Add(0, 9, 0.5);
  EXPECT_THAT(Steps(), ElementsAre(ElementsAre(1), ElementsAre(0, 2)));
  for (Conjunct& conjunct : conjuncts_) conjunct.origin = Conjunct::Origin::kPrewhere;
  EXPECT_THAT(Steps(), ElementsAre(ElementsAre(0), ElementsAre(1), ElementsAre(2)));
  EXPECT_THAT(Plan().steps[2].new_columns, IsEmpty());
}

TEST_F(PrewhereTest, AGuardOutranksGroupingAndScore) {
  Add(0, 1, 0.5);
  Add(1, 50, 0.99);
  Add(0, 1, 0.5).can_throw = true;
  Add(2, 0.1, 0.1);
  EXPECT_THAT(Order(), ElementsAre(3, 0, 1, 2));
  EXPECT_TRUE(Plan().steps.back().pinned);
  settings_.move_all_conditions_to_prewhere = false;
  EXPECT_THAT(Plan().above, ElementsAre(1, 2));
}

TEST_F(PrewhereTest, WhatNeedsEveryColumnStaysUnlessItRunsOnEncodedData) {
  Add(99, 100, 0.1);
  EXPECT_THAT(Order(), ElementsAre(0));
  conjuncts_[0].residual = Condition::Unknown();
  EXPECT_THAT(Plan().above, ElementsAre(0));
}

TEST_F(PrewhereTest, MovingCanStopAtATenthOfTheBytesOrAQuarterOfTheColumns) {
  settings_.move_all_conditions_to_prewhere = false;
  for (const ColumnId column : {0, 1, 2}) Add(column, 4 + column, 0.5);
  EXPECT_THAT(Plan().above, ElementsAre(2));
  for (auto& [column, cost] : profile_.columns) cost = {};
  EXPECT_THAT(Plan().above, ElementsAre(1, 2));
}

/// Runs steps of known cost and selectivity for many granules, and returns the order that they end in.
StepOrder::Order SettledOrder(const std::vector<Step>& steps, const std::vector<double>& cost,
                              const std::vector<double>& passing, double opening_cost = 0) {
  StepOrder order(steps);
  for (int granule = 0; granule < 500; ++granule) {
    double rows = 8192;
    for (const uint32_t step : order.current()) {
      const double rows_in = std::exchange(rows, rows * passing[step]);
      const double nanoseconds = rows_in * cost[step] + (granule < 3 && step == 0 ? opening_cost : 0);
      if (order.measuring()) order.Record(step, std::lround(rows_in), std::lround(rows), nanoseconds);
    }
    order.EndGranule(8192);
  }
  return order.best();
}

TEST(StepOrderTest, CorrectsAWrongPlanButMovesNothingAcrossAPinnedStep) {
  std::vector<Step> steps(3, {.bytes_per_row = 1, .survivors = 100});
  EXPECT_THAT(SettledOrder(steps, {20, 1, 1}, {0.9, 0.5, 0.05}), ElementsAre(2, 1, 0));
  steps[1].pinned = true;
  EXPECT_THAT(SettledOrder(steps, {20, 1, 1}, {0.9, 0.5, 0.05}), ElementsAre(0, 1, 2));
}

TEST(StepOrderTest, ASlowStartDoesNotCondemnARightPlan) {
  const std::vector<Step> steps(3, {.bytes_per_row = 1, .survivors = 100});
  EXPECT_THAT(SettledOrder(steps, {1, 2, 20}, {0.01, 0.5, 0.5}, 1e6), ElementsAre(0, 1, 2));
}

}  // namespace
}  // namespace lamella
