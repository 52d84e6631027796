// `insert_deduplication_token`: a statement that inserts, and has run with this token before, is skipped whole.
#pragma once

#include "adapter/host.h"
#include "table/table.h"

namespace lamella::adapter {

class LamellaTableEntry;

void RegisterTokenSettings(ExtensionLoader& loader);

/// What the table remembers of the session's token. Unset if it has not had it, or if the session has none.
std::optional<UsedToken> EarlierUseOfToken(ClientContext& context, const LamellaTableEntry& table);

/// What the session's token means for one run of one statement.
class TokenUse {
 public:
  /// `targets` are the tables that the statement inserts into, and `is_lone_insert` says that it has no other write.
  /// Adds a notice if the statement is skipped. Throws if the token covers only a part of it.
  TokenUse(ClientContext& context, std::vector<const LamellaTableEntry*> targets, bool is_lone_insert);

  const std::string& text() const { return token_; }
  bool has_token() const { return !token_.empty(); }
  bool skips() const { return skips_; }
  /// Not empty if the statement has run, but these of its partitions were dropped since. It must put back only those.
  const std::vector<Partition>& missing_partitions() const { return missing_; }

  /// Records that the statement has changed rows, and has put some into these partitions of `table`.
  void Record(ClientContext& context, const LamellaTableEntry* table, const std::set<Partition>& partitions) const;

 private:
  std::string token_;
  std::vector<const LamellaTableEntry*> targets_;
  bool skips_ = false;
  std::vector<Partition> missing_;
};

}  // namespace lamella::adapter
