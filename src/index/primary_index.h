// The sparse primary index of one part: each granule's first key, and the part's last.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "column/column.h"
#include "index/index_spec.h"

namespace lamella {

/// Immutable and thread-safe. `key_search.h` searches it.
class PrimaryIndex {
 public:
  /// The index of a part without a key.
  PrimaryIndex() = default;
  /// Takes what `PrimaryIndexBuilder::Finish` gave, and keeps no view of it. Throws DamagedData.
  static PrimaryIndex Parse(std::string_view bytes);

  const std::vector<KeyColumn>& key() const { return key_; }
  /// Zero without a key.
  uint32_t granules() const { return marks_.empty() ? 0 : static_cast<uint32_t>(marks_.front().size() - 1); }
  /// One key column's canonical values. Granule g's keys lie between rows g and g + 1, both included.
  const Column& marks(size_t key_column) const { return marks_[key_column]; }

 private:
  std::vector<KeyColumn> key_;
  std::vector<Column> marks_;
};

class PrimaryIndexBuilder {
 public:
  /// `key` may be empty.
  explicit PrimaryIndexBuilder(std::span<const KeyColumn> key);

  /// Takes the next granule's key columns, in the key's order. It has at least one row.
  void Add(std::span<const Column* const> granule);
  std::string Finish() const;

 private:
  std::vector<KeyColumn> key_;
  uint32_t granules_ = 0;
  std::string first_keys_;
  std::string last_key_;
};

}  // namespace lamella
