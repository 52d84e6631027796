// The layers that read a part's metadata or its index files.
#include <algorithm>

#include "index/granule_bounds.h"
#include "index/index_probe.h"
#include "index/key_search.h"
#include "index/secondary_index.h"
#include "plan/prune_layers.h"
#include "plan/run_lookups.h"

namespace lamella {
namespace {

class KeyPruner final : public Pruner {
 public:
  KeyPruner(const PruneLeaves& leaves, std::vector<size_t> used, std::span<const KeyColumn> key, KeySearch search)
      : Pruner(leaves, {.type = PruneLayer::Type::kPrimaryKey}, std::move(used)),
        key_(key),
        search_(std::move(search)) {}

  bool Apply(const Part& part, PruneState& state, bool may_fetch, IoContext& io) override {
    for (const size_t leaf : used_) {
      if (const ColumnExtent* extent = part.info().FindExtent(leaves_[leaf].column())) {
        state.Learn(leaf, extent->Judge(leaves_[leaf].test()));
      }
    }
    state.Settle();
    if (state.undecided().empty()) return true;
    if (!may_fetch && !part.IsAtHand()) return false;
    const auto index = part.primary_index(io);
    if (index != nullptr && std::ranges::equal(index->key(), key_) && index->granules() == part.info().granules) {
      state.Narrow(search_.Run(*index));
    }
    return true;
  }

  PruneLayer Describe() const override {
    PruneLayer layer = Pruner::Describe();
    layer.binary_search = search_.is_binary();
    layer.columns.clear();
    for (const KeyColumn& column : key_) {
      const auto tests_it = [&](size_t leaf) { return leaves_[leaf].column() == column.column; };
      if (std::ranges::any_of(used_, tests_it)) layer.columns.push_back(column.column);
    }
    return layer;
  }

 private:
  std::span<const KeyColumn> key_;
  KeySearch search_;
};

/// Judges a test by its column's own bounds. False if the part has none to give.
bool LearnFromBounds(const TableSchema& schema, const Part& part, const PruneLeaves& leaves, size_t number,
                     PruneState& state, IoContext& io) {
  const PruneLeaf& leaf = leaves[number];
  if (const auto bounds = part.bounds(schema.RefOf(leaf.column()), io)) {
    if (bounds->kind() != leaf.test().kind() || bounds->granules() != part.info().granules) return false;
    state.Learn(number, bounds->Passing(leaf.test(), state.undecided()));
    return true;
  }
  // A part written before `ALTER TABLE t ADD COLUMN x INT DEFAULT 7` lacks x, and all its rows read as that one value.
  const ColumnSchema* column = schema.FindColumn(leaf.column());
  if (column == nullptr || column->path || column->role == ColumnRole::kExpression ||
      column->role == ColumnRole::kAlias || part.meta(io)->FindColumn(column->id) != nullptr) {
    return false;
  }
  state.Learn(number, Verdict::Of(leaf.test().PassesScalar(column->fill)));
  return true;
}

class MinMaxPruner final : public Pruner {
 public:
  MinMaxPruner(const TableSchema& schema, const PruneLeaves& leaves, std::vector<size_t> used)
      : Pruner(leaves, {.type = PruneLayer::Type::kMinMax}, std::move(used)), schema_(schema) {}

  bool Apply(const Part& part, PruneState& state, bool may_fetch, IoContext& io) override {
    if (part.info().is_unsaved()) return true;
    if (part.info().origin) {
      for (const size_t leaf : used_) {
        if (const ColumnExtent* extent = part.info().FindExtent(leaves_[leaf].column())) {
          state.Learn(leaf, extent->Judge(leaves_[leaf].test()));
        }
      }
      state.Settle();
      if (state.undecided().empty()) return true;
    }
    if (!may_fetch && !part.IsAtHand()) return false;
    for (const size_t leaf : used_) {
      if (!state.undecided().empty()) LearnFromBounds(schema_, part, leaves_, leaf, state, io);
    }
    return true;
  }

 private:
  const TableSchema& schema_;
};

/// A skip index or a global point index.
class IndexPruner final : public Pruner {
 public:
  IndexPruner(const TableSchema& schema, const IndexSpec& spec, const PruneLeaves& leaves, std::vector<size_t> used,
              std::vector<IndexProbe> probes)
      : Pruner(leaves, {.type = IsPoint(spec) ? PruneLayer::Type::kGlobalPoint : PruneLayer::Type::kSkip},
               std::move(used)),
        schema_(schema),
        spec_(spec),
        probes_(std::move(probes)) {}

  void set_at_scan_time(bool at_scan_time) { at_scan_time_ = at_scan_time; }

  /// Has the runs answer for the parts that they cover.
  void UseRuns(const RunCoverage& coverage, Store& store) {
    RunLookups& runs = runs_.emplace(coverage, probes_, store);
    for (size_t run = 0; run < coverage.runs().size(); ++run) {
      run_reads_.emplace_back([&runs, run](IoContext& io) { runs.Fetch(run, io); });
    }
  }

  static bool IsPoint(const IndexSpec& spec) { return spec.type == IndexType::kGlobalPoint; }

  bool Apply(const Part& part, PruneState& state, bool may_fetch, IoContext& io) override {
    if (spec_.type == IndexType::kMinMax) {
      // A declared minmax index tells no more than the bounds that every column has, and those need no further file.
      if (!may_fetch && !part.IsAtHand()) return false;
      const auto learn = [&](size_t leaf) { return LearnFromBounds(schema_, part, leaves_, leaf, state, io); };
      if (std::ranges::all_of(used_, learn)) return true;
    }
    const SecondaryIndex* index = part.index(spec_.id);
    if (index == nullptr || index->descriptor().granules != part.info().granules) {
      CountDegraded(io);
      return true;
    }
    const uint64_t rows = RowsLeft(part.info(), state);
    const auto worthwhile = [&](const IndexProbe& probe) { return probe.IsWorthwhile(index->descriptor(), rows); };
    std::optional<RunCoverage::Seat> seat = runs_ ? runs_->coverage().SeatOf(state.part()) : std::nullopt;
    const bool is_run_at_hand = seat && runs_->IsAtHand(seat->run);
    const bool is_file_at_hand = !is_run_at_hand && index->IsAtHand();
    if (is_file_at_hand) seat.reset();
    const bool can_look = may_fetch || is_run_at_hand || is_file_at_hand;
    if (std::ranges::none_of(probes_, worthwhile) || (can_look && IsResting())) {
      ++passed_over_;
      return true;
    }
    if (!can_look) {
      // Pruning at planning time makes no remote request, so it reports a point index that is not cached as degraded.
      // The scan prunes again when it starts, and may fetch the index then.
      if (IsPoint(spec_) && !at_scan_time_) CountDegraded(io);
      return false;
    }
    bool fruitful = false;
    for (size_t i = 0; i < used_.size() && !state.undecided().empty(); ++i) {
      if (probes_.size() > 1 && !worthwhile(probes_[i])) continue;
      const PointHits* hits = seat ? runs_->Locate(*seat, i, io) : nullptr;
      if (seat && hits == nullptr && !may_fetch && !index->IsAtHand()) return false;
      std::optional<GranuleRanges> passing =
          hits != nullptr ? hits->Ranges(part.info().granules) : index->Lookup(probes_[i], io);
      if (!passing) {
        CountDegraded(io);
        return true;
      }
      if (leaves_[used_[i]].column() != spec_.column) {
        // The probe was only implied by the test, so it cannot prove the test.
        for (GranuleRange& range : *passing) range.whole = false;
      }
      fruitful = fruitful || passing->empty() || DecidesSome(*passing, state.undecided());
      state.Learn(used_[i], std::move(*passing));
    }
    fruitless_.store(fruitful ? 0 : fruitless_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    return true;
  }

  void ExcludeParts(const PruneDirectory& directory, std::span<uint8_t> excluded, IoContext& io) override {
    for (size_t i = 0; i < used_.size() && IsPoint(spec_); ++i) {
      if (!leaves_[used_[i]].required || probes_[i].alternatives() > kMostValuesForShortCut) continue;
      std::span<const SecondaryIndex* const> filters = directory.PointIndexes(spec_.id);
      std::vector<const SecondaryIndex*> unanswered;
      if (runs_) unanswered.assign(filters.begin(), filters.end());
      for (size_t part = 0; runs_ && part < excluded.size(); ++part) {
        const std::optional<RunCoverage::Seat>& seat = runs_->coverage().SeatOf(part);
        const PointHits* hits = seat && runs_->IsAtHand(seat->run) ? runs_->Locate(*seat, i, io) : nullptr;
        if (hits == nullptr) continue;
        unanswered[part] = nullptr;
        if (hits->granules.empty()) excluded[part] = 1;
      }
      FindPointMisses(runs_ ? unanswered : filters, probes_[i], excluded);
    }
  }

  const SharedRead* SharedReadOf(size_t part) const override {
    const std::optional<RunCoverage::Seat> seat = runs_ ? runs_->coverage().SeatOf(part) : std::nullopt;
    return seat ? &run_reads_[seat->run] : nullptr;
  }

  PruneLayer Describe() const override {
    PruneLayer layer = Pruner::Describe();
    layer.name = spec_.name;
    if (runs_) layer.degraded += runs_->failures();
    layer.description = DescribeIndexType(spec_);
    if (!IsPoint(spec_)) layer.description += " GRANULARITY " + std::to_string(spec_.granularity);
    for (const IndexProbe& probe : probes_) layer.probes += probe.alternatives();
    return layer;
  }

 private:
  /// After this many parts in a row where it decided nothing, a skip index is tried on only one part in `kRestPeriod`.
  static constexpr uint32_t kPatience = 16;
  static constexpr uint32_t kRestPeriod = 8;
  static constexpr size_t kMostValuesForShortCut = 64;

  bool IsResting() {
    return !IsPoint(spec_) && fruitless_.load(std::memory_order_relaxed) >= kPatience && ++rested_ % kRestPeriod != 0;
  }

  static uint64_t RowsLeft(const PartInfo& info, const PruneState& state) {
    const uint64_t granules = CountGranules(state.undecided());
    return granules == info.granules ? info.rows : info.rows / info.granules * granules;
  }

  static bool DecidesSome(const GranuleRanges& passing, const GranuleRanges& undecided) {
    return RefineRanges(passing, undecided) != undecided;
  }

  const TableSchema& schema_;
  const IndexSpec& spec_;
  std::vector<IndexProbe> probes_;
  std::optional<RunLookups> runs_;
  std::vector<SharedRead> run_reads_;
  bool at_scan_time_ = false;
  std::atomic<uint32_t> fruitless_ = 0;
  std::atomic<uint32_t> rested_ = 0;
};

/// If `test` of a path such as `m['k']` implies something about the keys or values of the map that `spec` holds, that.
std::optional<ValueTest> TestOfIndexedMap(const IndexSpec& spec, const ColumnPath& path, const ValueTest& test) {
  constexpr size_t kMostMapValues = 64;
  if (path.root != spec.column || path.keys.empty() || path.types[0] != Shape::Type::kMap || test.passes_null()) {
    return std::nullopt;
  }
  if (spec.elements == Elements::kMapKeys)
    return ValueTest(Kind::kBytes, HasElement(Elements::kMapKeys, {path.keys[0]}));
  const bool is_value = path.keys.size() == 1 && path.view == ColumnPath::View::kContent && !path.make_callback;
  if (spec.elements != Elements::kMapValues || !is_value || test.kind() == Kind::kFloat) return std::nullopt;
  const auto values = test.PassingValues(kMostMapValues);
  if (!values) return std::nullopt;
  std::vector<std::string> elements;
  for (const Scalar& value : *values) {
    const auto* number = std::get_if<int64_t>(&value);
    elements.push_back(number != nullptr ? ElementOfNumber(*number) : std::get<std::string>(value));
  }
  return ValueTest(Kind::kBytes, HasElement(Elements::kMapValues, elements));
}

/// Null if the index can judge no test.
std::unique_ptr<IndexPruner> PrunerOf(const TableSchema& schema, const IndexSpec& spec, const PruneLeaves& leaves) {
  std::vector<size_t> used;
  std::vector<IndexProbe> probes;
  for (size_t number = 0; number < leaves.size(); ++number) {
    const PruneLeaf& leaf = leaves[number];
    std::optional<ValueTest> test;
    if (const ColumnPath* path = schema.RefOf(leaf.column()).path) {
      test = TestOfIndexedMap(spec, *path, leaf.test());
    } else if (leaf.column() == spec.column) {
      test = leaf.test();
    }
    if (!test || test->kind() != spec.kind || (leaf.futile && spec.type != IndexType::kMinMax)) continue;
    IndexProbe probe(spec, *test);
    if (!probe.usable()) continue;
    used.push_back(number);
    probes.push_back(std::move(probe));
  }
  if (used.empty()) return nullptr;
  return std::make_unique<IndexPruner>(schema, spec, leaves, std::move(used), std::move(probes));
}

}  // namespace

void AddPointPruners(const Table& table, const PruneLeaves& leaves, const PruneOptions& options, Pruners& pruners) {
  for (const IndexSpec& spec : table.schema->indexes) {
    auto pruner = IndexPruner::IsPoint(spec) ? PrunerOf(*table.schema, spec, leaves) : nullptr;
    if (!pruner) continue;
    pruner->set_at_scan_time(options.at_scan_time);
    if (const RunCoverage* runs = PruneDirectory::Of(table).RunsOf(spec.id)) {
      pruner->UseRuns(*runs, table.parts.front().part->store());
    }
    pruners.push_back(std::move(pruner));
  }
}

void AddKeyPruner(const TableSchema& schema, const PruneLeaves& leaves, Pruners& pruners) {
  if (schema.zorder) return;
  const auto key = std::span(schema.sort_key).first(std::min(schema.primary_key_size, schema.sort_key.size()));
  std::vector<size_t> used =
      LeavesOn(leaves, [&](ColumnId column) { return std::ranges::count(key, column, &KeyColumn::column) > 0; });
  if (used.empty()) return;
  KeySearch search(key, leaves.condition());
  if (search.condition().is_true()) return;
  pruners.push_back(std::make_unique<KeyPruner>(leaves, std::move(used), key, std::move(search)));
}

void AddMinMaxPruner(const TableSchema& schema, const PruneLeaves& leaves, const PruneOptions& options,
                     Pruners& pruners) {
  // A column with a declared minmax index is left to that index's layer, so that EXPLAIN credits the index.
  std::vector<size_t> used = LeavesOn(leaves, [&](ColumnId column) {
    const auto declares = [&](const IndexSpec& spec) {
      return spec.type == IndexType::kMinMax && spec.column == column;
    };
    if (options.use_skip_indexes && std::ranges::any_of(schema.indexes, declares)) return false;
    const auto sorts_by = [&](const KeyColumn& key) { return IsOrFeeds(schema, column, key.column); };
    return std::ranges::any_of(schema.sort_key, sorts_by) ? options.use_primary_key : options.use_skip_indexes;
  });
  if (!used.empty()) pruners.push_back(std::make_unique<MinMaxPruner>(schema, leaves, std::move(used)));
}

void AddSkipPruners(const TableSchema& schema, const PruneLeaves& leaves, Pruners& pruners) {
  // From the cheapest lookup to the dearest.
  for (const IndexType type :
       {IndexType::kMinMax, IndexType::kSet, IndexType::kBloom, IndexType::kToken, IndexType::kNgram}) {
    for (const IndexSpec& spec : schema.indexes) {
      auto pruner = spec.type == type ? PrunerOf(schema, spec, leaves) : nullptr;
      if (pruner) pruners.push_back(std::move(pruner));
    }
  }
}

}  // namespace lamella
