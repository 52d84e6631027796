// Sequences as DuckDB sees them. The engine hands out positions, and these turn them into values.
#pragma once

#include "adapter/host.h"
#include "duckdb/catalog/catalog_entry/sequence_catalog_entry.hpp"
#include "duckdb/parser/parsed_data/create_sequence_info.hpp"
#include "write/counters.h"

namespace lamella::adapter {

/// DuckDB's `nextval`, `currval` and `setval` work only in its own catalogs. This makes them ask ours about ours.
void RegisterSequenceFunctions(ExtensionLoader& loader);

class SequenceEntry : public SequenceCatalogEntry {
 public:
  SequenceEntry(SchemaCatalogEntry& parent, CreateSequenceInfo& info, std::string counter);

  int64_t Next() const;
  int64_t Current() const;
  /// Whether its last value has been drawn. May throw the engine's errors.
  bool IsSpent() const { return !ValueAt(counters().FirstUnused(counter_)); }
  /// For `duckdb_sequences()`. Of what other processes draw, it knows only how far they have reserved.
  void ShowLastValue();
  /// Starts at the next value, so that an exported database goes on counting.
  unique_ptr<CreateInfo> GetInfo() const override;

 private:
  Counters& counters() const;
  /// Empty past the end.
  std::optional<int64_t> ValueAt(uint64_t position) const;

  SequenceData rule_;
  std::string counter_;
};

}  // namespace lamella::adapter
