#include "log/edit.h"

#include <algorithm>
#include <chrono>
#include <iterator>

#include "table/delete_bitmap.h"
#include "table/paths.h"

namespace lamella {
namespace {

bool ChangesOnlyRows(const Edit& edit) {
  const auto redefines = [](const TableEdit& table) { return table.definition || table.restored; };
  return edit.dropped_objects.empty() && edit.put_objects.empty() && edit.dropped_tables.empty() && !edit.fence &&
         edit.counters.empty() && !edit.history_retention && std::ranges::none_of(edit.tables, redefines);
}

bool OnlyAppends(const TableEdit& edit) {
  return edit.deletes.empty() && edit.indexes.empty() && edit.removed.empty() && edit.merges.empty() &&
         edit.dropped_rows.empty() && edit.unmatched_parts.empty() && edit.removed_runs.empty() &&
         std::ranges::all_of(edit.tokens, [](const TokenEdit& change) { return change.token.has_value(); });
}

bool CanShareCommit(const TableEdit& one, const TableEdit& other, const Table& table) {
  // The commit's number says which of two versions of a row was written later.
  if (table.schema->replacing || !OnlyAppends(one) || !OnlyAppends(other)) return false;
  return std::ranges::none_of(other.tokens, [&](const TokenEdit& change) {
    return std::ranges::count(one.tokens, change.name, &TokenEdit::name) > 0;
  });
}

}  // namespace

void CommitSummary::Add(const CommitSummary& other) {
  for (const std::string& statement : other.statements) {
    if (std::ranges::count(statements, statement) == 0) statements.push_back(statement);
  }
  rows_added += other.rows_added;
  rows_removed += other.rows_removed;
}

bool Combine(Edit& edit, const Edit& other, const Snapshot& parent) {
  if (!edit.summary || !other.summary || !ChangesOnlyRows(edit) || !ChangesOnlyRows(other)) return false;
  const auto own = [&](const TableEdit& theirs) { return std::ranges::find(edit.tables, theirs.id, &TableEdit::id); };
  for (const TableEdit& theirs : other.tables) {
    const auto mine = own(theirs);
    if (mine != edit.tables.end() && !CanShareCommit(*mine, theirs, *parent.GetTable(theirs.id))) return false;
  }
  for (const TableEdit& theirs : other.tables) {
    if (const auto mine = own(theirs); mine == edit.tables.end()) {
      edit.tables.push_back(theirs);
    } else {
      std::ranges::copy(theirs.added, std::back_inserter(mine->added));
      std::ranges::copy(theirs.tokens, std::back_inserter(mine->tokens));
      std::ranges::copy(theirs.added_runs, std::back_inserter(mine->added_runs));
    }
  }
  edit.summary->Add(*other.summary);
  return true;
}

std::vector<std::string> FilesOf(const Edit& edit) {
  std::vector<std::string> paths;
  const auto add_part = [&](const TablePart& part) {
    for (TableFile& file : FilesOf(part)) paths.push_back(std::move(file.path));
  };
  const auto add_attachment = [&](const Attachment& attachment) {
    if (attachment.is_file()) paths.push_back(attachment.path);
  };
  for (const TableEdit& table : edit.tables) {
    if (table.restored) {
      for (TableFile& file : FilesOf(*table.restored)) paths.push_back(std::move(file.path));
    }
    for (const DeleteEdit& change : table.deletes) std::ranges::for_each(change.deletes->layers(), add_attachment);
    for (const IndexEdit& change : table.indexes) {
      paths.push_back(PartInfo{.folder = FolderOfTable(table.id), .name = change.part}.PathOf(change.file));
    }
    for (const MergeEdit& merge : table.merges) {
      if (merge.result) add_part(*merge.result);
      add_attachment(merge.row_map);
    }
    for (const TablePart& part : table.added) add_part(part);
    for (const auto& run : table.added_runs) paths.push_back(run->path);
  }
  return paths;
}

int64_t NowMicros() {
  return std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

}  // namespace lamella
