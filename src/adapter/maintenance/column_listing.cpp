#include "adapter/maintenance/column_listing.h"

#include "adapter/errors.h"
#include "adapter/values.h"
#include "column/nested.h"
#include "part/column_report.h"

namespace lamella::adapter {
namespace {

/// A subcolumn as a query names it, and its type.
std::pair<std::string, LogicalType> Follow(std::string name, LogicalType type, const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    if (type.id() == LogicalTypeId::MAP) {
      Column stored(KindOf(MapType::KeyType(type)));
      AppendFromElement(key, stored);
      name += "[" + ToValue(stored.Get(0), MapType::KeyType(type)).ToSQLString() + "]";
      type = LogicalType(MapType::ValueType(type));
    } else if (type.IsJSONType() || type.id() == LogicalTypeId::VARIANT) {
      name += "." + SQLIdentifier::ToString(key);
    } else {
      const auto position = static_cast<size_t>(NumberOfElement(key));
      const auto [field, field_type] = StructType::GetChildTypes(type).at(position);
      name += field.empty() ? "[" + std::to_string(position + 1) + "]"
                            : "." + SQLIdentifier::ToString(field.GetIdentifierName());
      type = field_type;
    }
  }
  return {name, type};
}

}  // namespace

ResultColumns ColumnsOfColumnListing() {
  return {{"name", LogicalType::VARCHAR},         {"column_name", LogicalType::VARCHAR},
          {"kind", LogicalType::VARCHAR},         {"type", LogicalType::VARCHAR},
          {"bytes", LogicalType::BIGINT},         {"encodings", LogicalType::LIST(LogicalType::VARCHAR)},
          {"present_share", LogicalType::DOUBLE}, {"parts", LogicalType::BIGINT}};
}

ResultRows ListColumns(ClientContext& context, const LamellaTableEntry& entry, const Table& table) {
  struct Total {
    ColumnReport sum;
    uint64_t parts = 0;
  };
  IoContext io;
  io.check_cancel = CancelCheckOf(context);
  io.fill_cache = false;
  ResultRows rows;
  for (const ColumnSchema& column : entry.definition().columns) {
    if (column.role == ColumnRole::kAlias) continue;
    std::map<std::pair<std::vector<std::string>, bool>, Total> totals = {{}};
    uint64_t table_rows = 0;
    for (const TablePart& part : table.parts) {
      table_rows += part.part->info().rows;
      std::vector<ColumnReport> reports = ReportColumn(*part.part, column.id, io);
      if (reports.empty() && column.fill) totals.begin()->second.sum.present_rows += part.part->info().rows;
      for (ColumnReport& report : reports) {
        Total& total = totals[{report.keys, report.is_tail}];
        total.sum.bytes += report.bytes;
        total.sum.present_rows += report.present_rows;
        total.sum.encodings.merge(report.encodings);
        ++total.parts;
      }
    }
    for (const auto& [place, total] : totals) {
      const auto& [keys, is_tail] = place;
      const auto [name, type] = Follow(column.name, entry.TypeOf(column.id), keys);
      const char* whole = column.role == ColumnRole::kExpression ? "hidden" : "column";
      const double share = static_cast<double>(total.sum.present_rows) / static_cast<double>(table_rows);
      rows.push_back(
          {name, column.name,
           is_tail        ? "tail"
           : keys.empty() ? whole
                          : "subcolumn",
           type.ToString(), CountValue(total.sum.bytes),
           Value::LIST(LogicalType::VARCHAR, vector<Value>(total.sum.encodings.begin(), total.sum.encodings.end())),
           is_tail || table_rows == 0 ? Value() : Value::DOUBLE(share), CountValue(total.parts)});
    }
  }
  return rows;
}

}  // namespace lamella::adapter
