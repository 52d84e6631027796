#include "adapter/catalog/index_entry.h"

#include "adapter/catalog/expression_settings.h"
#include "adapter/catalog/schema_editor.h"
#include "adapter/catalog/show_create_table.h"
#include "dialect/command.h"
#include "dialect/lexer.h"
#include "duckdb/parser/parsed_data/create_index_info.hpp"
#include "index/secondary_index.h"
#include "table/snapshot.h"

namespace lamella::adapter {

std::shared_ptr<IndexEntry> IndexEntry::Of(ClientContext& context, LamellaTableEntry& table, const IndexSpec& index) {
  const std::vector<IndexId> members = IndexesNamed(table.definition(), index.name);
  std::vector<std::string> expressions;
  for (const IndexSpec& other : table.definition().indexes) {
    if (std::ranges::count(members, other.id) > 0) expressions.push_back(IndexExpression(table.definition(), other));
  }
  const bool is_in_main = table.schema.name == std::string(kDefaultSchema);
  CreateIndexInfo info;
  info.SetIndexName(Identifier(index.name));
  info.index_type = IndexTypeName(index.type);
  info.constraint_type = IndexConstraintType::NONE;
  for (const std::string& text : expressions) info.parsed_expressions.push_back(ParseStoredExpression(context, text));
  info.sql = "CREATE INDEX " + SQLIdentifier(index.name) + " ON " +
             (is_in_main ? "" : SQLIdentifier(table.schema.name) + ".") + SQLIdentifier(table.name) + " (" +
             dialect::Join(expressions) + ") TYPE " + DescribeIndexType(index) + " GRANULARITY " +
             std::to_string(index.granularity) + ";";
  return std::make_shared<IndexEntry>(table, info);
}

unique_ptr<LogicalOperator> BindPlainIndex(Binder& binder, const CreateIndexInfo& info,
                                           const LamellaTableEntry& table) {
  if (info.constraint_type != IndexConstraintType::NONE) {
    throw BinderException("Lamella does not enforce a UNIQUE index. ReplacingMergeTree keeps one row for each key");
  }
  if (!info.index_type.empty() && !StringUtil::CIEquals(info.index_type, "ART")) {
    throw BinderException(
        "Lamella has no index of type %s. There are minmax, set, bloom_filter, ngrambf_v1, tokenbf_v1 and global_point",
        info.index_type);
  }
  std::vector<std::string> expressions;
  expressions.reserve(info.parsed_expressions.size());
  for (const auto& expression : info.parsed_expressions) {
    expressions.push_back(TextOverRow(*expression, table.name, table.definition()));
  }
  const std::array path{table.catalog.GetName().GetIdentifierName(), table.schema.name.GetIdentifierName(),
                        table.name.GetIdentifierName()};
  const std::string command = std::string("CREATE INDEX ") +
                              (info.on_conflict == OnCreateConflict::IGNORE_ON_CONFLICT ? "IF NOT EXISTS " : "") +
                              dialect::QuoteName(info.GetIndexName().GetIdentifierName()) + " ON " +
                              dialect::QuoteQualifiedName(path) + " USING global_point (" + dialect::Join(expressions) +
                              ")";
  Parser parser = StoredTextParser(binder.context);
  parser.ParseQuery("SELECT 0::BIGINT FROM " + std::string(dialect::kCommandFunction) + "(" +
                    dialect::QuoteString(command) + ")");
  return Binder::CreateBinder(binder.context, binder)->Bind(*parser.statements.front()).plan;
}

}  // namespace lamella::adapter
