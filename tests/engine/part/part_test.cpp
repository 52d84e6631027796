#include "part/part.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "base/memory_account.h"
#include "base/memory_cache.h"
#include "base/parallel.h"
#include "index/primary_index.h"
#include "index/statistics.h"
#include "part/check.h"
#include "part/part_format.h"
#include "part/sample_part.h"
#include "part/sequential_reader.h"
#include "part/warm_up.h"
#include "support/faulty_store.h"

namespace lamella {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

using Values = std::vector<NullableScalar>;

Values ValuesOf(const Column& column) {
  Values values;
  for (size_t row = 0; row < column.size(); ++row) values.push_back(column.Get(row));
  return values;
}

Values ReadColumn(const Part& part, ColumnId id, IoContext& io) {
  const auto meta = part.meta(io);
  Column column(meta->FindColumn(id)->kind);
  for (uint32_t granule = 0; granule < part.info().granules; ++granule) {
    part.ReadBlock(id, granule, io)->Decode(Rows::Run(0, meta->GranuleRows(granule)), column);
  }
  return ValuesOf(column);
}

class PartTest : public testing::TestWithParam<Layout> {
 protected:
  PartInfo Write() { return WriteSample(*store_, spec_, rows_); }
  void MakeRemote() { store_ = std::make_shared<FaultyStore>(true); }
  std::string BytesOf(const std::string& path) {
    return std::string(store_->ReadAll(path, FileClass::kLog, io_).view());
  }

  void FlipBit(const std::string& path, uint64_t offset) {
    std::string bytes = BytesOf(path);
    bytes.at(offset) ^= 4;
    store_->Overwrite(path, bytes);
  }

  void ExpectRows(const Part& part) {
    for (size_t i = 0; i < rows_.size(); ++i) ASSERT_EQ(ReadColumn(part, spec_.columns[i].id, io_), ValuesOf(rows_[i]));
  }

  /// Damage may go unnoticed, or be an error that names the file. True if it was an error.
  bool ExpectRowsOrError(const PartInfo& info, const std::string& path) {
    try {
      ExpectRows(Part(store_, info));
      return false;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr(store_->Locate(path)));
      return true;
    }
  }

  std::shared_ptr<FaultyStore> store_ = std::make_shared<FaultyStore>();
  PartSpec spec_ = SampleSpec(GetParam());
  std::vector<Column> rows_ = SampleRows(100);
  IoContext io_;
};

TEST_P(PartTest, ReadsBackWhatWasWritten) {
  const Part part(store_, Write());
  const PartInfo& info = part.info();
  EXPECT_EQ(info.layout, GetParam());
  EXPECT_EQ(info.files.size(), GetParam() == Layout::kWide ? 8 : 3);
  EXPECT_EQ(store_->List("t", "", io_).size(), info.files.size());
  EXPECT_EQ(info.rows, 100);
  EXPECT_EQ(info.granules, 7);
  EXPECT_THAT(info.extents, ElementsAre(ColumnExtent{kSampleKey, Scalar(int64_t{0}), Scalar(int64_t{297})}));
  ExpectRows(part);

  EXPECT_EQ(part.meta(io_)->GranuleOfRow(96), 6);
  EXPECT_EQ(part.meta(io_)->FindColumn(kSampleKey)->value_bytes, 800);
  EXPECT_EQ(part.primary_index(io_)->marks(0).Number(1), 48);
  EXPECT_EQ(part.bounds(kSampleText, io_)->null_count(), 20);
  EXPECT_EQ(part.statistics(kSampleFloat, io_)->rows(), 100);
  EXPECT_NE(part.index(kSampleIndex), nullptr);
  EXPECT_EQ(part.index(kSampleIndex + 1), nullptr);
  EXPECT_EQ(part.ReadBlock(1, 0, io_), nullptr);
  EXPECT_EQ(part.bounds(1, io_), nullptr);
  EXPECT_EQ(io_.degraded, 0);
  EXPECT_THAT(CheckPart(*store_, info, io_), IsEmpty());
}

TEST_P(PartTest, ThreadsAndBatchSizesDoNotChangeTheBytes) {
  // More blocks than one batch holds.
  rows_ = SampleRows(6000);
  spec_.granule_rows = 1;
  spec_.indexes.clear();
  spec_.expected_rows = 6000;
  const PartInfo whole = Write();

  store_ = std::make_shared<FaultyStore>();
  spec_.threads = 3;
  std::vector<uint32_t> order(6000);
  std::iota(order.begin(), order.end(), 0);
  PartWriter writer(*store_, spec_, io_);
  for (size_t first = 0; first < order.size(); first += 750) writer.Append(rows_, Rows::List(&order[first], 750));
  EXPECT_EQ(writer.Finish(), whole);
  ExpectRows(Part(store_, whole));
}

TEST_P(PartTest, WideRowsEndAGranuleEarly) {
  rows_ = SampleRows(0);
  for (int row = 0; row < 20; ++row) {
    rows_[0].AppendNumber(row);
    rows_[1].AppendString(std::string(row == 0 ? 5000 : (row < 4 ? 400 : 0), 'x'));
    rows_[2].AppendNumber(0);
  }
  spec_.granule_bytes = 1000;
  const Part part(store_, Write());
  EXPECT_THAT(part.meta(io_)->first_rows, ElementsAre(0, 1, 4, 20));
  ExpectRows(part);
}

TEST_P(PartTest, FlippedBitsAreNeverRows) {
  rows_ = SampleRows(20);
  const PartInfo info = Write();
  for (const PartFile& file : info.files) {
    const std::string path = info.PathOf(file);
    size_t errors = 0;
    for (uint64_t offset = 0; offset < file.bytes; offset += 3) {
      FlipBit(path, offset);
      errors += ExpectRowsOrError(info, path) ? 1 : 0;
      ASSERT_THAT(CheckPart(*store_, info, io_), ElementsAre(Field(&FileProblem::path, store_->Locate(path))));
      FlipBit(path, offset);
    }
    EXPECT_EQ(errors == 0, file.is_index()) << path;
  }
}

TEST_P(PartTest, CutAndMissingFilesAreNamed) {
  const PartInfo info = Write();
  for (const PartFile& file : info.files) {
    const std::string path = info.PathOf(file);
    const std::string bytes = BytesOf(path);
    store_->Overwrite(path, bytes.substr(0, bytes.size() - 1));
    EXPECT_EQ(ExpectRowsOrError(info, path), !file.is_index());
    EXPECT_THAT(CheckPart(*store_, info, io_), ElementsAre(Field(&FileProblem::message, HasSubstr("cut short"))));
    store_->Remove(path);
    EXPECT_EQ(ExpectRowsOrError(info, path), !file.is_index());
    EXPECT_THAT(CheckPart(*store_, info, io_), ElementsAre(Field(&FileProblem::message, HasSubstr("missing"))));
    store_->Overwrite(path, bytes);
  }
}

TEST_P(PartTest, DamagedAidsOnlyDegrade) {
  const Part sound(store_, Write());
  const auto meta = sound.meta(io_);
  const ColumnMeta& column = *meta->FindColumn(kSampleKey);
  for (const Section& section : {meta->primary_section, column.bounds, column.statistics}) {
    FlipBit("t/p.meta", section.offset);
  }
  const Part part(store_, sound.info());
  EXPECT_EQ(part.primary_index(io_), nullptr);
  EXPECT_EQ(part.bounds(kSampleKey, io_), nullptr);
  EXPECT_EQ(part.statistics(kSampleKey, io_), nullptr);
  EXPECT_NE(part.bounds(kSampleText, io_), nullptr);
  EXPECT_EQ(io_.degraded, 3);
  ExpectRows(part);
}

TEST_P(PartTest, AidsOfAnotherKindAreNotUsed) {
  const Part sound(store_, Write());
  PartMeta meta = *sound.meta(io_);
  for (ColumnMeta& column : meta.columns) {
    if (column.id == kSampleKey) column.kind = Kind::kBytes;
  }
  std::string bytes = BytesOf("t/p.meta");
  FinishMetaFile(bytes, meta);
  store_->Overwrite("t/p.meta", bytes);
  PartInfo info = sound.info();
  std::ranges::find(info.files, FileKind::kMeta, &PartFile::kind)->bytes = bytes.size();
  const Part part(store_, info);
  EXPECT_EQ(part.primary_index(io_), nullptr);
  EXPECT_EQ(part.bounds(kSampleKey, io_), nullptr);
  EXPECT_EQ(part.statistics(kSampleKey, io_), nullptr);
  EXPECT_NE(part.statistics(kSampleText, io_), nullptr);
}

TEST_P(PartTest, NewerFormatIsRefused) {
  const Part part(store_, Write());
  std::string bytes = BytesOf("t/p.meta");
  bytes[4] = kPartFormatVersion + 1;
  store_->Overwrite("t/p.meta", bytes);
  EXPECT_THAT([&] { part.meta(io_); }, ThrowsMessage<BadInput>(AllOf(HasSubstr("t/p.meta"), HasSubstr("newer"))));
}

TEST_P(PartTest, FailedWriteLeavesNoFile) {
  for (const Fault fault : {Fault::kFail, Fault::kLostReply, Fault::kDiskFull}) {
    for (uint64_t point = 0;; ++point) {
      store_ = std::make_shared<FaultyStore>();
      store_->Inject(fault, point);
      try {
        Write();
        ASSERT_FALSE(store_->Heal());
        ASSERT_GT(point, 10);
        break;
      } catch (const IoError&) {
        ASSERT_THAT(store_->List("", "", io_), IsEmpty());
      }
    }
  }
}

TEST_P(PartTest, FailedReadIsNotRemembered) {
  const Part part(store_, Write());
  store_->Inject(Fault::kFail, 0);
  EXPECT_THROW(part.meta(io_), IoError);
  ExpectRows(part);
}

TEST_P(PartTest, IndexCanBeAddedLater) {
  const Part part(store_, Write());
  ExpectRows(part);
  SequentialReader reader(part, io_);
  const auto read = [&](uint32_t granule, Column& out) {
    reader.ReadBlock(kSampleText, granule)->Decode(Rows::Run(0, part.meta(io_)->GranuleRows(granule)), out);
  };
  const IndexSpec index{.id = 9, .type = IndexType::kBloom, .column = kSampleText, .kind = Kind::kBytes};
  PartInfo info = part.info();
  info.files.push_back(BuildIndexFile(part, index, 0.01, "later", read, io_));
  EXPECT_EQ(info.PathOf(info.files.back()), "t/later.9.index");
  EXPECT_THAT(CheckPart(*store_, info, io_), IsEmpty());

  const uint64_t points = store_->points();
  const Part indexed(part, info);
  EXPECT_NE(indexed.index(9), nullptr);
  EXPECT_EQ(indexed.index(kSampleIndex), part.index(kSampleIndex));
  ExpectRows(indexed);
  EXPECT_EQ(store_->points(), points);
  EXPECT_THAT(store_->List("", "", io_), testing::SizeIs(info.files.size()));
}

TEST_P(PartTest, BlockCacheIsBoundedAndLeavesWithThePart) {
  store_->set_memory(std::make_shared<MemoryAccount>(HostWithLimit(1 << 30)));
  MemoryCache& cache = store_->memory().cache();
  const PartInfo info = Write();
  {
    const Part part(store_, info);
    io_.fill_cache = false;
    ExpectRows(part);
    EXPECT_EQ(cache.bytes(MemoryUse::kBlocks), 0);
    io_.fill_cache = true;
    for (int read = 0; read < 3; ++read) ExpectRows(part);
    const uint64_t limit = cache.bytes(MemoryUse::kBlocks) / 3;
    cache.SetBlockLimit(limit);
    EXPECT_LE(cache.bytes(MemoryUse::kBlocks), limit);
    ParallelFor(40, 4, [&](size_t /*round*/) { ExpectRows(part); });
    EXPECT_THAT(cache.bytes(MemoryUse::kBlocks), AllOf(testing::Gt(0), testing::Le(limit)));
  }
  EXPECT_EQ(cache.bytes(MemoryUse::kBlocks), 0);
}

TEST_P(PartTest, RemoteReadsAreCoalesced) {
  MakeRemote();
  const PartInfo info = Write();
  const uint64_t requests = GetParam() == Layout::kCompact ? 2 : 7;
  const Part prefetched(store_, info);
  const std::vector<ColumnRef> columns = {kSampleKey, kSampleText, kSampleFloat, 99};
  prefetched.Prefetch(columns, std::vector<uint32_t>{0, 1, 2, 3, 4, 5, 6}, io_);
  ExpectRows(prefetched);
  EXPECT_EQ(io_.remote_requests.exchange(0), requests);

  const Part streamed(store_, info);
  SequentialReader reader(streamed, io_);
  std::vector<Column> read = SampleRows(0);
  for (uint32_t granule = 0; granule < info.granules; ++granule) {
    for (const size_t i : {2, 0, 1}) {
      reader.ReadBlock(columns[i].id, granule)->Decode(Rows::Run(0, streamed.meta(io_)->GranuleRows(granule)), read[i]);
    }
  }
  for (size_t i = 0; i < read.size(); ++i) EXPECT_EQ(ValuesOf(read[i]), ValuesOf(rows_[i]));
  EXPECT_EQ(io_.remote_requests, requests);
}

TEST_P(PartTest, WarmUpFetchesAllButDataAndRetries) {
  MakeRemote();
  const auto part = std::make_shared<const Part>(store_, Write());
  WarmUp warm_up;
  store_->OnPoint(
      [](std::string_view /*operation*/, const std::string& path) { EXPECT_FALSE(path.ends_with("data")); });
  store_->Inject(Fault::kCrash, 0);
  warm_up.Add(part);
  EXPECT_EQ(warm_up.Wait(NeverCancel).failed_parts, 1);
  store_->Heal();
  const WarmUp::Totals totals = warm_up.Wait(NeverCancel);
  EXPECT_EQ(totals.failed_parts, 0);
  uint64_t bytes = 0;
  for (const PartFile& file : part->info().files) bytes += file.kind == FileKind::kData ? 0 : file.bytes;
  EXPECT_EQ(totals.bytes, bytes);
}

INSTANTIATE_TEST_SUITE_P(Layouts, PartTest, testing::Values(Layout::kCompact, Layout::kWide));

TEST(PartLayout, FollowsTheSizeAndTheStore) {
  const auto layout = [](bool remote, std::optional<uint64_t> wide_from, uint64_t expected_rows) {
    FaultyStore store(remote);
    PartSpec spec{.name = "p", .columns = {{0, Kind::kBytes, {Codec::Method::kLz4}}}, .granule_bytes = 1};
    spec.min_bytes_for_wide_part = wide_from;
    spec.expected_rows = expected_rows;
    std::vector<Column> rows;
    rows.emplace_back(Kind::kBytes).AppendRepeated(std::string(size_t{1} << 20, 'x'), 17);
    return WriteSample(store, spec, rows).layout;
  };
  EXPECT_EQ(layout(false, std::nullopt, 0), Layout::kWide);
  EXPECT_EQ(layout(true, std::nullopt, 0), Layout::kCompact);
  EXPECT_EQ(layout(false, uint64_t{1} << 30, 17), Layout::kCompact);
  EXPECT_EQ(layout(true, uint64_t{1} << 30, 2000), Layout::kWide);
}

}  // namespace
}  // namespace lamella
