// Chooses each block's encoding. An encoding that is slower to filter or to read at random is chosen only if it is
// clearly smaller.
#include "encoding/encoder.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "column/spelling.h"
#include "encoding/encodings.h"
#include "encoding/sampling.h"
#include "encoding/strings/string_dictionary.h"
#include "encoding/symbols/symbol_writer.h"

namespace lamella {
namespace {

constexpr size_t kPreviewRows = 8192;

bool AreSame(int64_t left, int64_t right) { return left == right; }
bool AreSame(std::string_view left, std::string_view right) { return SameBytes(left, right); }

/// Stops counting once there are more than `limit`.
template <class T>
size_t CountRuns(std::span<const T> values, size_t limit) {
  size_t runs = 1;
  for (size_t row = 1; row < values.size() && runs <= limit; ++row)
    runs += AreSame(values[row], values[row - 1]) ? 0 : 1;
  return runs;
}

/// `write_values` gives the block of the runs' values.
template <class T, class WriteValues>
std::string WriteRuns(std::span<const T> values, const WriteValues& write_values) {
  std::vector<int64_t> ends;
  std::vector<T> run_values;
  for (size_t row = 1; row <= values.size(); ++row) {
    if (row < values.size() && AreSame(values[row], values[row - 1])) continue;
    ends.push_back(static_cast<int64_t>(row));
    run_values.push_back(values[row - 1]);
  }
  return WriteRunsHeader(ends) + write_values(run_values);
}

/// The values, with each NULL replaced by a neighbouring value, so that it neither widens the range to be bit-packed
/// nor breaks a run. Some value must not be NULL.
template <class ValueAt>
auto FillNulls(const Column& granule, const ValueAt& value_at) {
  size_t source = 0;
  while (granule.IsNull(source)) ++source;
  RawVector<decltype(value_at(0))> values;
  values.Resize(granule.size());
  for (size_t row = 0; row < granule.size(); ++row) {
    if (!granule.IsNull(row)) source = row;
    values[row] = value_at(source);
  }
  return values;
}

std::vector<std::string_view> EmptyNulls(const Column& granule) {
  std::vector<std::string_view> strings(granule.size());
  for (size_t row = 0; row < granule.size(); ++row) {
    if (!granule.IsNull(row)) strings[row] = granule.String(row);
  }
  return strings;
}

std::string WriteSingleNumbers(Kind kind, Numbers numbers) {
  constexpr size_t kFrameBytes = 8;
  const NumberFrame frame = NumberFrame::Of(numbers);
  size_t size = kFrameBytes + PackedBits::BytesFor(numbers.size(), frame.width());
  std::optional<std::string> best;
  const auto consider = [&](std::optional<std::string> block) {
    if (!block) return;
    size = block->size();
    best = std::move(block);
  };
  if (kind == Kind::kFloat) consider(WriteDecimalFloats(numbers, size));
  consider(WriteNumberDictionary(numbers, size * 3 / 4));
  consider(WriteDelta(numbers, frame, size * 2 / 3));
  return best ? std::move(*best) : WriteBitPacked(numbers, frame);
}

std::string WriteNumbers(Kind kind, Numbers numbers) {
  const size_t most_runs = std::max<size_t>(numbers.size() / 4, 1);
  const size_t runs = CountRuns(numbers, most_runs);
  if (runs == 1) return WriteConstant(numbers[0]);
  if (runs > most_runs) return WriteSingleNumbers(kind, numbers);
  std::string as_runs = WriteRuns(numbers, [&](Numbers values) { return WriteSingleNumbers(kind, values); });
  if (as_runs.size() < numbers.size() / 16) return as_runs;
  std::string singly = WriteSingleNumbers(kind, numbers);
  return as_runs.size() < singly.size() / 2 ? std::move(as_runs) : std::move(singly);
}

}  // namespace

struct ColumnEncoder::State {
  void Preview(std::span<const Column* const> granules, uint64_t part_rows);
  std::optional<std::string> WriteLists(const Column& lists);
  std::string WriteColumn(const Column& granule);
  std::string WriteValues(const Column& granule, bool has_nulls);
  std::string WriteStrings(Strings strings, const Column& granule);
  std::string WriteText(Strings strings);

  Kind kind;
  Codec codec;
  DictionaryWriter dictionary;
  SymbolWriter symbols;
  std::optional<Kind> item_kind;
  uint64_t expected_lists = 0;
  bool previewed = false;
};

std::string ColumnEncoder::State::WriteValues(const Column& granule, bool has_nulls) {
  const bool is_auto = codec.method == Codec::Method::kAuto;
  if (granule.kind() != Kind::kBytes) {
    RawVector<int64_t> filled;
    if (has_nulls) filled = FillNulls(granule, [&](size_t row) { return granule.Number(row); });
    const Numbers numbers = has_nulls ? Numbers(filled) : granule.numbers();
    return is_auto ? WriteNumbers(granule.kind(), numbers) : WriteBitPacked(numbers, NumberFrame::Widest());
  }
  if (!is_auto) return WritePlainStrings(EmptyNulls(granule));
  if (!has_nulls && !granule.dictionary()) return WriteStrings(granule.strings(), granule);
  return WriteStrings(FillNulls(granule, [&](size_t row) { return granule.String(row); }), granule);
}

std::string ColumnEncoder::State::WriteStrings(Strings strings, const Column& granule) {
  // A dictionary's codes take a few bits a row, so run lengths beat them only if runs are long. Where no dictionary
  // fits, runs of two rows pay already.
  constexpr size_t kLongRun = 32;
  const size_t runs = CountRuns(strings, strings.size() / kLongRun + 1);
  const auto write_run_values = [&](Strings values) {
    auto block = dictionary.Write(values, strings.size());
    if (!block) block = WriteNibbleStrings(values);
    return block ? std::move(*block) : WriteText(values);
  };
  if (runs > 1 && runs <= strings.size() / kLongRun) return WriteRuns(strings, write_run_values);
  if (auto block = dictionary.Write(strings, strings.size())) return std::move(*block);
  if (runs == 1) return WriteConstant(std::string(strings[0]));
  if (CountRuns(strings, strings.size() / 2) <= strings.size() / 2) return WriteRuns(strings, write_run_values);
  if (auto block = WriteNibbleStrings(strings)) return std::move(*block);
  if (!granule.may_have_nulls()) return WriteText(strings);
  return WriteText(EmptyNulls(granule));
}

std::string ColumnEncoder::State::WriteText(Strings strings) {
  auto block = symbols.Write(strings);
  return block ? std::move(*block) : WritePlainStrings(strings);
}

ColumnEncoder::ColumnEncoder(Kind kind, Codec codec, size_t memory_bytes, std::optional<Kind> item_kind)
    : state_(std::make_unique<State>(
          State{kind, codec, DictionaryWriter(memory_bytes / 2), SymbolWriter(memory_bytes / 2), item_kind})) {}
ColumnEncoder::ColumnEncoder(ColumnEncoder&&) noexcept = default;
ColumnEncoder& ColumnEncoder::operator=(ColumnEncoder&&) noexcept = default;
ColumnEncoder::~ColumnEncoder() = default;

void ColumnEncoder::Preview(std::span<const Column* const> granules, uint64_t part_rows) {
  if (state_->item_kind) {
    state_->expected_lists = part_rows;
  } else if (state_->kind == Kind::kBytes) {
    state_->Preview(granules, part_rows);
  }
}

void ColumnEncoder::State::Preview(std::span<const Column* const> granules, uint64_t part_rows) {
  constexpr size_t kLeastPartRows = 256;
  if (codec.method != Codec::Method::kAuto || previewed || part_rows < kLeastPartRows) return;
  std::vector<size_t> ends;
  size_t rows = 0;
  for (const Column* granule : granules) ends.push_back(rows += granule->size());
  std::vector<std::string_view> sample;
  size_t sampled = 0;
  ForEachSampled(rows, std::min<uint64_t>(kPreviewRows, part_rows / 4), [&](size_t index) {
    const auto end = std::ranges::upper_bound(ends, index);
    const Column& granule = *granules[end - ends.begin()];
    const size_t row = granule.size() - (*end - index);
    if (!granule.IsNull(row)) sample.push_back(granule.String(row));
    ++sampled;
  });
  if (sample.empty()) return;
  previewed = true;
  const uint64_t values = part_rows * sample.size() / sampled;
  dictionary.Preview(sample, values);
  symbols.Preview(sample, values);
}

std::optional<std::string> ColumnEncoder::State::WriteLists(const Column& lists) {
  if (!item_kind || lists.size() == 0 || codec.method != Codec::Method::kAuto) return std::nullopt;
  Column lengths(Kind::kInteger);
  Column items(*item_kind);
  // The dictionary holds items, so whole lists must stay out of it.
  if (!SplitLists(lists, lengths, items)) return ColumnEncoder(kind, {Codec::Method::kLz4}).Encode(lists);
  if (items.kind() == Kind::kBytes)
    Preview(std::array{&std::as_const(items)}, expected_lists * items.size() / lists.size());
  return WriteListsHeader(items.kind(), WriteColumn(lengths)) + WriteColumn(items);
}

std::string ColumnEncoder::Encode(const Column& granule) {
  auto block = state_->WriteLists(granule);
  return block ? std::move(*block) : state_->WriteColumn(granule);
}

std::string ColumnEncoder::Encode(const Column& values, Rows present, uint32_t rows) {
  // A sparse block stores no fillers, but must find each row's place among its values.
  constexpr uint32_t kSparseShare = 3;
  const std::string start = values.kind() != state_->kind ? StartBlock(Encoding::kSpelledNumbers) : "";
  if (present.count == rows) return start + Encode(values);
  if (present.count <= rows / kSparseShare && !state_->item_kind && state_->codec.method == Codec::Method::kAuto) {
    return start + WriteSparseHeader(present, rows) + state_->WriteColumn(values);
  }
  Column spread(values.kind());
  spread.AppendSpread(values, present, rows);
  return start + Encode(spread);
}

std::optional<Column> ColumnEncoder::AsSpelledNumbers(const Column& strings) const {
  if (strings.kind() != Kind::kBytes || state_->item_kind || state_->codec.method != Codec::Method::kAuto) {
    return std::nullopt;
  }
  Column numbers(Kind::kInteger);
  for (size_t row = 0; row < strings.size(); ++row) {
    const std::optional<int64_t> number = SpelledInteger(strings.String(row));
    if (!number) return std::nullopt;
    numbers.AppendNumber(*number);
  }
  return numbers;
}

std::string ColumnEncoder::State::WriteColumn(const Column& granule) {
  size_t nulls = 0;
  if (granule.may_have_nulls()) {
    for (size_t row = 0; row < granule.size(); ++row) nulls += granule.IsNull(row) ? 1 : 0;
  }
  if (nulls == granule.size()) return WriteConstant(std::nullopt);
  std::string block = WriteValues(granule, nulls > 0);
  if (nulls > 0) block.insert(0, WriteNullsHeader(granule));
  if (codec.method == Codec::Method::kLz4 || codec.method == Codec::Method::kZstd) return Compress(block, codec);
  return block;
}

std::string ColumnEncoder::EncodeConstant(const Scalar& value) { return WriteConstant(value); }

std::string ColumnEncoder::Finish() {
  std::string codebook;
  if (state_->dictionary.empty() && state_->symbols.tables().empty()) return codebook;
  ByteWriter out(codebook);
  state_->dictionary.WriteDictionary(out);
  out.Raw(state_->symbols.tables());
  return codebook;
}

}  // namespace lamella
