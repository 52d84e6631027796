#include "adapter/lake/row_reader.h"

#include <ranges>

#include "adapter/remote/s3_files.h"
#include "adapter/values.h"

namespace lamella::adapter {

RowReader::RowReader(const Parquet& parquet, shared_ptr<const ParquetFooter> footer, std::vector<Field> fields,
                     IoContext& io)
    : parquet_(parquet), footer_(std::move(footer)), fields_(std::move(fields)), io_(io) {
  vector<LogicalType> types;
  for (const Field& field : fields_) {
    types.push_back(field.type);
    converters_.push_back({.cast = field.cast ? std::make_unique<Evaluator>(parquet.context(), *field.cast) : nullptr});
  }
  chunk_.Initialize(parquet.context(), types);
}

uint32_t RowReader::CountWantedBefore(uint64_t row) const {
  const auto positions = std::views::iota(uint32_t{0}, wanted_.count);
  return std::ranges::partition_point(positions, [&](uint32_t i) { return first_row_ + wanted_[i] < row; }) -
         positions.begin();
}

idx_t RowReader::Filter(row_t first, idx_t count, SelectionVector& selected) {
  chunk_begin_ = first;
  chunk_end_ = first + count;
  const uint32_t wanted = CountWantedBefore(chunk_end_);
  if (wanted == 0) return 0;
  idx_t decoded = wanted;
  const idx_t last = first_row_ + wanted_[wanted - 1] - first;
  // The next call may want the rows that follow the last of this one.
  if (wanted == wanted_.count) decoded += count - last - 1;
  if (decoded > count / 2) return count;
  for (uint32_t i = 0; i < wanted; ++i) decoded_.set_index(i, first_row_ + wanted_[i] - first);
  for (idx_t i = wanted; i < decoded; ++i) decoded_.set_index(i, last + 1 + i - wanted);
  selected.Initialize(decoded_);
  return decoded;
}

bool RowReader::FindInChunk(uint32_t count) {
  const idx_t size = chunk_.size();
  const bool has_all = size == chunk_end_ - chunk_begin_;
  if (has_all && count == size) return true;
  for (uint32_t i = 0, at = 0; i < count; ++i) {
    const uint64_t offset = first_row_ + wanted_[i] - chunk_begin_;
    while (!has_all && at < size && decoded_.get_index(at) < offset) ++at;
    if (!has_all && (at == size || decoded_.get_index(at) != offset)) return false;
    positions_.set_index(i, has_all ? offset : at);
  }
  return true;
}

void RowReader::ReadChunk() {
  const uint64_t row = first_row_ + wanted_[0];
  const size_t group = footer_->GroupOfRow(row);
  const bool starts_over = !scan_ || row < chunk_end_;
  if (starts_over) {
    vector<ColumnIndex> columns;
    for (const Field& field : fields_) columns.push_back(field.index);
    scan_.emplace(parquet_, *footer_, std::move(columns), static_cast<DeleteFilter*>(this));
  }
  const bool loads = std::exchange(group_, group) != group || starts_over;
  if (loads) scan_->Load(group);
  scan_->Next(chunk_);
  if (!loads) return;
  io_.bytes_read += scan_->TakeBytesRead();
  io_.remote_requests += TakeS3FileRequests(parquet_.context());
}

void RowReader::Read(uint64_t first_row, Rows rows, std::span<Column* const> out) {
  first_row_ = first_row;
  for (wanted_ = rows; wanted_.count > 0;) {
    const uint32_t count = CountWantedBefore(chunk_end_);
    if (count == 0 || first_row + wanted_[0] < chunk_begin_ || !FindInChunk(count)) {
      ReadChunk();
      continue;
    }
    parquet_.Blaming(footer_->file, [&] {
      for (size_t i = 0; i < out.size(); ++i) {
        if (count == chunk_.size()) {
          converters_[i].Append(chunk_.data[i], count, wanted_.count, *out[i]);
        } else {
          converters_[i].Append(Vector(chunk_.data[i], positions_, count), count, wanted_.count, *out[i]);
        }
      }
    });
    wanted_ = wanted_.Slice(count, wanted_.count - count);
  }
}

void RowReader::Converter::Append(const Vector& values, idx_t count, uint64_t rows_to_come, Column& out) {
  if (cast) {
    DataChunk input;
    input.InitializeEmpty({values.GetType()});
    input.data[0].Reference(values);
    input.SetChildCardinality(count);
    AppendVector(cast->Evaluate(input), count, out);
  } else if (!AppendCodes(values, count, rows_to_come, out)) {
    AppendVector(values, count, out);
  }
}

bool RowReader::Converter::AppendCodes(const Vector& values, idx_t count, uint64_t rows_to_come, Column& out) {
  constexpr uint64_t kMostEntriesForRow = 8;
  if (values.GetVectorType() != VectorType::DICTIONARY_VECTOR ||
      values.GetType().InternalType() != PhysicalType::VARCHAR) {
    return false;
  }
  const std::string& id = DictionaryVector::DictionaryId(values);
  const optional_idx size = DictionaryVector::DictionarySize(values);
  if (id.empty() || !size.IsValid()) return false;
  if (id != dictionary_id) {
    if (size.GetIndex() > kMostEntriesForRow * rows_to_come) return false;
    Column entries(Kind::kBytes);
    AppendVector(DictionaryVector::Child(values), size.GetIndex(), entries);
    const auto without_nulls = std::make_shared<Column>(Kind::kBytes);
    for (const Column::Owner& owner : entries.owners()) without_nulls->Retain(owner);
    std::ranges::copy(entries.strings(), without_nulls->ExtendStrings(entries.size()));
    is_null_entry.assign(entries.null_flags().begin(), entries.null_flags().end());
    is_null_entry.resize(entries.size());
    dictionary = without_nulls;
    dictionary_id = id;
  }
  const size_t first = out.size();
  uint32_t* codes = out.ExtendCodes(dictionary, count);
  if (codes == nullptr) return false;
  const SelectionVector& selection = DictionaryVector::SelVector(values);
  uint8_t has_nulls = 0;
  for (idx_t row = 0; row < count; ++row) {
    codes[row] = static_cast<uint32_t>(selection.get_index(row));
    has_nulls |= is_null_entry[codes[row]];
  }
  for (idx_t row = 0; has_nulls != 0 && row < count; ++row) {
    if (is_null_entry[codes[row]] != 0) out.SetNull(first + row);
  }
  return true;
}

}  // namespace lamella::adapter
