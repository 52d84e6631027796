// Reads parts whose sections are damaged but whose checksums are right. The input picks one column of a sound part and
// lists edits, so no corpus is needed to get past the first bytes.
#include <fuzzer/FuzzedDataProvider.h>

#include <array>

#include "exercise.h"
#include "index/statistics.h"
#include "part/part.h"
#include "part/part_format.h"
#include "part/part_writer.h"
#include "part/sequential_reader.h"
#include "support/faulty_store.h"

namespace lamella {
namespace {

/// A compact part of one column and one granule, taken apart.
struct Pieces {
  PartInfo info;
  PartMeta meta;
  std::string block;
  std::string codebook;
  std::string bounds;
  std::string statistics;
  std::string primary;
};

Pieces TakeApart(Kind kind, Codec::Method method, bool nulls, Scalar (*value)(uint64_t row)) {
  std::vector<Column> columns;
  Column& column = columns.emplace_back(kind);
  for (uint32_t row = 0; row < kRows; ++row) column.Append(nulls && row % 7 == 3 ? NullableScalar() : value(row));
  const auto store = std::make_shared<FaultyStore>();
  IoContext io;
  PartWriter writer(*store, {.name = "p", .columns = {{0, kind, {method}}}, .primary_key = {{0, kind}}}, io);
  writer.Append(columns);
  const Part part(store, writer.Finish());
  const Buffer meta_file = store->ReadAll("p.meta", FileClass::kLog, io);
  const auto bytes = [&](const Section& at) { return std::string(meta_file.view().substr(at.offset, at.size)); };
  const auto meta = part.meta(io);
  return {part.info(),
          *meta,
          std::string(store->ReadAll("p.data", FileClass::kLog, io).view().substr(kFileHeaderBytes)),
          bytes(meta->columns[0].codebook),
          bytes(meta->columns[0].bounds),
          bytes(meta->columns[0].statistics),
          bytes(meta->primary_section)};
}

/// Data that leads to each of the encodings.
std::vector<Pieces> MakeSamples() {
  using Maker = Scalar (*)(uint64_t);
  const std::vector<std::pair<Kind, Maker>> shapes = {
      {Kind::kInteger, [](uint64_t /*row*/) { return Scalar(int64_t{7}); }},
      {Kind::kInteger, [](uint64_t row) { return Scalar(static_cast<int64_t>(HashNumber(row) % 1000)); }},
      {Kind::kInteger, [](uint64_t row) { return Scalar(static_cast<int64_t>(HashNumber(row))); }},
      {Kind::kInteger, [](uint64_t row) { return Scalar(static_cast<int64_t>(HashNumber(row / 60))); }},
      {Kind::kInteger, [](uint64_t row) { return Scalar(static_cast<int64_t>(HashNumber(HashNumber(row) % 5))); }},
      {Kind::kInteger, [](uint64_t row) { return Scalar(static_cast<int64_t>(row * 100000 + HashNumber(row) % 4)); }},
      {Kind::kFloat,
       [](uint64_t row) { return Scalar(FloatOrdinal(static_cast<double>(HashNumber(row) % 9999) / 100)); }},
      {Kind::kFloat,
       [](uint64_t row) { return Scalar(FloatOrdinal(row % 50 == 0 ? 1e-300 : static_cast<double>(row))); }},
      {Kind::kBytes, [](uint64_t row) { return Scalar("kind " + std::to_string(HashNumber(row) % 6)); }},
      {Kind::kBytes, [](uint64_t row) { return Scalar(std::to_string(HashNumber(row))); }},
      {Kind::kBytes,
       [](uint64_t row) { return Scalar("GET /items/view?page=" + std::to_string(row) + " kind browser"); }},
  };
  std::vector<Pieces> samples;
  for (const auto& [kind, maker] : shapes) {
    samples.push_back(TakeApart(kind, Codec::Method::kAuto, false, maker));
    for (const auto method : {Codec::Method::kAuto, Codec::Method::kNone, Codec::Method::kLz4, Codec::Method::kZstd}) {
      samples.push_back(TakeApart(kind, method, true, maker));
    }
  }
  return samples;
}

/// Stores the pieces with fresh checksums, after editing them and the directory.
PartInfo Assemble(Pieces pieces, FuzzedDataProvider& input, Store& store) {
  const bool edit_directory = input.ConsumeIntegral<uint8_t>() > 230;
  const std::array sections = {&pieces.block,  &pieces.block,      &pieces.codebook,
                               &pieces.bounds, &pieces.statistics, &pieces.primary};
  for (int edits = input.ConsumeIntegralInRange(0, 6); edits > 0; --edits)
    Edit(*input.PickValueInArray(sections), input);

  std::string data = FileHeader(FileKind::kData);
  std::string marks;
  ByteWriter(marks).Fixed(AppendSection(data, pieces.block));
  std::string meta(kMetaHeaderBytes, '\0');
  ColumnMeta& column = pieces.meta.columns[0];
  column.marks = AppendSection(meta, marks);
  column.codebook = AppendSection(meta, pieces.codebook);
  column.bounds = AppendSection(meta, pieces.bounds);
  column.statistics = AppendSection(meta, pieces.statistics);
  pieces.meta.primary_section = AppendSection(meta, pieces.primary);
  const size_t directory_offset = meta.size();
  FinishMetaFile(meta, pieces.meta);
  if (edit_directory) {
    std::string directory = meta.substr(directory_offset);
    Edit(directory, input);
    std::string header = FileHeader(FileKind::kMeta);
    ByteWriter(header).Fixed(AppendSection(meta, directory));
    meta.replace(0, kMetaHeaderBytes, header);
  }
  for (PartFile& file : pieces.info.files) {
    const std::string& bytes = file.kind == FileKind::kMeta ? meta : data;
    store.CreateIfAbsent(pieces.info.PathOf(file), bytes);
    file.bytes = bytes.size();
  }
  return pieces.info;
}

void ReadEverything(const Part& part) {
  IoContext io;
  const auto meta = part.meta(io);
  for (const ColumnMeta& column : meta->columns) {
    const auto bounds = part.bounds(column.id, io);
    const auto statistics = part.statistics(column.id, io);
    for (const ValueTest& test : TestsOf(column.kind)) {
      if (bounds != nullptr) bounds->Judge(test, 0), bounds->Judge(test);
      if (statistics != nullptr) statistics->Selectivity(test), statistics->DistinctCount();
    }
    part.Prefetch(std::array{ColumnRef(column.id)}, std::array{0U}, io);
    SequentialReader(part, io).ReadBlock(column.id, 0);
    Exercise(*part.ReadBlock(column.id, 0, io), column.kind);
  }
}

}  // namespace
}  // namespace lamella

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::vector<lamella::Pieces> samples = lamella::MakeSamples();
  FuzzedDataProvider input(data, size);
  const auto store = std::make_shared<lamella::FaultyStore>(input.ConsumeBool());
  const lamella::Pieces& sample = samples[input.ConsumeIntegralInRange<size_t>(0, samples.size() - 1)];
  const lamella::Part part(store, lamella::Assemble(sample, input, *store));
  try {
    lamella::ReadEverything(part);
  } catch (const lamella::DamagedData&) {
    return 0;
  }
  return 0;
}
