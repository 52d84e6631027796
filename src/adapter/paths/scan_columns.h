#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "adapter/catalog/table_entry.h"
#include "table/table.h"

namespace lamella::adapter {

struct PathExpression;
struct Shortcut;

/// The columns that one scan can give, by logical index: those of its table, and after them the paths that its query
/// reads. In all expressions here, a BoundReferenceExpression holds such an index.
class ScanColumns {
 public:
  ScanColumns(const LamellaTableEntry& entry, std::shared_ptr<const Table> table);

  const LamellaTableEntry& entry() const { return entry_; }
  /// With the paths among the columns of its schema.
  const std::shared_ptr<const Table>& table() const { return table_; }

  idx_t size() const { return table_columns_ + added_.size(); }
  /// Valid until the next `UsePaths`.
  const ColumnSchema& At(idx_t index) const;
  const LogicalType& TypeOf(ColumnId column) const { return types().at(column); }
  const ColumnTypes& types() const { return added_.empty() ? entry_.column_types() : types_; }
  bool MayHavePaths() const;

  /// Replaces what `expression` takes out of nested columns with columns of its own. False if there was nothing.
  bool UsePaths(ClientContext& context, unique_ptr<Expression>& expression);
  /// A copy with all that `UsePaths` did undone.
  unique_ptr<Expression> AsWritten(const Expression& expression) const;
  /// What was replaced, in order. Giving these to `UsePaths` makes the same columns on another machine.
  std::vector<const Expression*> Replaced() const;
  /// Lets `get` give the columns that were added since the last call.
  void Offer(LogicalGet& get) const;

  /// The hidden column that holds what this session would compute for `written`. Null if there is none.
  const ColumnSchema* FindHidden(ClientContext& context, const Expression& written) const;

 private:
  struct Replacement {
    unique_ptr<Expression> written;
    unique_ptr<Expression> used;
  };

  /// Null if there is none.
  unique_ptr<Expression> ReplacementOf(ClientContext& context, const Expression& written);
  unique_ptr<Expression> UseHidden(ClientContext& context, const Expression& written);
  unique_ptr<Expression> UsePath(ClientContext& context, const Expression& written, const PathExpression& found);
  unique_ptr<Expression> UseShortcut(ClientContext& context, const Expression& written, const Shortcut& shortcut);
  /// Null if the column is not stored in the shape that the path goes through.
  std::shared_ptr<ColumnPath> MakePath(ClientContext& context, const Expression& written,
                                       const PathExpression& found) const;
  unique_ptr<Expression> AddPath(std::shared_ptr<const ColumnPath> path, const std::string& name,
                                 const LogicalType& type);
  unique_ptr<Expression> AddColumn(ColumnId id, const std::string& name, const LogicalType& type);

  const LamellaTableEntry& entry_;
  idx_t table_columns_;
  std::shared_ptr<const Table> table_;
  /// That of `table_`, once there is a path.
  std::shared_ptr<TableSchema> own_schema_;
  std::vector<ColumnId> added_;
  ColumnTypes types_;
  std::vector<Replacement> replacements_;
};

}  // namespace lamella::adapter
