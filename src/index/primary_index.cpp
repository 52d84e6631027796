#include "index/primary_index.h"

#include "index/column_values.h"

namespace lamella {
namespace {

void WriteKey(std::string& bytes, std::span<const Column* const> key, size_t row) {
  ByteWriter out(bytes);
  for (const Column* column : key) {
    out.Fixed<uint8_t>(column->IsNull(row) ? 0 : 1);
    if (column->IsNull(row)) continue;
    if (column->kind() == Kind::kBytes) {
      out.String(column->String(row));
    } else {
      out.SignedVarint(Canonical(column->kind(), column->Number(row)));
    }
  }
}

void ReadKeyValue(ByteReader& in, Column& marks) {
  if (in.Fixed<uint8_t>() == 0) {
    marks.Append(std::nullopt);
  } else if (marks.kind() == Kind::kBytes) {
    marks.AppendString(in.String());
  } else {
    marks.AppendNumber(in.SignedVarint());
  }
}

}  // namespace

PrimaryIndex PrimaryIndex::Parse(std::string_view bytes) {
  ByteReader in(bytes);
  PrimaryIndex index;
  index.key_.resize(in.Count());
  for (KeyColumn& column : index.key_) {
    column = {static_cast<ColumnId>(in.Varint()), ReadKind(in), in.Fixed<uint8_t>() != 0};
    index.marks_.emplace_back(column.kind);
  }
  if (index.key_.empty()) return index;
  const size_t granules = in.Count();
  for (size_t mark = 0; mark <= granules; ++mark) {
    for (Column& marks : index.marks_) ReadKeyValue(in, marks);
  }
  return index;
}

PrimaryIndexBuilder::PrimaryIndexBuilder(std::span<const KeyColumn> key) : key_(key.begin(), key.end()) {}

void PrimaryIndexBuilder::Add(std::span<const Column* const> granule) {
  if (key_.empty()) return;
  ++granules_;
  WriteKey(first_keys_, granule, 0);
  last_key_.clear();
  WriteKey(last_key_, granule, granule.front()->size() - 1);
}

std::string PrimaryIndexBuilder::Finish() const {
  std::string bytes;
  ByteWriter out(bytes);
  out.Varint(granules_ == 0 ? 0 : key_.size());
  if (granules_ == 0) return bytes;
  for (const KeyColumn& column : key_) {
    out.Varint(column.column);
    out.Fixed(column.kind);
    out.Fixed(column.descending);
  }
  out.Varint(granules_);
  out.Raw(first_keys_);
  out.Raw(last_key_);
  return bytes;
}

}  // namespace lamella
