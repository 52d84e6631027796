#include "write/tokens.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <string_view>
#include <unordered_set>
#include <utility>

namespace lamella {
namespace {

/// The commits whose rows a part may hold, both included.
struct CommitSpan {
  Version first = 0;
  Version last = 0;
};

/// The parts of a partition that lost some.
struct ShrunkPartition {
  std::vector<CommitSpan> kept;
  std::vector<CommitSpan> dropped;

  /// An UPDATE or a retry moves a commit's rows into later parts. So that no kept part has the commit does not show
  /// that its rows are gone, unless a dropped one had it.
  bool LostRowsOf(Version commit) const {
    const auto holds = [&](const CommitSpan& span) { return span.first <= commit && commit <= span.last; };
    return kept.empty() || (std::ranges::any_of(dropped, holds) && std::ranges::none_of(kept, holds));
  }
};

std::map<Partition, ShrunkPartition> ShrunkPartitions(const Table& before, const Table& after) {
  std::unordered_set<std::string_view> kept;
  for (const TablePart& part : after.parts) kept.insert(part.name());
  std::map<Partition, ShrunkPartition> shrunk;
  for (const TablePart& part : before.parts) {
    if (!kept.contains(part.name())) shrunk[part.part->info().tablet.partition];
  }
  // A merge takes neighbours in its tablet, so its result holds nothing older than the part before it.
  std::map<Tablet, Version> previous;
  for (const TablePart& part : before.parts) {
    const Tablet& tablet = part.part->info().tablet;
    const Version earlier = std::exchange(previous[tablet], part.commit);
    const auto partition = shrunk.find(tablet.partition);
    if (partition == shrunk.end()) continue;
    std::vector<CommitSpan>& spans = kept.contains(part.name()) ? partition->second.kept : partition->second.dropped;
    spans.push_back({part.merged ? std::min(earlier + 1, part.commit) : part.commit, part.commit});
  }
  return shrunk;
}

}  // namespace

void ReleaseTokens(const Table& before, Table& after) {
  if (after.parts.empty()) after.tokens = {};
  if (after.tokens.empty()) return;
  const auto shrunk = ShrunkPartitions(before, after);
  for (const auto& [name, token] : before.tokens) {
    const auto still_holds_rows = [&](const Partition& partition) {
      const auto found = shrunk.find(partition);
      return found == shrunk.end() || !found->second.LostRowsOf(token.commit);
    };
    if (std::ranges::all_of(token.partitions, still_holds_rows)) continue;
    UsedToken fewer{.commit = token.commit, .dropped_partitions = token.dropped_partitions, .expires = token.expires};
    std::ranges::partition_copy(token.partitions, std::back_inserter(fewer.partitions),
                                std::back_inserter(fewer.dropped_partitions), still_holds_rows);
    if (fewer.partitions.empty()) {
      after.tokens.Erase(name);
    } else {
      after.tokens.Put(name, std::move(fewer));
    }
  }
}

void ForgetPartitionsOfTokens(Table& table) {
  const auto tokens = table.tokens;
  for (const auto& [name, token] : tokens) table.tokens.Put(name, {.commit = token.commit, .expires = token.expires});
}

std::vector<TableEdit> ForgetExpiredTokens(const Snapshot& snapshot, int64_t now) {
  std::vector<TableEdit> edits;
  for (const auto& table : snapshot.tables) {
    TableEdit edit{.id = table->id};
    for (const auto& [name, token] : table->tokens) {
      if (token.expires && *token.expires <= now) edit.tokens.push_back({name, std::nullopt});
    }
    if (!edit.tokens.empty()) edits.push_back(std::move(edit));
  }
  return edits;
}

std::vector<TokenEdit> RebaseTokens(const Table& before, const Table& after, const Table& now) {
  std::vector<TokenEdit> edits;
  after.tokens.VisitChangesSince(
      before.tokens, [&](const std::string& name, const UsedToken* was, const UsedToken* mine) {
        const UsedToken* theirs = now.tokens.Find(name);
        if (was != nullptr && theirs != nullptr ? *was != *theirs : was != theirs) {
          throw Conflict("another transaction used or released the token '" + name + "' of table " + after.name);
        }
        edits.push_back({name, mine == nullptr ? std::nullopt : std::optional(*mine)});
      });
  return edits;
}

}  // namespace lamella
