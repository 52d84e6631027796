#include "plan/table_profile.h"

#include <algorithm>

#include "index/statistics.h"
#include "table/table.h"

namespace lamella {
namespace {

constexpr size_t kSampledParts = 16;
constexpr double kUnknownSelectivity = 0.5;

std::vector<const Part*> SampleParts(const Table& table) {
  std::vector<const Part*> parts;
  parts.reserve(table.parts.size());
  for (const TablePart& part : table.parts) parts.push_back(part.part.get());
  if (parts.size() > kSampledParts) {
    std::nth_element(parts.begin(), parts.begin() + kSampledParts, parts.end(),
                     [](const Part* left, const Part* right) { return left->info().rows > right->info().rows; });
    parts.resize(kSampledParts);
  }
  std::erase_if(parts, [](const Part* part) {
    try {
      IoContext uncounted;
      return !part->IsAtHand() || part->meta(uncounted)->columns.empty();
    } catch (const Error&) {
      return true;  // The scan reports the damage, if it needs this part.
    }
  });
  return parts;
}

std::optional<double> SampledSelectivity(const std::vector<const Part*>& parts, ColumnRef column, const ValueTest& test,
                                         IoContext& io) {
  double rows = 0;
  double passing = 0;
  for (const Part* part : parts) {
    const auto statistics = part->statistics(column, io);
    if (statistics == nullptr) continue;
    rows += static_cast<double>(statistics->rows());
    passing += static_cast<double>(statistics->rows()) * statistics->Selectivity(test);
  }
  return rows > 0 ? std::optional(passing / rows) : std::nullopt;
}

double ShareThatMeets(const Condition& condition, const TableProfile& profile) {
  switch (condition.op()) {
    case Condition::Op::kConstant:
      return condition.is_true() ? 1 : 0;
    case Condition::Op::kUnknown:
      return kUnknownSelectivity;
    case Condition::Op::kTest:
      return profile.selectivity(condition.column(), condition.test()).value_or(kUnknownSelectivity);
    default:
      break;
  }
  const bool is_and = condition.op() == Condition::Op::kAnd;
  double product = 1;
  for (const Condition& child : condition.children()) {
    const double share = ShareThatMeets(child, profile);
    product *= is_and ? share : 1 - share;
  }
  return is_and ? product : 1 - product;
}

}  // namespace

bool TableProfile::HasSizes() const {
  return std::any_of(columns.begin(), columns.end(), [](const auto& entry) { return entry.second.measured_bytes; });
}

double TableProfile::Selectivity(std::span<const Conjunct* const> conjuncts) const {
  if (!selectivity) return conjuncts.empty() ? 1 : kUnknownSelectivity;
  double share = 1;
  std::vector<Condition> exact;
  for (const Conjunct* conjunct : conjuncts) {
    // With PARTITION BY toYYYYMM(day), `day = '2026-01-05'` comes with a test of the hidden month column. Counting both
    // would apply the month's selectivity twice, so the hidden test counts only if there is no other.
    const bool has_own_test = std::ranges::any_of(conjunct->condition.Columns(), [&](ColumnId column) {
      return std::ranges::binary_search(conjunct->columns, column);
    });
    Condition own = conjunct->condition.MapTests([&](const Condition& leaf) {
      return !has_own_test || std::ranges::binary_search(conjunct->columns, leaf.column()) ? leaf : Condition();
    });
    if (own.HasUnknown()) {
      share *= ShareThatMeets(own, *this);
    } else {
      exact.push_back(std::move(own));
    }
  }
  return share * ShareThatMeets(Condition::And(std::move(exact)), *this);
}

TableProfile ProfileTable(const Table& table, const std::map<ColumnId, double>& type_bytes, bool use_statistics,
                          IoContext& io) {
  TableProfile profile;
  profile.rows = table.LiveRows();
  for (size_t i = 0; i < table.schema->primary_key_size; ++i) profile.key.push_back(table.schema->sort_key[i].column);
  std::vector<const Part*> parts = SampleParts(table);
  for (const auto& [column, bytes] : type_bytes) {
    uint64_t rows = 0;
    uint64_t stored = 0;
    for (const Part* part : parts) {
      const auto size = part->SizeOf(table.schema->RefOf(column), io);
      if (!size) continue;
      rows += part->info().rows;
      stored += size->stored_bytes;
    }
    profile.columns[column].type_bytes = bytes;
    if (rows > 0) profile.columns[column].measured_bytes = static_cast<double>(stored) / static_cast<double>(rows);
  }
  if (use_statistics && !parts.empty()) {
    profile.selectivity = [parts = std::move(parts), &table, &io](ColumnId column, const ValueTest& test) {
      return SampledSelectivity(parts, table.schema->RefOf(column), test, io);
    };
  }
  return profile;
}

std::optional<double> EstimateDistinct(const Table& table, ColumnId column, IoContext& io) {
  std::vector<std::shared_ptr<const ColumnStatistics>> found;
  for (const Part* part : SampleParts(table)) {
    if (const auto statistics = part->statistics(table.schema->RefOf(column), io)) found.push_back(statistics);
  }
  if (found.empty()) return std::nullopt;
  ColumnStatistics merged;
  for (size_t i = 0; found.size() > 1 && i < found.size(); ++i) merged.Merge(*found[i]);
  const ColumnStatistics& sample = found.size() > 1 ? merged : *found.front();
  // Extrapolates to the parts that were not sampled. If every sampled value is unique, as for an id, each further row
  // adds a value. If values repeat much, as for a country, further rows add almost none.
  const double distinct = sample.DistinctCount();
  const auto sampled = static_cast<double>(sample.rows());
  const double unique_share = std::min(1.0, distinct / sampled);
  return distinct + std::max(0.0, static_cast<double>(table.LiveRows()) - sampled) * unique_share * unique_share;
}

std::optional<double> EstimateSpan(const Table& table, ColumnId column, IoContext& io) {
  NumberRange range{kMaxNumber, kMinNumber};
  for (const Part* part : SampleParts(table)) {
    const auto bounds = part->bounds(table.schema->RefOf(column), io);
    if (bounds == nullptr || !bounds->Numbers().has_values) continue;
    range = {std::min(range.low, bounds->Numbers().min),
             std::max(range.high, bounds->Numbers().max.value_or(kMaxNumber))};
  }
  return range.low <= range.high ? std::optional(static_cast<double>(Distance(range.low, range.high))) : std::nullopt;
}

}  // namespace lamella
