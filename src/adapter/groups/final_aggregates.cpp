#include "adapter/groups/final_aggregates.h"

#include <duckdb/catalog/catalog_entry/aggregate_function_catalog_entry.hpp>
#include <duckdb/function/function_binder.hpp>

namespace lamella::adapter {
namespace {

struct CountSummer {
  struct State {
    int64_t total;
  };

  template <class Input, class Counter, class Op>
  static void Operation(Counter& state, const Input& count, AggregateUnaryInput& /*input*/) {
    state.total += count;
  }

  template <class Input, class Counter, class Op>
  static void ConstantOperation(Counter& state, const Input& count, AggregateUnaryInput& /*input*/, idx_t times) {
    state.total += count * static_cast<int64_t>(times);
  }

  template <class Counter, class Op>
  static void Combine(const Counter& source, Counter& target, AggregateInputData& /*input*/) {
    target.total += source.total;
  }

  template <class Result, class Counter>
  static void Finalize(Counter& state, Result& result, AggregateFinalizeData& /*finalize*/) {
    result = state.total;
  }

  static void Initialize(State& state) { state.total = 0; }
  static bool IgnoreNull() { return true; }
};

struct DecimalScale : FunctionData {
  explicit DecimalScale(double power_of_ten) : factor(power_of_ten) {}

  unique_ptr<FunctionData> Copy() const override { return make_uniq<DecimalScale>(factor); }
  bool Equals(const FunctionData& other) const override { return factor == other.Cast<DecimalScale>().factor; }

  double factor;
};

/// Divides in `Precision`, as DuckDB does for the type, so that the last digit is the same.
template <class Sum, class Precision>
struct Averager {
  struct State {
    Sum sum;
    int64_t count;
  };

  template <class Input, class Count, class Totals, class Op>
  static void Operation(Totals& state, const Input& sum, const Count& count, AggregateBinaryInput& /*input*/) {
    state.sum += sum;
    state.count += count;
  }

  template <class Totals, class Op>
  static void Combine(const Totals& source, Totals& target, AggregateInputData& /*input*/) {
    target.sum += source.sum;
    target.count += source.count;
  }

  template <class Result, class Totals>
  static void Finalize(Totals& state, Result& result, AggregateFinalizeData& finalize) {
    if (state.count == 0) return finalize.ReturnNull();
    const Precision divisor =
        static_cast<Precision>(state.count) * finalize.input.bind_data->Cast<DecimalScale>().factor;
    if constexpr (std::is_same_v<Sum, hugeint_t>) {
      result = static_cast<double>(Hugeint::Cast<Precision>(state.sum) / divisor);
    } else {
      result = state.sum / divisor;
    }
  }

  static void Initialize(State& state) { state = {0, 0}; }
  static bool IgnoreNull() { return true; }
};

template <class Input, class Sum, class Precision>
AggregateFunction AverageFunction(const LogicalType& sums) {
  using Op = Averager<Sum, Precision>;
  return AggregateFunction::BinaryAggregate<typename Op::State, Input, int64_t, double, Op>(sums, LogicalType::BIGINT,
                                                                                            LogicalType::DOUBLE);
}

unique_ptr<BoundAggregateExpression> CallOf(AggregateFunction function, const char* name,
                                            vector<unique_ptr<Expression>> arguments,
                                            unique_ptr<FunctionData> bind_data) {
  function.SetName(name);
  return make_uniq<BoundAggregateExpression>(BoundAggregateFunction(function), std::move(arguments), nullptr,
                                             std::move(bind_data), AggregateType::NON_DISTINCT);
}

}  // namespace

unique_ptr<BoundAggregateExpression> BindAggregate(ClientContext& context, std::string_view name,
                                                   unique_ptr<Expression> argument) {
  auto& entry = Catalog::GetSystemCatalog(context).GetEntry<AggregateFunctionCatalogEntry>(
      context, QualifiedName(Identifier::SystemCatalog(), Identifier::DefaultSchema(), Identifier(name)));
  const LogicalType type = argument->GetReturnType();
  vector<unique_ptr<Expression>> arguments;
  arguments.push_back(std::move(argument));
  return FunctionBinder(context).BindAggregateFunction(entry.functions.GetFunctionByArguments(context, {type}),
                                                       std::move(arguments));
}

unique_ptr<BoundAggregateExpression> SumOfCounts(unique_ptr<Expression> counts) {
  vector<unique_ptr<Expression>> arguments;
  arguments.push_back(std::move(counts));
  return CallOf(AggregateFunction::UnaryAggregate<CountSummer::State, int64_t, int64_t, CountSummer>(
                    LogicalType::BIGINT, LogicalType::BIGINT),
                "sum_of_counts", std::move(arguments), nullptr);
}

unique_ptr<BoundAggregateExpression> AverageOfSums(const LogicalType& averaged, unique_ptr<Expression> sums,
                                                   unique_ptr<Expression> counts) {
  const LogicalType type = sums->GetReturnType();
  const AggregateFunction function = averaged.IsFloating() ? AverageFunction<double, double, double>(type)
                                     : averaged.InternalType() == PhysicalType::INT16
                                         ? AverageFunction<int64_t, hugeint_t, double>(type)
                                         : AverageFunction<int64_t, hugeint_t, long double>(type);
  const uint8_t scale = averaged.id() == LogicalTypeId::DECIMAL ? DecimalType::GetScale(averaged) : 0;
  vector<unique_ptr<Expression>> arguments;
  arguments.push_back(std::move(sums));
  arguments.push_back(std::move(counts));
  return CallOf(function, "average_of_sums", std::move(arguments),
                make_uniq<DecimalScale>(Hugeint::Cast<double>(Hugeint::POWERS_OF_TEN[scale])));
}

}  // namespace lamella::adapter
