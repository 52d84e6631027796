#include "adapter/groups/array_aggregate.h"

#include <duckdb/planner/operator/logical_aggregate.hpp>
#include <duckdb/planner/operator/logical_extension_operator.hpp>

#include "adapter/groups/group_array.h"
#include "adapter/memory.h"
#include "adapter/optimizer/plan_walk.h"
#include "adapter/scan/statistics.h"
#include "adapter/values.h"

namespace lamella::adapter {
namespace {

constexpr const char* kArrayAggregateName = "ARRAY_AGGREGATE";
/// Up to here DuckDB has an array of its own.
constexpr uint64_t kFewestSlots = 4096;
constexpr uint64_t kMostSlots = uint64_t{1} << 28;
constexpr uint64_t kMostSlotsForRow = 4;
/// The arrays cannot spill, so those of one query together take at most this part of the memory limit.
constexpr uint64_t kArrayShare = 8;

/// The keys are the digits of a slot's number, the first the lowest. A digit is zero for NULL.
struct SlotLayout {
  struct Digit {
    int64_t least = 0;
    uint32_t radix = 0;
  };

  std::vector<Digit> digits;
  uint64_t slots = 1;
};

vector<AggregateObject> ObjectsOf(const vector<unique_ptr<Expression>>& aggregates) {
  vector<AggregateObject> objects;
  for (const auto& aggregate : aggregates) objects.emplace_back(aggregate->Cast<BoundAggregateExpression>());
  return objects;
}

class PhysicalArrayAggregate : public PhysicalOperator {
 public:
  /// `inputs` are the keys, and then the arguments of `aggregates`.
  PhysicalArrayAggregate(PhysicalPlan& plan, const LogicalOperator& logical, PhysicalOperator& child, SlotLayout layout,
                         vector<unique_ptr<Expression>> inputs, vector<AggregateObject> aggregates)
      : PhysicalOperator(plan, PhysicalOperatorType::EXTENSION, logical.types, logical.estimated_cardinality),
        layout_(std::move(layout)),
        inputs_(std::move(inputs)),
        aggregates_(std::move(aggregates)) {
    children.push_back(child);
  }

  string GetName() const override { return kArrayAggregateName; }
  bool IsSink() const override { return true; }
  bool ParallelSink() const override { return true; }
  bool SinkOrderDependent() const override { return false; }
  bool IsSource() const override { return true; }
  bool ParallelSource() const override { return true; }
  OrderPreservationType SourceOrder() const override { return OrderPreservationType::NO_ORDER; }

  unique_ptr<GlobalSinkState> GetGlobalSinkState(ClientContext& context) const override {
    return make_uniq<Groups>(context, aggregates_, layout_.slots);
  }
  unique_ptr<LocalSinkState> GetLocalSinkState(ExecutionContext& context) const override {
    return make_uniq<Adder>(context.client, inputs_);
  }
  unique_ptr<GlobalSourceState> GetGlobalSourceState(ClientContext& /*context*/) const override {
    return make_uniq<Pages>(layout_.slots / GroupArray::kPageSlots);
  }
  unique_ptr<LocalSourceState> GetLocalSourceState(ExecutionContext& context,
                                                   GlobalSourceState& /*global*/) const override {
    return make_uniq<Reader>(context.client);
  }

  SinkResultType Sink(ExecutionContext& /*context*/, DataChunk& chunk, OperatorSinkInput& input) const override {
    auto& adder = input.local_state.Cast<Adder>();
    adder.values.Reset();
    adder.executor.Execute(chunk, adder.values);
    adder.slots.assign(chunk.size(), 0);
    for (size_t key = layout_.digits.size(); key-- > 0;) {
      adder.keys.Clear();
      AppendVector(adder.values.data[key], chunk.size(), adder.keys);
      AppendDigits(layout_.digits[key], adder.keys, adder.slots);
    }
    const auto arguments = std::span(adder.values.data).subspan(layout_.digits.size());
    input.global_state.Cast<Groups>().array.Add(adder.slots, arguments, adder.scratch);
    return SinkResultType::NEED_MORE_INPUT;
  }

 protected:
  SourceResultType GetDataInternal(ExecutionContext& /*context*/, DataChunk& chunk,
                                   OperatorSourceInput& input) const override {
    GroupArray& array = sink_state->Cast<Groups>().array;
    auto& reader = input.local_state.Cast<Reader>();
    for (reader.slots.clear(); reader.slots.empty();) {
      const size_t page = input.global_state.Cast<Pages>().next++;
      if (page >= array.pages()) return SourceResultType::FINISHED;
      array.Read(page, reader.slots, std::span(chunk.data).subspan(layout_.digits.size()), reader.scratch);
    }
    for (size_t key = 0; key < layout_.digits.size(); ++key) {
      reader.keys.Clear();
      TakeDigits(layout_.digits[key], reader.slots, reader.keys);
      VectorFiller().Fill(reader.keys, chunk.data[key]);
    }
    chunk.SetChildCardinality(reader.slots.size());
    return SourceResultType::HAVE_MORE_OUTPUT;
  }

 private:
  struct Groups : GlobalSinkState {
    Groups(ClientContext& context, const vector<AggregateObject>& aggregates, uint64_t slots)
        : array(context, aggregates, slots) {}

    GroupArray array;
  };

  struct Pages : GlobalSourceState {
    explicit Pages(size_t count) : count(count) {}

    idx_t MaxThreads() override { return count / kPagesForThread + 1; }

    static constexpr size_t kPagesForThread = 32;
    size_t count;
    std::atomic<size_t> next = 0;
  };

  struct Reader : LocalSourceState {
    explicit Reader(ClientContext& context) : scratch(context) {}

    GroupArray::Scratch scratch;
    std::vector<uint32_t> slots;
    Column keys;
  };

  struct Adder : LocalSinkState {
    Adder(ClientContext& context, const vector<unique_ptr<Expression>>& inputs)
        : executor(context, inputs), scratch(context) {
      vector<LogicalType> input_types;
      for (const auto& input : inputs) input_types.push_back(input->GetReturnType());
      values.Initialize(Allocator::Get(context), input_types);
    }

    ExpressionExecutor executor;
    DataChunk values;
    GroupArray::Scratch scratch;
    std::vector<uint32_t> slots;
    Column keys;
  };

  static void AppendDigits(SlotLayout::Digit digit, const Column& keys, std::span<uint32_t> slots) {
    bool is_outside = false;
    for (size_t row = 0; row < slots.size(); ++row) {
      const uint64_t distance = Distance(digit.least, keys.Number(row));
      is_outside |= !keys.IsNull(row) && distance >= digit.radix - 1;
      slots[row] = slots[row] * digit.radix + (keys.IsNull(row) ? 0 : static_cast<uint32_t>(distance) + 1);
    }
    if (is_outside) throw InvalidInputException("a GROUP BY key lies outside the bounds that its source has given");
  }

  static void TakeDigits(SlotLayout::Digit digit, std::span<uint32_t> slots, Column& keys) {
    int64_t* numbers = keys.ExtendNumbers(slots.size());
    for (size_t row = slots.size(); row-- > 0;) {
      const uint32_t value = slots[row] % digit.radix;
      slots[row] /= digit.radix;
      numbers[row] = value == 0 ? 0 : digit.least + (value - 1);
      if (value == 0) keys.SetNull(row);
    }
  }

  SlotLayout layout_;
  vector<unique_ptr<Expression>> inputs_;
  vector<AggregateObject> aggregates_;
};

/// Its expressions are the keys, and then the aggregates' arguments.
class LogicalArrayAggregate : public LogicalExtensionOperator {
 public:
  LogicalArrayAggregate(LogicalAggregate& plain, SlotLayout layout)
      : layout_(std::move(layout)), bindings_(plain.GetColumnBindings()), aggregates_(ObjectsOf(plain.expressions)) {
    for (auto& key : plain.groups) {
      result_types_.push_back(key->GetReturnType());
      expressions.push_back(std::move(key));
    }
    for (const auto& aggregate : plain.expressions) {
      result_types_.push_back(aggregate->GetReturnType());
      for (const auto& argument : aggregate->Cast<BoundAggregateExpression>().GetChildren()) {
        expressions.push_back(argument->Copy());
      }
    }
    if (plain.has_estimated_cardinality) SetEstimatedCardinality(plain.estimated_cardinality);
    AddChild(std::move(plain.children[0]));
  }

  string GetName() const override { return kArrayAggregateName; }
  string GetExtensionName() const override { return "lamella"; }
  bool SupportSerialization() const override { return false; }
  vector<ColumnBinding> GetColumnBindings() override { return bindings_; }

  PhysicalOperator& CreatePlan(ClientContext& /*context*/, PhysicalPlanGenerator& planner) override {
    PhysicalOperator& child = planner.CreatePlan(*children[0]);
    return planner.Make<PhysicalArrayAggregate>(*this, child, layout_, std::move(expressions), aggregates_);
  }

 protected:
  void ResolveTypes() override { types = result_types_; }

 private:
  SlotLayout layout_;
  vector<ColumnBinding> bindings_;
  vector<AggregateObject> aggregates_;
  vector<LogicalType> result_types_;
};

/// Whether its state is a few plain numbers, and the order of its rows does not matter.
bool SuitsArray(const unique_ptr<Expression>& expression) {
  const auto& aggregate = expression->Cast<BoundAggregateExpression>();
  return IsOneOf(aggregate.Function().GetName().GetIdentifierName(),
                 {"count", "count_star", "count_if", "sum", "sum_no_overflow", "avg", "min", "max", "bool_and",
                  "bool_or", "sum_of_counts", "average_of_sums"}) &&
         !aggregate.IsDistinct() && !aggregate.GetFilter() && !aggregate.GetOrderBys() &&
         aggregate.StateExportMode() == AggregateStateExportMode::NONE &&
         !aggregate.Function().HasStateDestructorCallback() &&
         TypeIsConstantSize(aggregate.GetReturnType().InternalType());
}

/// The bounds of the scanned column that `expression` is a plain copy of, as a row's value or as a group's key.
unique_ptr<BaseStatistics> ScannedBounds(LogicalOperator& op, const Expression& expression) {
  const BoundColumnRefExpression* column = AsColumnRef(expression);
  if (column == nullptr) return nullptr;
  if (const auto origin = OriginOf(op, column->Binding())) return ColumnBoundsOf(*origin->scan, origin->logical_index);
  const ScanBindData* scan = ScanBindData::Of(*op.children[0]);
  if (scan == nullptr || scan->groups.empty()) return nullptr;
  const GroupOutput& key = scan->groups[column->Binding().column_index];
  const bool is_copy = key.role == GroupColumn::Role::kKey && key.steps.step == 1 &&
                       key.expression->GetExpressionClass() == ExpressionClass::BOUND_REF;
  return is_copy ? ColumnBoundsOf(*scan, key.expression->Cast<BoundReferenceExpression>().Index()) : nullptr;
}

/// DuckDB is not told the bounds of a column that a condition or a join reads.
unique_ptr<BaseStatistics> BoundsOfKey(LogicalAggregate& aggregate, size_t key) {
  const BaseStatistics* known = key < aggregate.group_stats.size() ? aggregate.group_stats[key].get() : nullptr;
  if (known != nullptr && known->GetStatsType() == StatisticsType::NUMERIC_STATS && NumericStats::HasMinMax(*known)) {
    return known->ToUnique();
  }
  return ScannedBounds(aggregate, *aggregate.groups[key]);
}

std::optional<SlotLayout> LayoutOf(LogicalAggregate& aggregate) {
  if (aggregate.grouping_sets.size() > 1 || !aggregate.grouping_functions.empty()) return std::nullopt;
  SlotLayout layout;
  for (size_t key = 0; key < aggregate.groups.size(); ++key) {
    const LogicalType& type = aggregate.groups[key]->GetReturnType();
    const auto known = KindOf(type) == Kind::kInteger && IsOrdered(type) ? BoundsOfKey(aggregate, key) : nullptr;
    if (!known || known->GetType() != type || !NumericStats::HasMinMax(*known)) return std::nullopt;
    const NullableScalar least = ToScalar(NumericStats::Min(*known));
    const NullableScalar greatest = ToScalar(NumericStats::Max(*known));
    if (!least || !greatest || *greatest < *least) return std::nullopt;
    const uint64_t distance = Distance(std::get<int64_t>(*least), std::get<int64_t>(*greatest));
    if (distance >= kMostSlots / layout.slots) return std::nullopt;
    layout.digits.push_back({std::get<int64_t>(*least), static_cast<uint32_t>(distance + 2)});
    layout.slots *= distance + 2;
  }
  return layout;
}

}  // namespace

void AggregateInArrays(ClientContext& context, unique_ptr<LogicalOperator>& plan) {
  uint64_t spent_bytes = 0;
  ForEachOperator(plan, [&](unique_ptr<LogicalOperator>& op) {
    if (op->type != LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY) return;
    auto& aggregate = op->Cast<LogicalAggregate>();
    const uint64_t rows = op->children[0]->EstimateCardinality(context);
    if (rows <= kFewestSlots || !std::ranges::all_of(aggregate.expressions, SuitsArray) ||
        !AnyOperator(*op, [](LogicalOperator& below) { return ScanBindData::Of(below) != nullptr; })) {
      return;
    }
    std::optional<SlotLayout> layout = LayoutOf(aggregate);
    if (!layout || layout->slots <= kFewestSlots || layout->slots / kMostSlotsForRow > rows) return;
    const uint64_t bytes = layout->slots * (GroupArray::BytesOfSlot(ObjectsOf(aggregate.expressions)) + 1);
    if (spent_bytes + bytes > MemoryAccountOf(context)->limit() / kArrayShare) return;
    spent_bytes += bytes;
    op = make_uniq<LogicalArrayAggregate>(aggregate, std::move(*layout));
  });
}

}  // namespace lamella::adapter
