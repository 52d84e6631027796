#include "plan/prune.h"

#include <algorithm>
#include <cassert>

#include "base/parallel.h"
#include "plan/prune_directory.h"
#include "plan/prune_layers.h"
#include "table/table.h"

namespace lamella {
namespace {

constexpr size_t kParallelPartOpens = 32;
constexpr size_t kPartsBetweenCancelChecks = 64;

class TablePruning {
 public:
  TablePruning(const Table& table, const Condition& condition, const PruneOptions& options, IoContext& io)
      : table_(table), options_(options), directory_(PruneDirectory::Of(table)), io_(io), leaves_(condition) {
    const TableSchema& schema = *table.schema;
    AddTabletPruners(schema, leaves_, pruners_);
    if (options.use_point_index) AddPointPruners(table, leaves_, options, pruners_);
    if (options.use_primary_key) AddKeyPruner(schema, leaves_, pruners_);
    AddMinMaxPruner(schema, leaves_, options, pruners_);
    if (options.use_skip_indexes) AddSkipPruners(schema, leaves_, pruners_);
    result_.ranges.resize(table.parts.size());
    if (options.explain) result_.kept_after.assign(pruners_.size(), std::vector<uint64_t>(table.parts.size()));
  }

  PruneResult Run() && {
    // What the condition says without any index: `WHERE false` is never true, and no WHERE at all is never false.
    const Verdict unaided = leaves_.condition().Judge([](const Condition&) { return Verdict::Maybe(); });
    // A point index can rule out most parts in one pass, before any is visited. EXPLAIN does without that short cut,
    // because it reports what each layer leaves in its turn.
    std::vector<uint8_t> excluded(table_.parts.size());
    if (!options_.explain) {
      for (const auto& pruner : pruners_) pruner->ExcludeParts(directory_, excluded, io_);
    }
    std::vector<Progress> waiting;
    Progress progress{.state = PruneState(leaves_)};
    const size_t candidates = options_.within ? options_.within->size() : table_.parts.size();
    for (size_t i = 0; i < candidates && unaided.can_be_true; ++i) {
      const PartSlice* slice = options_.within ? &(*options_.within)[i] : nullptr;
      const size_t part = slice != nullptr ? slice->part : i;
      assert(part < table_.parts.size());
      if (excluded[part] != 0) continue;
      if (part % kPartsBetweenCancelChecks == kPartsBetweenCancelChecks - 1) io_.check_cancel();
      const uint32_t granules = table_.parts[part].part->info().granules;
      if (table_.parts[part].part->info().is_unsaved()) ++io_.degraded;
      progress.layer = 0;
      progress.state.Reset(part, granules);
      if (slice != nullptr) progress.state.Narrow({{slice->begin, slice->end, false}});
      if (!unaided.can_be_false) progress.state.Narrow({{0, granules, true}});
      if (!Advance(progress, false)) waiting.push_back(progress);
    }
    if (!waiting.empty()) FetchAndFinish(waiting);
    Report();
    return std::move(result_);
  }

 private:
  struct Progress {
    size_t layer = 0;
    PruneState state;
  };

  /// Takes a part through its remaining layers. False if it stopped at one that must wait for remote I/O.
  bool Advance(Progress& progress, bool may_fetch) {
    const Part& part = *table_.parts[progress.state.part()].part;
    PruneState& state = progress.state;
    // A file that is not indexed yet has counted as degraded once.
    IoContext& io = part.info().is_unsaved() ? uncounted_ : io_;
    for (; progress.layer < pruners_.size(); ++progress.layer) {
      if (!state.undecided().empty()) {
        if (!pruners_[progress.layer]->Apply(part, state, may_fetch, io) && options_.at_scan_time) return false;
        state.Settle();
      }
      if (options_.explain) result_.kept_after[progress.layer][progress.state.part()] = state.kept_granules();
    }
    result_.ranges[progress.state.part()] = state.Finish();
    return true;
  }

  /// Parts that need remote files were set aside, so that their requests can be under way together. Files that serve
  /// many parts are asked for first, and those parts come last, so that no thread idles behind another's request.
  void FetchAndFinish(std::vector<Progress>& waiting) {
    const auto shared_read = [&](const Progress& one) { return pruners_[one.layer]->SharedReadOf(one.state.part()); };
    const auto sharing = std::ranges::partition(waiting, std::not_fn(shared_read));
    std::vector<const SharedRead*> reads;
    for (const Progress& progress : sharing) {
      if (std::ranges::count(reads, shared_read(progress)) == 0) reads.push_back(shared_read(progress));
    }
    ParallelFor(Executor::kIo, reads.size() + waiting.size(), kParallelPartOpens, [&](size_t i) {
      if (i < reads.size()) return (*reads[i])(io_);
      Advance(waiting[i - reads.size()], true);
    });
  }

  void Report() {
    for (size_t i = 0; options_.explain && i < pruners_.size(); ++i) {
      result_.report.layers.push_back(pruners_[i]->Describe());
    }
    CountKept(table_, options_.explain, result_);
  }

  const Table& table_;
  const PruneOptions& options_;
  const PruneDirectory& directory_;
  IoContext& io_;
  IoContext uncounted_;
  PruneLeaves leaves_;
  Pruners pruners_;
  PruneResult result_;
};

}  // namespace

void CountKept(const Table& table, bool explain, PruneResult& result) {
  const PruneDirectory& directory = PruneDirectory::Of(table);
  PruneReport& report = result.report;
  report.total = directory.total();
  report.tablet_list.clear();
  report.kept = directory.Count([&](size_t part) { return CountGranules(result.ranges[part]); },
                                explain ? &report.tablet_list : nullptr);
  std::ranges::sort(report.tablet_list);
  for (size_t i = 0; i < report.layers.size(); ++i) {
    report.layers[i].before = i == 0 ? report.total : report.layers[i - 1].after;
    report.layers[i].after = directory.Count([&](size_t part) { return result.kept_after[i][part]; });
  }
}

PruneResult Prune(const Table& table, const Condition& condition, const PruneOptions& options, IoContext& io) {
  return TablePruning(table, condition, options, io).Run();
}

}  // namespace lamella
