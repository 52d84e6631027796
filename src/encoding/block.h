// A block is one column of one granule, encoded so that any row can be tested or decoded without the others.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/buffer.h"
#include "column/column.h"
#include "column/selection.h"
#include "predicate/value_test.h"

namespace lamella {

/// What the blocks of one column of one part share: a dictionary, symbol tables. Immutable and thread-safe.
class Codebook;

/// Takes what `ColumnEncoder::Finish` gave. Throws DamagedData.
std::shared_ptr<const Codebook> LoadCodebook(Kind kind, const Buffer& bytes);

/// A test, and what it has learned of the latest codebook: each dictionary entry is tested once. One thread's.
class BlockFilter {
 public:
  explicit BlockFilter(ValueTest test);
  BlockFilter(BlockFilter&&) noexcept;
  BlockFilter& operator=(BlockFilter&&) noexcept;
  ~BlockFilter();

  struct State;
  State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

/// Immutable and thread-safe. No bytes, however wrong, make it touch memory that it does not own: it throws
/// DamagedData.
class Block {
 public:
  virtual ~Block() = default;

  /// Appends `rows`, which ascend, to `out`. A dictionary block appends codes where `out` can take them.
  virtual void Decode(Rows rows, Column& out) const = 0;
  /// Narrows `selection` to the rows that pass. Returns how many values it had to decode to tell.
  virtual size_t Filter(BlockFilter& filter, Selection& selection) const = 0;

  virtual std::string_view encoding() const = 0;
  virtual size_t memory_bytes() const = 0;
};

/// Takes what `ColumnEncoder::Encode` gave for `rows` rows. Throws DamagedData.
std::shared_ptr<const Block> OpenBlock(Kind kind, const Buffer& bytes, uint32_t rows,
                                       const std::shared_ptr<const Codebook>& codebook);

/// A block whose every row is `value`: a column in a part that is older than the column.
std::shared_ptr<const Block> ConstantBlock(Kind kind, const NullableScalar& value);

}  // namespace lamella
