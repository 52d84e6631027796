#include "adapter/copies/schema_script.h"

#include "adapter/catalog/dependencies.h"
#include "adapter/catalog/sequences.h"
#include "adapter/catalog/table_entry.h"
#include "dialect/lexer.h"
#include "duckdb/execution/operator/persistent/physical_export.hpp"

namespace lamella::adapter {
namespace {

const char* CommentedKind(CatalogType type) {
  switch (type) {
    case CatalogType::VIEW_ENTRY:
      return "VIEW";
    case CatalogType::MACRO_ENTRY:
      return "MACRO";
    case CatalogType::TABLE_MACRO_ENTRY:
      return "MACRO TABLE";
    case CatalogType::TYPE_ENTRY:
      return "TYPE";
    default:
      return "SEQUENCE";
  }
}

class ScriptWriter {
 public:
  ScriptWriter(ClientContext& context, const catalog_entry_vector_t& entries) : context_(context) {
    for (CatalogEntry& entry : entries) unwritten_.emplace(entry, entry);
  }

  /// Writes what `wanted` needs, and then `wanted`, unless it is written or is not of this database.
  void Write(const LogicalDependency& wanted) {
    const auto next = unwritten_.extract(wanted);
    if (!next) return;
    CatalogEntry& entry = next.mapped();
    const Needs needs = NeedsOf(context_, entry);
    for (const LogicalDependency& needed : needs.entries.Set()) Write(needed);
    if (entry.type == CatalogType::TABLE_ENTRY) {
      script_ += entry.ToSQL() + "\n";
    } else {
      WriteObject(entry, needs.are_met);
    }
  }

  const std::string& script() const { return script_; }

 private:
  void WriteObject(CatalogEntry& entry, bool can_be_bound) {
    const unique_ptr<CreateInfo> info = entry.GetInfo();
    info->StripCatalogQualification();
    if (entry.type == CatalogType::VIEW_ENTRY && !can_be_bound) {
      // Its table or file is gone. That must not keep the rest of the database from being imported.
      info->Cast<CreateViewInfo>().binding_mode = CreateViewBindingMode::SKIP_BINDING;
    }
    script_ += info->ToString() + "\n";
    if (entry.type == CatalogType::SCHEMA_ENTRY) return;
    const std::string name = NameInScript(entry.Cast<StandardEntry>());
    if (!entry.comment.IsNull()) {
      script_ += std::string("COMMENT ON ") + CommentedKind(entry.type) + " " + name + " IS " +
                 dialect::QuoteString(entry.comment.ToString()) + ";\n";
    }
    if (entry.type == CatalogType::VIEW_ENTRY && can_be_bound)
      WriteColumnComments(entry.Cast<ViewCatalogEntry>(), name);
    if (entry.type == CatalogType::SEQUENCE_ENTRY && entry.Cast<SequenceEntry>().IsSpent()) {
      // No START lies past the end, so the sequence starts at its last value, which this takes.
      script_ += "SET VARIABLE last_of_sequence = nextval(" + dialect::QuoteString(name) +
                 "); RESET VARIABLE last_of_sequence;\n";
    }
  }

  void WriteColumnComments(ViewCatalogEntry& view, const std::string& name) {
    view.BindView(context_);
    const vector<Identifier> columns = view.GetColumnInfo()->names;
    for (idx_t index = 0; index < columns.size(); ++index) {
      const Value comment = view.GetColumnComment(index);
      if (comment.IsNull()) continue;
      const Identifier& column = index < view.aliases.size() ? view.aliases[index] : columns[index];
      script_ += "COMMENT ON COLUMN " + name + "." + dialect::QuoteName(column.GetIdentifierName()) + " IS " +
                 dialect::QuoteString(comment.ToString()) + ";\n";
    }
  }

  ClientContext& context_;
  std::unordered_map<LogicalDependency, reference<CatalogEntry>, LogicalDependencyHashFunction,
                     LogicalDependencyEquality>
      unwritten_;
  std::string script_;
};

}  // namespace

std::string SchemaScript(ClientContext& context, Catalog& database) {
  // Schemas, sequences and types come first in this order, and need nothing else.
  catalog_entry_vector_t entries = PhysicalExport::GetNaiveExportOrder(context, database);
  // A table's definition has its indexes.
  std::erase_if(entries, [](const CatalogEntry& entry) { return entry.type == CatalogType::INDEX_ENTRY; });
  ScriptWriter writer(context, entries);
  for (CatalogEntry& entry : entries) writer.Write(LogicalDependency(entry));
  return writer.script();
}

std::string NameInScript(const StandardEntry& entry) {
  QualifiedName name = entry.schema.GetQualifiedName(entry.name);
  name.StripCatalog();
  return name.ToString(QualifiedNameToStringMode::HIDE_DEFAULT_SCHEMA);
}

}  // namespace lamella::adapter
