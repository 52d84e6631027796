// A join's keys as a condition on the other side's scan.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "column/column.h"
#include "predicate/condition.h"

namespace lamella {

enum class FilterTiming : uint8_t {
  kWait,    ///< The scan starts after the join's build.
  kPrerun,  ///< The dimension is scanned once more, first, for its keys alone.
  kLate,    ///< The scan starts at once, and applies the filter when it arrives.
};

std::string_view NameOf(FilterTiming timing);

struct RuntimeFilterSettings {
  bool enable_runtime_filters = true;
  /// Unset, the planner chooses.
  std::optional<FilterTiming> mode;
  uint64_t max_exact_keys = 100'000;
  uint64_t max_bytes = uint64_t{8} << 20;
  uint64_t prerun_max_rows = 1'000'000;
  /// How many times as many rows as the dimension the fact table must have.
  uint64_t prerun_min_ratio = 10;
  /// The scan can use only the filters that others have completed before it starts, so the timing is always kWait.
  /// Unlike the members above, this is no setting of the user's.
  bool must_wait = false;
};

/// What the planner knows of one join and one scan. The *dimension* is the side that gives the keys, and the *fact*
/// table is the one whose scan they filter.
struct FilterSituation {
  /// The keys come from the join's build side, so they can be collected on the way.
  bool from_build_side = true;
  /// The scan's rows stream into the join's probe side, so DuckDB starts it only after the build anyway.
  bool has_barrier = true;
  /// Running the dimension twice gives the same keys, which a prerun relies on.
  bool repeatable = false;
  /// The rows that running the dimension reads, and the keys that it is expected to give.
  uint64_t dimension_rows = 0;
  uint64_t keys = 0;
  uint64_t fact_rows = 0;
  /// Estimates the filtered column's distinct values, which may take I/O.
  std::function<std::optional<double>()> count_fact_values = [] { return std::nullopt; };
};

/// Empty if no filter is possible or worth its keys.
std::optional<FilterTiming> ChooseTiming(const FilterSituation& situation, const RuntimeFilterSettings& settings);

/// Collects keys, and then stands for them. Thread-safe.
class RuntimeFilter {
 public:
  struct Spec {
    std::string name;
    /// Where the keys come from, as people read it.
    std::string source;
    ColumnId column = 0;
    Kind kind = Kind::kInteger;
    /// The join matches NULL with NULL.
    bool null_safe = false;
    FilterTiming timing = FilterTiming::kWait;
  };

  struct Result {
    /// True of every key, and maybe of other values.
    Condition condition;
    /// "set", "bloom" or "ranges".
    std::string_view form;
    /// How many keys were added. A set counts each key once.
    uint64_t keys = 0;
    uint64_t bytes = 0;
    /// Some key, if the condition is true of the keys alone.
    NullableScalar exact_key;
    /// It is a set, and no key was added twice.
    bool has_unique_keys = false;
  };

  RuntimeFilter(Spec spec, const RuntimeFilterSettings& settings);
  RuntimeFilter(const RuntimeFilter&) = delete;
  RuntimeFilter& operator=(const RuntimeFilter&) = delete;
  ~RuntimeFilter();

  const Spec& spec() const { return spec_; }

  /// Forgets all keys. No scan may be using the filter.
  void Reset();
  void Add(const Column& keys);
  /// Call once every key was added.
  void Complete();
  /// Completes it with a condition that was made elsewhere, in place of `Add` and `Complete`.
  void Adopt(Condition condition);

  /// Null until the filter is complete, because a part of the keys would reject rows that the join needs.
  const Result* result() const { return complete_.load(std::memory_order_acquire) ? &result_ : nullptr; }

 private:
  class Keys;

  Spec spec_;
  RuntimeFilterSettings settings_;
  std::mutex mutex_;
  std::unique_ptr<Keys> keys_;
  Result result_;
  std::atomic<bool> complete_ = false;
};

}  // namespace lamella
