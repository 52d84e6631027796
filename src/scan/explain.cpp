#include "scan/explain.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "plan/runtime_filter.h"

namespace lamella {
namespace {

constexpr size_t kMostListedValues = 1000;

template <class... Pieces>
std::string Concat(const Pieces&... pieces) {
  std::ostringstream text;
  text.precision(4);
  (text << ... << pieces);
  return text.str();
}

std::string Joined(const std::vector<std::string>& pieces, std::string_view separator = ", ") {
  if (pieces.empty()) return "none";
  std::string text = pieces.front();
  for (size_t i = 1; i < pieces.size(); ++i) text.append(separator).append(pieces[i]);
  return text;
}

std::string DescribeConjuncts(const ScanRequest& request, const std::vector<size_t>& conjuncts) {
  std::vector<std::string> texts;
  texts.reserve(conjuncts.size());
  for (const size_t index : conjuncts) texts.push_back(request.conjuncts[index].describe());
  return Joined(texts, " AND ");
}

std::string DescribeOutcome(const ScanRequest& request, size_t index, const ScanRun& run) {
  const RuntimeFilter::Result* result = request.conjuncts[index].filter->result();
  if (result == nullptr) return "not complete, so not used";
  const PruneCounts before = run.CountKeptBy(ConditionOf(request, index));
  const PruneCounts after = run.CountKeptBy(ConditionOf(request, index + 1));
  const auto fewer = [](uint64_t from, uint64_t to) { return from - std::min(from, to); };
  const JoinFilterCounters counters = run.GetTotals().counters.filters[index];
  return Concat("form=", result->form, ", keys=", result->keys, ", bytes=", result->bytes,
                ", removed tablets=", fewer(before.tablets, after.tablets),
                ", granules=", fewer(before.granules, after.granules), ", rows=", counters.rows_removed,
                counters.switched_off ? ", switched off" : "");
}

}  // namespace

std::string DescribeStep(const ScanRequest& request, const Step& step) {
  return DescribeConjuncts(request, step.conjuncts);
}

std::string_view FormOfTests(const Conjunct& conjunct) {
  if (conjunct.filter) return "values";
  std::string_view form;
  conjunct.condition.ForEachTest([&](const Condition& leaf) {
    const ValueTest& test = leaf.test();
    if (conjunct.columns != std::vector{leaf.column()} || test.negated()) return;
    if (const auto* wanted = test.As<HasElement>()) {
      form = std::array{"element", "map key", "map value"}.at(static_cast<size_t>(wanted->among));
    } else if (test.As<NumberSet>() == nullptr && test.As<StringSet>() == nullptr) {
      form = "text";
    } else {
      form = test.PassingValues(kMostListedValues) && !test.passes_null() ? "values" : "range";
    }
  });
  return form;
}

std::vector<std::string> NamesOf(const ScanRequest& request, const std::vector<ColumnId>& columns) {
  std::vector<std::string> names;
  for (const ColumnId column : columns) {
    if (column < kFirstComputedColumn) names.push_back(request.table->schema->FindColumn(column)->name);
  }
  return names;
}

std::vector<ColumnId> OutputOnlyColumns(const ScanRequest& request) {
  std::vector<ColumnId> columns = request.outputs;
  for (const Step& step : request.plan.steps) {
    for (const ColumnId column : step.new_columns) std::erase(columns, column);
  }
  return columns;
}

Lines ExplainJoinFilters(const ScanRequest& request, const ScanRun* run) {
  Lines lines;
  for (size_t index = 0; index < request.conjuncts.size(); ++index) {
    const Conjunct& conjunct = request.conjuncts[index];
    if (!conjunct.filter) continue;
    const RuntimeFilter::Spec& spec = conjunct.filter->spec();
    lines.push_back(Concat("Runtime filter ", spec.name, ": ", Joined(NamesOf(request, conjunct.columns)), " <- ",
                           spec.source, " (timing: ", NameOf(spec.timing), ")"));
    if (run != nullptr) lines.push_back("  " + DescribeOutcome(request, index, *run));
  }
  return lines;
}

Lines ExplainActions(const ScanRequest& request, const ScanRun* run) {
  const std::vector<Step>& steps = request.plan.steps;
  const auto totals = run == nullptr ? std::nullopt : std::optional(run->GetTotals());
  Lines lines;
  std::vector<std::string> all;
  all.reserve(steps.size());
  for (const Step& step : steps) all.push_back(DescribeStep(request, step));
  if (!steps.empty()) lines.push_back("Prewhere filter: " + Joined(all, " AND "));
  for (size_t i = 0; i < steps.size(); ++i) {
    lines.push_back(Concat("  Step ", i + 1, ": ", all[i]));
    lines.push_back("    Columns: " + Joined(NamesOf(request, steps[i].new_columns)));
    lines.push_back(Concat("    Estimated survivors: ", std::llround(steps[i].survivors)));
    lines.push_back(Concat("    Score: ", steps[i].score));
    if (!totals) continue;
    const StepCounters& counters = totals->counters.steps[i];
    lines.push_back(Concat("    Actual rows: ", counters.rows_in, " in, ", counters.rows_out, " out"));
  }
  if (totals && !totals->order.empty()) {
    std::vector<std::string> order;
    for (const uint32_t step : totals->order) order.push_back(std::to_string(step + 1));
    lines.push_back("Final order: " + Joined(order));
  }
  if (!request.plan.above.empty()) lines.push_back("Above the scan: " + DescribeConjuncts(request, request.plan.above));
  if (request.ranks_rows()) {
    std::vector<std::string> keys;
    for (const TopN::Key& key : request.top_n->keys) {
      keys.push_back(NamesOf(request, {key.column}).front() + (key.order.descending ? " DESC" : ""));
    }
    lines.push_back(Concat("Top ", request.top_n->limit, " by ", Joined(keys)));
  }
  std::vector<std::string> keys;
  std::vector<std::string> results;
  for (const GroupColumn& output : request.groups) (output.is_key() ? keys : results).push_back(output.describe());
  if (!keys.empty()) lines.push_back("Groups by: " + Joined(keys));
  if (!results.empty()) lines.push_back("Aggregates: " + Joined(results));
  lines.push_back("Output columns: " + Joined(NamesOf(request, request.outputs)));
  return lines;
}

}  // namespace lamella
