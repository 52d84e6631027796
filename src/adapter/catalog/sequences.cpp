#include "adapter/catalog/sequences.h"

#include "adapter/catalog/catalog.h"
#include "adapter/errors.h"
#include "duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp"
#include "duckdb/function/scalar/sequence_utils.hpp"

namespace lamella::adapter {
namespace {

const SequenceEntry* OurSequence(const FunctionData* bind_data) {
  if (bind_data == nullptr) return nullptr;
  SequenceCatalogEntry& sequence = bind_data->Cast<NextvalBindData>().sequence;
  return LamellaCatalog::Is(sequence.catalog) ? &sequence.Cast<SequenceEntry>() : nullptr;
}

/// DuckDB gives the three functions one initializer.
std::atomic<init_local_state_t> native_sequence_init;

unique_ptr<FunctionLocalState> InitSequenceFunction(ExpressionState& state, const BoundFunctionExpression& call,
                                                    FunctionData* bind_data) {
  return OurSequence(bind_data) != nullptr ? nullptr : native_sequence_init.load()(state, call, bind_data);
}

void Divert(ScalarFunction& function, int64_t (*operation)(const SequenceEntry&)) {
  if (function.GetInitStateCallback() == InitSequenceFunction) return;
  native_sequence_init = function.GetInitStateCallback();
  function.SetInitStateCallback(InitSequenceFunction);
  function.SetFunctionCallback(
      [native = function.GetFunctionCallback(), operation](DataChunk& input, ExpressionState& state, Vector& result) {
        const SequenceEntry* sequence = OurSequence(state.expr.Cast<BoundFunctionExpression>().BindInfo().get());
        if (sequence == nullptr) {
          native(input, state, result);
          return;
        }
        result.SetVectorType(VectorType::FLAT_VECTOR);
        auto values = FlatVector::Writer<int64_t>(result, input.size());
        const CancelScope scope(state.HasContext() ? InterruptCheckOf(state.GetContext()) : NeverCancel);
        for (idx_t row = 0; row < input.size(); ++row) values.WriteValue(operation(*sequence));
      });
}

void Divert(ExtensionLoader& loader, const Identifier& name, int64_t (*operation)(const SequenceEntry&)) {
  for (auto& overload : loader.GetFunction(name).functions.functions) {
    ScalarFunction diverted = *overload;
    Divert(diverted, operation);
    overload = make_shared_ptr<const ScalarFunction>(std::move(diverted));
  }
}

}  // namespace

void RegisterSequenceFunctions(ExtensionLoader& loader) {
  Divert(loader, "nextval", [](const SequenceEntry& sequence) { return sequence.Next(); });
  Divert(loader, "currval", [](const SequenceEntry& sequence) { return sequence.Current(); });
  Divert(loader, "setval", [](const SequenceEntry& sequence) -> int64_t {
    throw NotImplementedException("Lamella has no setval: use CREATE OR REPLACE SEQUENCE %s START …", sequence.name);
  });
}

SequenceEntry::SequenceEntry(SchemaCatalogEntry& parent, CreateSequenceInfo& info, std::string counter)
    : SequenceCatalogEntry(parent.ParentCatalog(), parent, info), rule_(info), counter_(std::move(counter)) {}

Counters& SequenceEntry::counters() const { return catalog.Cast<LamellaCatalog>().counters(); }

std::optional<int64_t> SequenceEntry::ValueAt(uint64_t position) const {
  __extension__ using Wide = __int128;
  const Wide step = rule_.increment;
  const Wide first = step > 0 ? rule_.min_value : rule_.max_value;
  const Wide last = step > 0 ? rule_.max_value : rule_.min_value;
  const Wide first_round = (last - rule_.start_value) / step + 1;
  if (position < first_round) return static_cast<int64_t>(rule_.start_value + step * position);
  if (!rule_.cycle) return std::nullopt;
  return static_cast<int64_t>(first + step * ((position - first_round) % ((last - first) / step + 1)));
}

int64_t SequenceEntry::Next() const {
  const auto value = ValueAt(Guarded([&] { return counters().Draw(counter_); }));
  if (!value) throw SequenceException("nextval: reached the last value of sequence %s", name);
  return *value;
}

int64_t SequenceEntry::Current() const {
  const auto position = counters().LastDrawn(counter_);
  const auto value = position ? ValueAt(*position) : std::nullopt;
  if (!value) throw SequenceException("currval: sequence %s is not yet defined in this session", name);
  return *value;
}

void SequenceEntry::ShowLastValue() {
  const auto own = counters().LastDrawn(counter_);
  const uint64_t drawn = own ? *own + 1 : Guarded([&] { return counters().FirstUnused(counter_); });
  if (const auto last = drawn > 0 ? ValueAt(drawn - 1) : std::nullopt) {
    ReplayValue(drawn, ValueAt(drawn).value_or(*last), *last);
  }
}

unique_ptr<CreateInfo> SequenceEntry::GetInfo() const {
  auto info = SequenceCatalogEntry::GetInfo();
  const auto next = ValueAt(Guarded([&] { return counters().FirstUnused(counter_); }));
  info->Cast<CreateSequenceInfo>().start_value = next.value_or(rule_.increment > 0 ? rule_.max_value : rule_.min_value);
  return info;
}

}  // namespace lamella::adapter
