#include "write/rebase.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "table/delete_bitmap.h"
#include "write/tokens.h"

namespace lamella {
namespace {

using PartsByName = std::unordered_map<std::string_view, const TablePart*>;

PartsByName ByName(const Table& table) {
  PartsByName parts;
  for (const TablePart& part : table.parts) parts[part.name()] = &part;
  return parts;
}

class Rebaser {
 public:
  Rebaser(const Snapshot& base, const Snapshot& latest, CommitLog& log, Staging& staging, IoContext& io)
      : base_(base), latest_(latest), log_(log), staging_(staging), io_(io) {}

  Edit Run(const Snapshot& view, const std::map<TableId, WriteFacts>& facts) {
    Edit edit;
    RebaseObjects(view, edit);
    for (const auto& [before, table] : view.tables.ChangesSince(base_.tables)) {
      const Table nothing;
      if (!table) {
        edit.dropped_tables.push_back(before->id);
        summary_.rows_removed += LatestOf(*before)->LiveRows();
      } else {
        const auto found = facts.find(table->id);
        const WriteFacts none;
        const WriteFacts& known = found == facts.end() ? none : found->second;
        if (known.restored) {
          RequireRestorable(before.get(), known);
          edit.tables.emplace_back(RebaseTable(*known.restored, *table, *known.restored, known)).restored =
              known.restored;
        } else {
          edit.tables.push_back(before ? RebaseTable(*before, *table, *LatestOf(*before), known)
                                       : RebaseTable(nothing, *table, nothing, known));
        }
      }
    }
    edit.summary = summary_;
    return edit;
  }

 private:
  std::shared_ptr<const Table> LatestOf(const Table& table) const {
    auto found = latest_.FindTable(table.id);
    if (!found) throw Conflict("another transaction dropped table " + table.name);
    return found;
  }

  /// A restore reads nothing of the present table, so rows that others wrote meanwhile are no conflict.
  void RequireRestorable(const Table* before, const WriteFacts& facts) {
    const Table& restored = *facts.restored;
    const auto now = before != nullptr ? LatestOf(*before) : latest_.FindTable(restored.id);
    if (now && (before == nullptr || now->defined_at != before->defined_at)) {
      throw Conflict("another transaction altered or restored table " + restored.name);
    }
    if (latest_.cleaned_through > facts.restored_from) {
      throw Conflict("clean-up has just removed version " + std::to_string(facts.restored_from));
    }
    summary_.rows_added += restored.LiveRows();
    summary_.rows_removed += now ? now->LiveRows() : 0;
  }

  void RebaseObjects(const Snapshot& view, Edit& edit) const {
    for (const auto& [before, after] : view.objects.ChangesSince(base_.objects)) {
      const CatalogObject& object = after ? *after : *before;
      const auto now = latest_.objects.Find(KeyOf(object));
      const auto same = [&](const auto& other) { return now && other ? *now == *other : now == other; };
      // Two transactions that give an object the same definition do not conflict.
      if (!same(before) && !same(after)) {
        throw Conflict("another transaction changed " + object.kind + " " + object.name);
      }
      (after ? edit.put_objects : edit.dropped_objects).push_back(after ? after : before);
    }
  }

  TableEdit RebaseTable(const Table& before, const Table& after, const Table& now, const WriteFacts& facts) {
    TableEdit edit{.id = after.id};
    if (after.defined_at != before.defined_at) {
      const bool exclusive = after.validated_at != before.validated_at;
      if (now.defined_at != before.defined_at) throw Conflict("another transaction altered table " + before.name);
      if (exclusive && now.appended_at != before.appended_at) {
        throw Conflict("another transaction added rows to table " + before.name + " while it was being altered");
      }
      edit.definition = {after.schema_name, after.name, after.schema, exclusive};
    }
    if (now.validated_at != before.validated_at) {
      throw Conflict("another transaction changed a type or constraint of table " + before.name);
    }

    // A transaction keeps the order of the parts that it leaves, and puts its own last.
    std::vector<std::pair<const TablePart*, TablePart>> changed;
    const auto untouched = static_cast<ptrdiff_t>(after.parts.SharedPrefix(before.parts));
    auto next = after.parts.begin() + untouched;
    for (const TablePart& part : before.parts | std::views::drop(untouched)) {
      if (next == after.parts.end() || next->name() != part.name()) {
        changed.emplace_back(&part, TablePart{.part = part.part});
        continue;
      }
      if (next->live_rows != part.live_rows) changed.emplace_back(&part, *next);
      ++next;
    }
    edit.tokens = RebaseTokens(before, after, now);
    edit.added.assign(next, after.parts.end());
    for (const auto& [was, left] : changed) summary_.rows_removed += was->live_rows - left.live_rows;
    for (const TablePart& part : edit.added) summary_.rows_added += part.live_rows;
    edit.unmatched_parts = PartsWithUnmatchedRows(facts, edit.added);
    if (!facts.unmatched.empty() && now.appended_at != before.appended_at) {
      const CommitsSince commits = CommitsTo(before);
      for (const WriteFacts::Unmatched& mine : facts.unmatched) commits.CheckUnmatched(*after.schema, mine);
    }
    if (const RowsByPart dropped = RebaseDeletes(changed, before, now, edit); !dropped.empty()) {
      CommitsTo(before).CheckDropped(dropped);
      for (const auto& [name, rows] : dropped) edit.dropped_rows.push_back({name, rows.rows.Serialize()});
      KeepExpiredRowsGone(dropped, *before.schema, now, facts, edit);
    }
    for (TablePart& part : edit.added) staging_.SaveDeletes(edit.id, part, io_);
    return edit;
  }

  /// Returns the rows that need no deleting, because a merge has dropped them.
  RowsByPart RebaseDeletes(const std::vector<std::pair<const TablePart*, TablePart>>& changed, const Table& table,
                           const Table& now, TableEdit& edit) {
    if (changed.empty()) return {};
    const PartsByName current = ByName(now);
    // The rows to delete in parts that others have changed since.
    RowsByPart moving;
    bool merged_away = false;
    for (const auto& [before, after] : changed) {
      const auto found = current.find(before->name());
      // Bitmaps only grow, so an equal count means an equal bitmap.
      if (found != current.end() && found->second->live_rows == before->live_rows) {
        Record(after, edit);
      } else {
        moving.emplace(before->name(), PartRows{before->part, DeletedSince(*before, after, io_)});
        merged_away = merged_away || found == current.end();
      }
    }
    RowsByPart dropped = merged_away ? CommitsTo(table).FollowMerges(moving) : RowsByPart();
    for (auto& [name, mine] : moving) {
      const TablePart& part = *current.at(name);
      RequireLive(mine.rows, part, now, io_);
      Record(WithDeleted(part, std::move(mine.rows), io_), edit);
    }
    return dropped;
  }

  /// Others may have seen an expired row gone, so an UPDATE of it must not bring it back. If the update left its time
  /// alone, the new row has expired too and is left out, as if the TTL had come second. Otherwise that is a conflict.
  /// So it is in a replacing table, where leaving a row out could uncover an older version.
  void KeepExpiredRowsGone(const RowsByPart& dropped, const TableSchema& schema, const Table& now,
                           const WriteFacts& facts, TableEdit& edit) {
    const int64_t time = NowMicros();
    // Only a replacing table drops rows for another reason.
    const auto has_expired = [&](const auto& part) {
      return !schema.replacing || ExpiredAmong(schema, part.second, time, io_).count() > 0;
    };
    const bool new_ttl = now.schema->expires_at != schema.expires_at;
    const bool must_stay = facts.expiry_changed || (schema.replacing && schema.expires_at);
    if (!edit.added.empty() && (new_ttl || (must_stay && std::ranges::any_of(dropped, has_expired)))) {
      throw Conflict("the TTL of table " + now.name + " removed rows that this transaction changed");
    }
    if (schema.replacing || !schema.expires_at) return;
    for (TablePart& part : edit.added) {
      part = WithDeleted(part, ExpiredAmong(schema, PartRows::LiveIn(part, io_), time, io_), io_);
    }
    std::erase_if(edit.added, [](const TablePart& part) { return part.live_rows == 0; });
  }

  void Record(TablePart part, TableEdit& edit) {
    if (part.live_rows == 0) {
      edit.removed.push_back(part.name());
    } else {
      staging_.SaveDeletes(edit.id, part, io_);
      edit.deletes.push_back({part.name(), part.deletes, part.live_rows});
    }
  }

  CommitsSince CommitsTo(const Table& before) {
    if (history_.empty()) history_ = log_.Between(base_, latest_, io_);
    return {before, history_, io_};
  }

  const Snapshot& base_;
  const Snapshot& latest_;
  CommitLog& log_;
  Staging& staging_;
  IoContext& io_;
  std::vector<LogEntry> history_;
  CommitSummary summary_;
};

}  // namespace

Edit Rebase(const Snapshot& base, const Snapshot& view, const std::map<TableId, WriteFacts>& facts,
            const Snapshot& latest, CommitLog& log, Staging& staging, IoContext& io) {
  try {
    return Rebaser(base, latest, log, staging, io).Run(view, facts);
  } catch (const SnapshotExpired& error) {
    throw Conflict(error.what());
  }
}

}  // namespace lamella
