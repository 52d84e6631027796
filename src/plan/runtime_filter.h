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
};

/// What the planner knows of one join and one scan.
struct FilterSituation {
  /// The keys come from the join's build side, so they can be collected on the way.
  bool from_build_side = true;
  /// The scan streams into the join, so it starts after the build anyway.
  bool has_barrier = true;
  /// Running the dimension twice must give the same keys.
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
    /// Distinct ones for a set.
    uint64_t keys = 0;
    uint64_t bytes = 0;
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
  /// Or completes it with the condition of a filter on another machine.
  void Adopt(Condition condition);

  /// Null until then: an incomplete filter would lose rows.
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
