// A block is one column of one granule, encoded so that any row can be tested or decoded without the others.
#pragma once

#include <cstdint>
#include <functional>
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

  const ValueTest& test() const;

  struct State;
  State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

/// Fills in the given stretch of a block's buffer, if it has not yet.
using LoadBytes = std::function<void(std::string_view)>;

/// Immutable and thread-safe. No bytes, however wrong, make it touch memory that it does not own: it throws
/// DamagedData.
class Block {
 public:
  virtual ~Block() = default;

  /// Appends `rows`, which ascend, to `out`. A dictionary block appends codes where `out` can take them.
  virtual void Decode(Rows rows, Column& out) const = 0;
  /// Narrows `selection` to the rows that pass. Returns how many values it had to decode to tell.
  virtual size_t Filter(BlockFilter& filter, Selection& selection) const = 0;
  /// For a block that was opened with `load`: asks for what `Decode` and `Filter` need of the rows from `begin` to
  /// before `end`, which are at least one.
  virtual void LoadRows(uint32_t /*begin*/, uint32_t /*end*/, const LoadBytes& /*load*/) const {}

  /// If the strings are stored as the integers that they spell, the block of those. It lives as long as this one.
  virtual const Block* spelled_numbers() const { return nullptr; }

  virtual std::string_view encoding() const = 0;
  virtual size_t memory_bytes() const = 0;
};

/// Takes what `ColumnEncoder::Encode` gave for `rows` rows. Throws DamagedData. With `load`, `bytes` need not be filled
/// yet, and it asks for no more than the headers where the encoding allows.
std::shared_ptr<const Block> OpenBlock(Kind kind, const Buffer& bytes, uint32_t rows,
                                       const std::shared_ptr<const Codebook>& codebook, const LoadBytes& load = {});

/// `Block::Filter` for any block, by way of `Decode`.
size_t FilterByDecoding(const Block& block, BlockFilter& filter, Selection& selection);

/// Selects the positions in `values` that pass. Its strings need a Buffer's padding, as those of `Column::Allocate`
/// have.
void FilterValues(const Column& values, BlockFilter& filter, Selection& passing);

/// A block whose every row is `value`: a column in a part that is older than the column.
std::shared_ptr<const Block> ConstantBlock(const NullableScalar& value);

}  // namespace lamella
