#include "plan/conjunct.h"

#include "plan/runtime_filter.h"
#include "table/schema.h"

namespace lamella {

Conjunct JoinConjunct(const TableSchema& schema, std::shared_ptr<RuntimeFilter> filter) {
  const ColumnId column = filter->spec().column;
  return {.describe = [text = schema.FindColumn(column)->name + " IN " + filter->spec().name] { return text; },
          .origin = Conjunct::Origin::kJoin,
          .columns = {column},
          .condition = Condition::Unknown(),
          .filter = std::move(filter)};
}

}  // namespace lamella
