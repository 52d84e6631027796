#include "upkeep/agenda.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "upkeep/expiry.h"

namespace lamella {
namespace {

constexpr uint64_t kCommitsOfFedTable = 3;

const Tablet& TabletOfPart(const TablePart& part) { return part.part->info().tablet; }

bool IsUnchanged(const TablePart& before, const TablePart& after) {
  return before.part == after.part && before.deletes == after.deletes;
}

/// How many leading parts are the same.
size_t UnchangedPrefix(const Table& before, const Table& after) {
  const size_t most = std::min(before.parts.size(), after.parts.size());
  size_t same = after.parts.SharedPrefix(before.parts);
  while (same < most && IsUnchanged(before.parts[same], after.parts[same])) ++same;
  return same;
}

/// The tablets that gained, lost or changed a part at position `first` or later.
std::set<Tablet> ChangedTablets(const Table& before, const Table& after, size_t first) {
  const auto stayed = [&](size_t at) {
    return at < before.parts.size() && at < after.parts.size() && IsUnchanged(before.parts[at], after.parts[at]);
  };
  std::unordered_map<const Part*, const TablePart*> unmatched;
  for (size_t at = first; at < before.parts.size(); ++at) {
    if (!stayed(at)) unmatched[before.parts[at].part.get()] = &before.parts[at];
  }
  std::set<Tablet> changed;
  for (size_t at = first; at < after.parts.size(); ++at) {
    if (stayed(at)) continue;
    const TablePart& part = after.parts[at];
    const auto earlier = unmatched.extract(part.part.get());
    if (!earlier || !IsUnchanged(*earlier.mapped(), part)) changed.insert(TabletOfPart(part));
  }
  for (const auto& [key, part] : unmatched) changed.insert(TabletOfPart(*part));
  return changed;
}

}  // namespace

bool IsExpiryDue(const TableSchema& schema, const TabletParts& tablet, int64_t now) {
  if (!schema.expires_at) return false;
  const bool must_delete = !CanDropExpiredRows(schema);
  return std::ranges::any_of(tablet, [&](const TablePart& part) {
    return IsWhollyExpired(schema, part, now) ||
           (must_delete && IsDueForExpiry(schema, part, now - kExpiryRewriteDelay));
  });
}

void Agenda::Follow(const std::shared_ptr<const Snapshot>& latest) {
  if (latest->version <= seen_->version) return;
  for (const auto& [before, after] : latest->tables.ChangesSince(seen_->tables)) {
    if (!after) {
      followed_.erase(before->id);
      pending_tables_.erase(before->id);
    } else if (after->schema->expires_at || followed_.contains(after->id)) {
      Update(followed_[after->id], after);
    }
  }
  seen_ = latest;
}

void Agenda::Update(Followed& followed, std::shared_ptr<const Table> table) {
  const std::shared_ptr<const Table> before = std::exchange(followed.table, std::move(table));
  const Table& after = *followed.table;
  const size_t same = before ? UnchangedPrefix(*before, after) : 0;
  std::set<Tablet> changed;
  if (!before || same == before->parts.size()) {
    for (size_t at = same; at < after.parts.size(); ++at) {
      changed.insert(TabletOfPart(after.parts[at]));
      followed.tablets[TabletOfPart(after.parts[at])].push_back(after.parts[at]);
    }
  } else {
    changed = ChangedTablets(*before, after, same);
    for (const Tablet& tablet : changed) followed.tablets.erase(tablet);
    for (const TablePart& part : after.parts) {
      if (changed.contains(TabletOfPart(part))) followed.tablets[TabletOfPart(part)].push_back(part);
    }
  }
  for (const Tablet& tablet : changed) {
    const auto found = followed.tablets.find(tablet);
    followed.crowded.erase(tablet);
    if (found != followed.tablets.end() && found->second.size() > kCrowdedTablet) followed.crowded.insert(tablet);
  }
  if (!changed.empty()) pending_tables_.insert(after.id);
  followed.pending.merge(changed);
  if (before && before->defined_at != after.defined_at) Review(after.id);
}

void Agenda::MarkWritten(TableId table) {
  auto known = seen_->FindTable(table);
  if (!known) return;
  Followed& followed = followed_[table];
  if (std::exchange(followed.written, true)) return;
  Update(followed, std::move(known));
  Review(table);
}

void Agenda::CountCommit(TableId table) {
  if (const auto found = followed_.find(table); found != followed_.end()) ++found->second.commits;
}

void Agenda::ForgetCommits() {
  for (auto& [table, followed] : followed_) followed.commits = followed.earlier_commits = 0;
}

bool Agenda::IsWritten(TableId table) const {
  const auto found = followed_.find(table);
  return found != followed_.end() && found->second.written;
}

void Agenda::Review(TableId table) {
  const auto found = followed_.find(table);
  if (found == followed_.end()) return;
  for (const auto& [tablet, parts] : found->second.tablets) found->second.pending.insert(tablet);
  pending_tables_.insert(table);
}

void Agenda::Revisit(TableId table) {
  if (followed_.contains(table)) pending_tables_.insert(table);
}

void Agenda::ReviewAll() {
  for (const auto& [table, followed] : followed_) Review(table);
}

void Agenda::Tick(int64_t now) {
  for (auto& [table, followed] : followed_) {
    followed.earlier_commits = std::exchange(followed.commits, 0);
    if (!followed.postponed.empty()) pending_tables_.insert(table);
    followed.pending.merge(std::exchange(followed.postponed, {}));
    const TableSchema& schema = *followed.table->schema;
    if (!schema.expires_at) continue;
    const auto is_worth_rewriting = [&](const TablePart& part) { return IsWorthRewriting(schema, part, now); };
    for (const auto& [tablet, parts] : followed.tablets) {
      if (IsExpiryDue(schema, parts, now) || std::ranges::any_of(parts, is_worth_rewriting)) PutBack(table, parts);
    }
  }
}

Agenda::Item Agenda::Followed::ItemOf(const std::set<Tablet>& wanted) const {
  const bool is_fed = commits + earlier_commits >= kCommitsOfFedTable;
  Item item{table, written, is_fed ? MergePace::kPatient : MergePace::kUsual};
  for (const Tablet& tablet : wanted) {
    if (const auto found = tablets.find(tablet); found != tablets.end()) item.tablets.push_back(found->second);
  }
  return item;
}

Agenda::Item Agenda::Pending(TableId table) const {
  if (!pending_tables_.contains(table)) return {};
  const Followed& followed = followed_.at(table);
  return followed.ItemOf(followed.pending);
}

Agenda::Item Agenda::Take(TableId table) {
  Item item = Pending(table);
  Skip(table);
  return item;
}

void Agenda::Skip(TableId table) {
  if (pending_tables_.erase(table) > 0) followed_.at(table).pending.clear();
}

void Agenda::PutBack(TableId table, const TabletParts& tablet) {
  const auto found = followed_.find(table);
  if (found == followed_.end()) return;
  found->second.pending.insert(TabletOfPart(tablet.front()));
  pending_tables_.insert(table);
}

void Agenda::Postpone(TableId table, const TabletParts& tablet) {
  const auto found = followed_.find(table);
  if (found != followed_.end()) found->second.postponed.insert(TabletOfPart(tablet.front()));
}

Agenda::Item Agenda::Crowded(TableId table) const {
  const auto found = followed_.find(table);
  return found == followed_.end() ? Item() : found->second.ItemOf(found->second.crowded);
}

}  // namespace lamella
