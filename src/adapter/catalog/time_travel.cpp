#include "adapter/catalog/time_travel.h"

#include "adapter/catalog/transaction.h"
#include "write/history.h"

namespace lamella::adapter {

std::shared_ptr<const Snapshot> SnapshotAt(ClientContext& context, Catalog& catalog, const BoundAtClause& at) {
  lamella::Transaction& engine = LamellaTransaction::Of(context, catalog).engine();
  const Value& point = at.GetValue();
  if (point.IsNull()) throw BinderException("The version or time after AT cannot be NULL");
  IoContext io{.check_cancel = CancelCheckOf(context)};
  if (at.Unit() == "TIMESTAMP") {
    const int64_t time = point.CastAs(context, LogicalType::TIMESTAMP_TZ).GetValueUnsafe<int64_t>();
    return engine.Past(VersionAtTime(engine.database(), time, engine.base(), io), io);
  }
  if (!point.type().IsIntegral() && point.type().id() != LogicalTypeId::VARCHAR) {
    throw BinderException("A version is a whole number from lamella_history(), unlike %s", point.ToString());
  }
  return engine.Past(point.CastAs(context, LogicalType::UBIGINT).GetValue<uint64_t>(), io);
}

std::shared_ptr<const Table> FindPastTable(const Snapshot& past, const Snapshot& present, std::string_view schema,
                                           std::string_view name) {
  if (auto table = past.FindTable(schema, name)) return table;
  const auto renamed = present.FindTable(schema, name);
  return renamed ? past.FindTable(renamed->id) : nullptr;
}

}  // namespace lamella::adapter
