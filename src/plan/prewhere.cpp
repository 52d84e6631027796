#include "plan/prewhere.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>
#include <tuple>

namespace lamella {
namespace {

using Origin = Conjunct::Origin;

constexpr double kMovedBytesShare = 0.10;
constexpr double kMovedColumnsShare = 0.25;

std::vector<size_t> WrittenOrder(std::span<const Conjunct> conjuncts) {
  std::vector<size_t> order(conjuncts.size());
  std::iota(order.begin(), order.end(), 0);
  // Of two conjuncts that claim one place, the one that can throw is the later.
  const auto place = [&](size_t i) {
    return std::tuple(conjuncts[i].origin == Origin::kJoin, conjuncts[i].position, conjuncts[i].can_throw, i);
  };
  std::ranges::sort(order, {}, place);
  return order;
}

/// Conjuncts on the same columns, which are estimated and moved together.
struct Group {
  std::vector<size_t> members;
  /// Its first member's place in the written order.
  size_t written = 0;
  double selectivity = 1;
  double score = 0;
  bool promising = false;
  bool used_by_key = false;
};

class PrewherePlanner {
 public:
  PrewherePlanner(std::span<const Conjunct> conjuncts, const TableProfile& profile, const PrewhereSettings& settings)
      : conjuncts_(conjuncts),
        profile_(profile),
        settings_(settings),
        written_(WrittenOrder(conjuncts)),
        moved_(conjuncts.size()) {}

  PrewherePlan Plan() {
    std::vector<Group> waiting = FormGroups();
    const std::set<ColumnId> usable_key = UsableKeyColumns();
    for (Group& group : waiting) Estimate(group, usable_key);
    std::ranges::sort(waiting, {}, [&](const Group& group) { return Rank(group); });
    survivors_ = static_cast<double>(profile_.rows);
    // Take the best group whose guards have all moved. A group that stays takes those that it guards with it.
    while (true) {
      const auto next = std::ranges::find_if(waiting, [&](const Group& group) { return GuardsHaveMoved(group); });
      if (next == waiting.end()) break;
      if (MayMove(*next)) Move(*next);
      waiting.erase(next);
    }
    std::ranges::copy_if(written_, std::back_inserter(plan_.above), [&](size_t i) { return !moved_[i]; });
    return std::move(plan_);
  }

 private:
  const Conjunct& First(const Group& group) const { return conjuncts_[group.members.front()]; }

  std::vector<Group> FormGroups() const {
    const auto may_join = [&](const Conjunct& conjunct) {
      return settings_.allow_reorder_prewhere_conditions && conjunct.origin == Origin::kWhere && !conjunct.can_throw;
    };
    std::vector<Group> groups;
    for (size_t place = 0; place < written_.size(); ++place) {
      const Conjunct& conjunct = conjuncts_[written_[place]];
      auto group = std::ranges::find_if(groups, [&](const Group& other) {
        return may_join(conjunct) && may_join(First(other)) && First(other).columns == conjunct.columns;
      });
      if (group == groups.end()) group = groups.insert(group, {.written = place});
      group->members.push_back(written_[place]);
    }
    // Within a group, tests on encoded data go first.
    for (Group& group : groups) {
      std::ranges::sort(group.members, {}, [&](size_t i) { return std::pair(conjuncts_[i].residual.has_value(), i); });
    }
    return groups;
  }

  /// The key's first column, and each further one while all before it are fixed by equality.
  std::set<ColumnId> UsableKeyColumns() const {
    std::set<ColumnId> usable;
    for (const ColumnId column : profile_.key) {
      usable.insert(column);
      const auto fixes = [&](const Condition& leaf) { return leaf.column() == column && leaf.test().PassingValues(1); };
      if (std::ranges::none_of(conjuncts_, [&](const Conjunct& conjunct) { return RestsOn(conjunct, fixes); })) break;
    }
    return usable;
  }

  /// Whether the conjunct fails wherever the chosen tests do.
  template <class Chosen>
  static bool RestsOn(const Conjunct& conjunct, const Chosen& chosen) {
    const auto judge = [&](const Condition& leaf) { return chosen(leaf) ? Verdict::Never() : Verdict::Maybe(); };
    return !conjunct.condition.Judge(judge).can_be_true;
  }

  double BytesPerRow(const std::vector<ColumnId>& columns) const {
    double bytes = 0;
    for (const ColumnId column : columns) bytes += profile_.columns.at(column).bytes();
    return bytes;
  }

  void Estimate(Group& group, const std::set<ColumnId>& usable_key) const {
    std::vector<const Conjunct*> members;
    for (const size_t member : group.members) members.push_back(&conjuncts_[member]);
    group.selectivity = profile_.Selectivity(members);
    const double bytes = BytesPerRow(First(group).columns);
    if (!profile_.selectivity) {
      group.score = bytes;
      group.promising = std::ranges::any_of(members, &Conjunct::equals_large_number);
    } else if (group.selectivity >= 1) {
      group.score = std::numeric_limits<double>::infinity();
    } else if (profile_.HasSizes()) {
      group.score = bytes / (1 - group.selectivity);
    } else {
      group.score = group.selectivity * static_cast<double>(profile_.rows);
    }
    const auto on_key = [&](const Condition& leaf) { return usable_key.contains(leaf.column()); };
    group.used_by_key = settings_.move_primary_key_columns_to_end_of_prewhere &&
                        std::ranges::all_of(members, [&](const Conjunct* member) { return RestsOn(*member, on_key); });
  }

  std::tuple<bool, bool, bool, bool, double, size_t, size_t> Rank(const Group& group) const {
    const Conjunct& first = First(group);
    const bool moved_by_us = first.origin != Origin::kPrewhere;
    if (!moved_by_us || !settings_.allow_reorder_prewhere_conditions) {
      return {moved_by_us, false, false, false, 0, 0, group.written};
    }
    return {true,        !group.promising,     group.used_by_key, first.origin == Origin::kJoin,
            group.score, first.columns.size(), group.written};
  }

  bool GuardsHaveMoved(const Group& group) const {
    if (!First(group).can_throw) return true;
    return std::all_of(written_.begin(), written_.begin() + static_cast<ptrdiff_t>(group.written),
                       [&](size_t guard) { return moved_[guard]; });
  }

  bool MayMove(const Group& group) {
    const Conjunct& first = First(group);
    if (first.origin != Origin::kWhere) return true;
    if (!settings_.optimize_move_to_prewhere || stopped_) return false;
    // Decoding every queried column inside the scan saves nothing.
    const bool on_encoded_data = !first.residual;
    if (first.columns.size() == profile_.columns.size() && !on_encoded_data) return false;
    stopped_ = !settings_.move_all_conditions_to_prewhere && !plan_.steps.empty() && WouldMoveTooMuch(first.columns);
    return !stopped_;
  }

  bool WouldMoveTooMuch(const std::vector<ColumnId>& columns) const {
    const bool by_bytes = profile_.HasSizes();
    double queried = 0;
    double moved = 0;
    for (const auto& [column, cost] : profile_.columns) {
      const double weight = by_bytes ? cost.bytes() : 1;
      queried += weight;
      if (read_.contains(column) || std::ranges::binary_search(columns, column)) moved += weight;
    }
    return moved > queried * (by_bytes ? kMovedBytesShare : kMovedColumnsShare);
  }

  void Move(const Group& group) {
    const Conjunct& first = First(group);
    if (!SharesLastStep(first))
      plan_.steps.push_back({.bytes_per_row = BytesPerRow(first.columns), .score = group.score});
    Step& step = plan_.steps.back();
    for (const size_t member : group.members) {
      step.conjuncts.push_back(member);
      moved_[member] = true;
    }
    for (const ColumnId column : first.columns) {
      if (read_.insert(column).second) step.new_columns.push_back(column);
    }
    survivors_ *= group.selectivity;
    step.survivors = survivors_;
    step.pinned = step.pinned || first.can_throw || first.origin == Origin::kPrewhere ||
                  !settings_.allow_reorder_prewhere_conditions || !settings_.adaptive_prewhere;
  }

  bool SharesLastStep(const Conjunct& conjunct) const {
    if (plan_.steps.empty()) return false;
    if (!settings_.enable_multiple_prewhere_read_steps) return true;
    const Conjunct& last = conjuncts_[plan_.steps.back().conjuncts.back()];
    return last.columns == conjunct.columns && last.origin != Origin::kJoin && conjunct.origin != Origin::kJoin &&
           !conjunct.can_throw;
  }

  std::span<const Conjunct> conjuncts_;
  const TableProfile& profile_;
  const PrewhereSettings& settings_;
  std::vector<size_t> written_;
  std::vector<bool> moved_;
  std::set<ColumnId> read_;
  double survivors_ = 0;
  bool stopped_ = false;
  PrewherePlan plan_;
};

}  // namespace

PrewherePlan PlanPrewhere(std::span<const Conjunct> conjuncts, const TableProfile& profile,
                          const PrewhereSettings& settings) {
  return PrewherePlanner(conjuncts, profile, settings).Plan();
}

PrewherePlan PlanAsWritten(std::span<const Conjunct> conjuncts) {
  PrewherePlan plan;
  for (const size_t i : WrittenOrder(conjuncts)) {
    plan.steps.push_back({.conjuncts = {i}, .new_columns = conjuncts[i].columns, .pinned = true});
  }
  return plan;
}

}  // namespace lamella
