// What each layer of pruning did, and EXPLAIN's lines for it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "predicate/condition.h"

namespace lamella {

struct TableSchema;

struct PruneCounts {
  uint64_t tablets = 0;
  uint64_t parts = 0;
  uint64_t granules = 0;

  bool operator==(const PruneCounts&) const = default;
};

struct PruneLayer {
  enum class Type : uint8_t { kPartition, kBucket, kGlobalPoint, kPrimaryKey, kMinMax, kSkip };

  Type type = Type::kPartition;
  /// For an index: its name, and its type as DDL spells it.
  std::string name;
  std::string description;
  std::vector<ColumnId> columns;
  /// The part of the condition that the layer could use.
  Condition condition;
  PruneCounts before;
  PruneCounts after;
  /// For kPrimaryKey; otherwise it was generic exclusion search.
  bool binary_search = false;
  /// For kGlobalPoint: the values looked up.
  uint64_t probes = 0;
  /// Parts for which the index was missing, damaged or not at hand.
  uint64_t degraded = 0;
  /// Parts for which the index was left alone, because it was not pruning or a scan was cheaper.
  uint64_t passed_over = 0;
};

std::string_view NameOf(PruneLayer::Type type);

struct PruneReport {
  PruneCounts total;
  PruneCounts kept;
  /// In the order in which they ran. Filled only with `PruneOptions::explain`, as is `tablet_list`.
  std::vector<PruneLayer> layers;
  /// The tablets kept, ascending. Tablets are numbered by partition value, then by bucket.
  std::vector<uint64_t> tablet_list;
  /// How many workers were asked, if the pruning was theirs.
  uint64_t calls = 0;
};

/// Writes a value of a column as SQL would.
using ValuePrinter = std::function<std::string(ColumnId, const Scalar&)>;

/// A condition as people read it. Without `print`, numbers appear as the engine holds them.
std::string DescribeCondition(const Condition& condition, const TableSchema& schema, const ValuePrinter& print = {});

/// Doris's lines: `tablets=1/64, tabletList=17`, then a `globalFilter:` line for each global point index in use.
std::vector<std::string> ExplainTablets(const PruneReport& report, const TableSchema& schema);

/// ClickHouse's lines: `Indexes:`, then each layer with its condition and the parts and granules that it kept.
std::vector<std::string> ExplainIndexes(const PruneReport& report, const TableSchema& schema,
                                        const ValuePrinter& print = {});

}  // namespace lamella
