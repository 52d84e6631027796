#include "plan/prune.h"

#include <algorithm>
#include <map>

#include "base/parallel.h"
#include "plan/prune_layers.h"
#include "table/table.h"

namespace lamella {
namespace {

constexpr size_t kParallelPartOpens = 32;
constexpr size_t kPartsBetweenCancelChecks = 64;

/// Counts the tablets, parts and granules of a choice of a table's granules.
class TabletCounter {
 public:
  explicit TabletCounter(const Table& table) : tablets_(table.parts.size()) {
    const uint64_t buckets = std::max(table.schema->buckets, 1U);
    if (!table.schema->partition_key.empty()) RankPartitions(table);
    for (size_t part = 0; part < tablets_.size(); ++part) {
      tablets_[part] = tablets_[part] * buckets + table.parts[part].part->info().tablet.bucket;
      tablet_limit_ = std::max(tablet_limit_, tablets_[part] + 1);
    }
  }

  /// `granules_of(part)` tells how many are chosen. Adds the tablets that have some to `list`, if given.
  template <class GranulesOf>
  PruneCounts Count(const GranulesOf& granules_of, std::vector<uint64_t>* list = nullptr) const {
    PruneCounts counts;
    std::vector<bool> seen(tablet_limit_);
    for (size_t part = 0; part < tablets_.size(); ++part) {
      const uint64_t granules = granules_of(part);
      if (granules == 0) continue;
      ++counts.parts;
      counts.granules += granules;
      if (seen[tablets_[part]]) continue;
      seen[tablets_[part]] = true;
      ++counts.tablets;
      if (list != nullptr) list->push_back(tablets_[part]);
    }
    return counts;
  }

 private:
  void RankPartitions(const Table& table) {
    using Partition = std::vector<NullableScalar>;
    const auto less = [](const Partition* left, const Partition* right) { return *left < *right; };
    std::map<const Partition*, uint64_t, decltype(less)> ranks;
    std::vector<const uint64_t*> rank_of_part;
    rank_of_part.reserve(table.parts.size());
    const Partition* previous = nullptr;
    for (const TablePart& part : table.parts) {
      const Partition& partition = part.part->info().tablet.partition;
      rank_of_part.push_back(previous != nullptr && *previous == partition ? rank_of_part.back() : &ranks[&partition]);
      previous = &partition;
    }
    uint64_t next = 0;
    for (auto& [partition, rank] : ranks) rank = next++;
    for (size_t part = 0; part < tablets_.size(); ++part) tablets_[part] = *rank_of_part[part];
  }

  std::vector<uint64_t> tablets_;
  uint64_t tablet_limit_ = 0;
};

class TablePruning {
 public:
  TablePruning(const Table& table, const Condition& condition, const PruneOptions& options, IoContext& io)
      : table_(table), options_(options), io_(io), leaves_(condition) {
    const TableSchema& schema = *table.schema;
    AddTabletPruners(schema, leaves_, pruners_);
    if (options.use_point_index) AddPointPruners(schema, leaves_, pruners_);
    if (options.use_primary_key) AddKeyPruner(schema, leaves_, pruners_);
    AddMinMaxPruner(schema, leaves_, options, pruners_);
    if (options.use_skip_indexes) AddSkipPruners(schema, leaves_, pruners_);
    result_.ranges.resize(table.parts.size());
    if (options.explain) kept_after_.assign(pruners_.size(), std::vector<uint64_t>(table.parts.size()));
  }

  PruneResult Run() && {
    const Verdict unaided = leaves_.condition().Judge([](const Condition&) { return Verdict::Maybe(); });
    std::vector<Progress> waiting;
    Progress progress{.state = PruneState(leaves_)};
    for (size_t part = 0; part < table_.parts.size() && unaided.can_be_true; ++part) {
      if (part % kPartsBetweenCancelChecks == kPartsBetweenCancelChecks - 1) io_.check_cancel();
      const uint32_t granules = table_.parts[part].part->info().granules;
      progress.part = part;
      progress.layer = 0;
      progress.state.Reset(granules);
      if (!unaided.can_be_false) progress.state.Narrow({{0, granules, true}});
      if (!Advance(progress, false)) waiting.push_back(progress);
    }
    if (!waiting.empty()) ParallelFor(waiting.size(), kParallelPartOpens, [&](size_t i) { Advance(waiting[i], true); });
    Report();
    return std::move(result_);
  }

 private:
  struct Progress {
    size_t part = 0;
    size_t layer = 0;
    PruneState state;
  };

  /// Takes a part through its remaining layers. False if it stopped at one that must wait for remote I/O.
  bool Advance(Progress& progress, bool may_fetch) {
    const Part& part = *table_.parts[progress.part].part;
    PruneState& state = progress.state;
    for (; progress.layer < pruners_.size(); ++progress.layer) {
      if (!state.undecided().empty()) {
        if (!pruners_[progress.layer]->Apply(part, state, may_fetch, io_) && options_.at_scan_time) return false;
        state.Settle();
      }
      if (options_.explain) kept_after_[progress.layer][progress.part] = state.kept_granules();
    }
    result_.ranges[progress.part] = state.Finish();
    return true;
  }

  void Report() {
    PruneReport& report = result_.report;
    const TabletCounter counter(table_);
    report.total = counter.Count([&](size_t part) { return table_.parts[part].part->info().granules; });
    report.kept = counter.Count([&](size_t part) { return CountGranules(result_.ranges[part]); },
                                options_.explain ? &report.tablet_list : nullptr);
    std::ranges::sort(report.tablet_list);
    for (size_t number = 0; number < kept_after_.size(); ++number) {
      PruneLayer layer = pruners_[number]->Describe();
      layer.before = report.layers.empty() ? report.total : report.layers.back().after;
      layer.after = counter.Count([&](size_t part) { return kept_after_[number][part]; });
      report.layers.push_back(std::move(layer));
    }
  }

  const Table& table_;
  const PruneOptions& options_;
  IoContext& io_;
  PruneLeaves leaves_;
  Pruners pruners_;
  /// For EXPLAIN: the granules of each part that each layer left.
  std::vector<std::vector<uint64_t>> kept_after_;
  PruneResult result_;
};

}  // namespace

PruneResult Prune(const Table& table, const Condition& condition, const PruneOptions& options, IoContext& io) {
  return TablePruning(table, condition, options, io).Run();
}

}  // namespace lamella
