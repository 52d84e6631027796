// Orders the conjuncts of a scan, as ClickHouse's MergeTreeWhereOptimizer does when it moves WHERE to PREWHERE. A
// conjunct is *moved* if it becomes part of a step inside the scan. One that is not moved runs in a filter above it.
//
// The aim is to run first what rejects the most rows for the fewest bytes read. One rule overrides that: a conjunct
// that can throw runs after all that were written before it, its *guards*. In
//
//     SELECT * FROM t WHERE kind = 'number' AND text::INT > 5
//
// the cast may be far more selective, but it would fail on rows of other kinds.
#include "plan/prewhere.h"

#include <algorithm>
#include <cassert>
#include <limits>
#include <numeric>
#include <set>
#include <tuple>

namespace lamella {
namespace {

using Origin = Conjunct::Origin;

/// With `move_all_conditions_to_prewhere` off, the steps may read this share of the query's bytes, or of its columns
/// where sizes are unknown.
constexpr double kMovedBytesShare = 0.10;
constexpr double kMovedColumnsShare = 0.25;

/// The conjuncts' positions in the order of the query's text. Join filters come last, so they guard nothing.
std::vector<size_t> WrittenOrder(std::span<const Conjunct> conjuncts) {
  std::vector<size_t> order(conjuncts.size());
  std::iota(order.begin(), order.end(), 0);
  // Two conjuncts can have one position, as when DuckDB has split a written condition. The one that can throw then goes
  // second, so that the other guards it.
  const auto place = [&](size_t i) {
    return std::tuple(conjuncts[i].origin == Origin::kJoin, conjuncts[i].position, conjuncts[i].can_throw, i);
  };
  std::ranges::sort(order, {}, place);
  return order;
}

/// Conjuncts on the same columns, which are estimated and moved together. Taken singly, each half of `x > 10 AND x <
/// 12` would seem to reject little. A conjunct that can throw is always alone in its group.
struct Group {
  std::vector<size_t> members;
  /// Its first member's place in the written order.
  size_t written = 0;
  /// The share of rows that pass all members.
  double selectivity = 1;
  /// Its cost, so lower is better: with statistics the bytes read for each rejected row, and without them for each row.
  double score = 0;
  /// A guess for tables without statistics: `id = 12345` rejects more than `flag = 1`.
  bool promising = false;
  /// The primary index has pruned by it, so most of the rows that are left will pass it.
  bool used_by_key = false;
};

/// A group's place among the steps. Members are compared in their order here, and the lesser rank runs first.
struct Rank {
  /// What the user wrote in PREWHERE runs before everything else, and as written.
  bool outside_prewhere = false;
  bool unpromising = false;
  bool used_by_key = false;
  /// A join's keys are unknown while planning, so its filter has no estimate to compete with.
  bool is_join_filter = false;
  double score = 0;
  size_t columns = 0;
  size_t written = 0;

  auto operator<=>(const Rank&) const = default;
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
    std::ranges::sort(waiting, {}, [&](const Group& group) { return RankOf(group); });
    survivors_ = static_cast<double>(profile_.rows);
    // Consider the groups best first, passing over any that must still wait for a guard. If a guard stays above the
    // scan, what it guards never gets its turn, and so stays above as well. Were `kind = 'number'` left above and
    // `text::INT > 5` moved, the cast would see every row.
    while (true) {
      const auto next = std::ranges::find_if(waiting, [&](const Group& group) { return GuardsHaveMoved(group); });
      if (next == waiting.end()) break;
      if (MayMove(*next)) Move(*next);
      waiting.erase(next);
    }
    std::ranges::copy_if(written_, std::back_inserter(plan_.above), [&](size_t i) { return !moved_[i]; });
    assert(std::ranges::all_of(plan_.above, [&](size_t i) { return conjuncts_[i].origin != Origin::kJoin; }) &&
           "only the scan can run a join filter");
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
    // Within a group, what the engine can test on encoded data goes before what DuckDB must compute: `s LIKE 'a%'`
    // before `md5(s) < 'f'`.
    for (Group& group : groups) {
      std::ranges::sort(group.members, {}, [&](size_t i) { return std::pair(conjuncts_[i].residual.has_value(), i); });
    }
    return groups;
  }

  /// The key columns that the primary index can narrow by: the first, and each further one while all before it are
  /// fixed by equality. With ORDER BY (a, b, c), `a = 1 AND b > 2 AND c = 3` gives a and b.
  std::set<ColumnId> UsableKeyColumns() const {
    std::set<ColumnId> usable;
    for (const ColumnId column : profile_.key) {
      usable.insert(column);
      const auto fixes = [&](const Condition& leaf) { return leaf.column() == column && leaf.test().PassingValues(1); };
      if (std::ranges::none_of(conjuncts_, [&](const Conjunct& conjunct) { return RestsOn(conjunct, fixes); })) break;
    }
    return usable;
  }

  /// Whether the conjunct is false wherever its chosen tests are. With the tests of `a` chosen, that holds for `a = 1
  /// OR a = 2`, and not for `a = 1 OR b = 2`.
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

  Rank RankOf(const Group& group) const {
    const Conjunct& first = First(group);
    const bool is_ours_to_place = first.origin != Origin::kPrewhere;
    if (!is_ours_to_place || !settings_.allow_reorder_prewhere_conditions) {
      return {.outside_prewhere = is_ours_to_place, .written = group.written};
    }
    return {.outside_prewhere = true,
            .unpromising = !group.promising,
            .used_by_key = group.used_by_key,
            .is_join_filter = first.origin == Origin::kJoin,
            .score = group.score,
            .columns = first.columns.size(),
            .written = group.written};
  }

  /// Whether the group is safe to run next: it cannot throw, or all that was written before it is in a step already.
  bool GuardsHaveMoved(const Group& group) const {
    if (!First(group).can_throw) return true;
    return std::all_of(written_.begin(), written_.begin() + static_cast<ptrdiff_t>(group.written),
                       [&](size_t guard) { return moved_[guard]; });
  }

  bool MayMove(const Group& group) {
    const Conjunct& first = First(group);
    if (first.origin != Origin::kWhere) return true;
    if (!settings_.optimize_move_to_prewhere || stopped_) return false;
    // A step pays by sparing other columns for the rows that it rejects. In `SELECT s FROM t WHERE md5(s) < 'f'` there
    // are no others, and `s` must be decoded anyway, so DuckDB may as well run the filter.
    const bool on_encoded_data = !first.residual;
    if (first.columns.size() == profile_.columns.size() && !on_encoded_data && !settings_.feeds_aggregate) return false;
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
    assert(GuardsHaveMoved(group));
    const Conjunct& first = First(group);
    if (!SharesLastStep(first))
      plan_.steps.push_back({.bytes_per_row = BytesPerRow(first.columns), .score = group.score});
    Step& step = plan_.steps.back();
    for (const size_t member : group.members) {
      assert(!moved_[member] && conjuncts_[member].columns == first.columns);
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

  /// Whether the conjunct joins the last step rather than start one. It does if it reads the same columns, unless it
  /// needs a step of its own: to be pinned because it can throw, or to be counted as a join filter.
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
  /// The conjuncts' positions, in written order.
  std::vector<size_t> written_;
  /// By conjunct.
  std::vector<bool> moved_;
  /// The columns of the steps so far.
  std::set<ColumnId> read_;
  double survivors_ = 0;
  /// The limit on moved columns has been reached.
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
