#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "encoding/any_type/codes.h"
#include "encoding/block.h"
#include "encoding/kernels/key_sieve.h"
#include "encoding/kernels/row_lists.h"
#include "encoding/strings/needle.h"
#include "encoding/symbols/symbol_hashes.h"
#include "encoding/symbols/symbol_search.h"

namespace lamella {

struct BlockFilter::State {
  explicit State(ValueTest value_test);

  /// The numbers that pass, if the test can say.
  const NumberSet* passing_numbers() const {
    if (complement) return &*complement;
    return test.negated() ? nullptr : test.As<NumberSet>();
  }

  ValueTest test;
  /// Of a negated set with few ranges.
  std::optional<NumberSet> complement;
  std::optional<Needle> needle;

  /// Over a list of scattered numbers; made once enough rows have been tested to repay it.
  std::optional<KeySieve> sieve;
  size_t numbers_tested = 0;

  /// The test in terms of the integers of the latest block of decimal floats.
  struct ScaledSet {
    uint8_t scale;
    NumberSet integers;
  };
  std::optional<ScaledSet> scaled;

  /// An IN list as the latest block of nibble strings would store it.
  struct PackedList {
    std::string shape;
    /// Ascending.
    std::vector<std::string> values;
    KeySieve sieve;
  };
  std::optional<PackedList> packed_list;

  /// The verdicts on the latest shared dictionary, which fill in as rows ask for them.
  struct DictionaryVerdicts {
    std::shared_ptr<const Column> dictionary;
    CodeSet tested;
    CodeSet passing;
    size_t rows_seen = 0;
  };
  DictionaryVerdicts verdicts;

  /// The search for a needle or a list in the latest symbol table; made once enough codes have been met to repay it.
  struct SymbolProgress {
    std::shared_ptr<const SymbolTable> table;
    size_t codes_seen = 0;
    std::optional<SymbolSearch> search;
    std::optional<SymbolHashes> hashes;
  };
  SymbolProgress symbols;

  /// The test in terms of spelled numbers: unset until needed, and null if it cannot be put so.
  std::optional<std::unique_ptr<BlockFilter>> spelled;
  /// The test in terms of the items of lists.
  std::unique_ptr<BlockFilter> items;

  // Scratch space. Blocks nest, so no two kinds of wrapper share any.
  Column decoded;
  /// For `FilterValues`: the latest dictionary, and 1 for each of its entries that passes.
  std::shared_ptr<const Column> decoded_dictionary;
  std::vector<uint8_t> passing_entries;
  RowList null_rows;
  Selection runs;
  Selection present;
  RowList absent_rows;
  Selection selected_items;
  RowList listed_items;
  RowList rows_before;
  RowList found;
};

/// For a block without NULLs. Keeps the rows whose test gives `wanted`, and returns how many it decoded.
size_t FilterByDecoding(const Block& block, BlockFilter::State& state, Selection& selection, bool wanted = true);

/// `search()` narrows the selection to the rows that match, and unless it is `exact` leaves some more, which are then
/// decoded. If the test is `negated`, the other rows pass. Returns how many it decoded.
template <class Search>
size_t FilterBySearch(const Block& block, BlockFilter::State& state, bool exact, bool negated, Selection& selection,
                      const Search& search) {
  if (negated) CopyRows(selection.rows(), state.rows_before);
  search();
  const size_t decoded = exact ? 0 : FilterByDecoding(block, state, selection, !negated);
  if (negated) {
    CopyRows(selection.rows(), state.found);
    selection.Narrow(0);
    const uint32_t* end = std::ranges::set_difference(state.rows_before, state.found, selection.list()).out;
    selection.Narrow(static_cast<uint32_t>(end - selection.list()));
  }
  return decoded;
}

}  // namespace lamella
