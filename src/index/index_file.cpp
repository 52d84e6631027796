#include "index/index_file.h"

#include <algorithm>
#include <atomic>
#include <tuple>

#include "base/hash.h"
#include "base/memory_account.h"
#include "base/parallel.h"

namespace lamella {
namespace {

constexpr size_t kIndexHeaderBytes = 16;
constexpr size_t kWordBytes = sizeof(uint64_t);
constexpr size_t kPendingIndexBytes = size_t{1} << 20;
// Up to these sizes a file is read whole, which costs about as much as reading one record.
constexpr uint64_t kSmallNearFile = uint64_t{128} << 10;
constexpr uint64_t kSmallFarFile = uint64_t{2} << 20;
constexpr size_t kParallelRecordReads = 32;
/// A disk reads about this much in sequence while it finds one of many records.
constexpr uint64_t kNearRecordCost = uint64_t{16} << 10;
/// The allocator's and the Buffer's own bytes for each record that is kept.
constexpr uint64_t kRecordOverheadBytes = 160;

std::string HeaderOf(const IndexDescriptor& descriptor) {
  std::string header = "LMIX";
  ByteWriter(header).Fixed(descriptor.format_version);
  ByteWriter(header).Fixed(descriptor.identity);
  return header;
}

/// It covers the record's place too, so the directory needs no checksum of its own.
uint64_t RecordChecksum(const IndexDescriptor& descriptor, uint32_t record, std::string_view bytes) {
  return HashBytes(bytes) ^ HashNumber(descriptor.identity + record);
}

uint64_t DirectoryOffset(const IndexDescriptor& descriptor) {
  const uint64_t size = (uint64_t{descriptor.records} + 1) * kWordBytes;
  if (descriptor.bytes < kIndexHeaderBytes + size) throw DamagedData("an index file is shorter than its directory");
  return descriptor.bytes - size;
}

RecordPlace PlaceOf(const IndexDescriptor& descriptor, const char* directory_entry) {
  const auto begin = LoadUnaligned<uint64_t>(directory_entry);
  const auto end = LoadUnaligned<uint64_t>(directory_entry + kWordBytes);
  if (begin > end || end - begin < kWordBytes || end > DirectoryOffset(descriptor)) {
    throw DamagedData("an index record lies outside its file");
  }
  return {begin, end - begin};
}

std::string_view WithoutChecksum(std::string_view record) { return {record.data(), record.size() - kWordBytes}; }

void VerifyRecord(const IndexDescriptor& descriptor, uint32_t record, std::string_view with_checksum) {
  const std::string_view bytes = WithoutChecksum(with_checksum);
  if (LoadUnaligned<uint64_t>(bytes.data() + bytes.size()) != RecordChecksum(descriptor, record, bytes)) {
    throw DamagedData("an index record fails its checksum");
  }
}

std::string_view RecordIn(const IndexDescriptor& descriptor, const char* whole, uint64_t record) {
  const RecordPlace place = PlaceOf(descriptor, whole + DirectoryOffset(descriptor) + record * kWordBytes);
  return {whole + place.offset, place.size};
}

}  // namespace

IndexFileWriter::IndexFileWriter(const IndexSpec& spec, Store& store, std::string path)
    : store_(store),
      path_(std::move(path)),
      descriptor_{.index = spec.id,
                  .type = spec.type,
                  .format_version = kIndexFormatVersion,
                  .identity = HashBytes(UniqueName()),
                  .granularity = spec.granularity},
      pending_(HeaderOf(descriptor_)),
      offsets_{kIndexHeaderBytes} {}

void IndexFileWriter::AddRecord(std::string_view bytes) {
  pending_.append(bytes);
  ByteWriter(pending_).Fixed(RecordChecksum(descriptor_, descriptor_.records++, bytes));
  offsets_.push_back(offsets_.back() + bytes.size() + kWordBytes);
  if (pending_.size() >= kPendingIndexBytes) Flush();
}

void IndexFileWriter::Flush() {
  if (!file_) file_ = store_.Create(path_, FileClass::kIndex);
  file_->Append(pending_);
  descriptor_.bytes += pending_.size();
  pending_.clear();
}

IndexDescriptor IndexFileWriter::Finish(uint32_t granules, double false_positive_rate, std::string shape) {
  for (const uint64_t offset : offsets_) ByteWriter(pending_).Fixed(offset);
  Flush();
  file_->Finish();
  descriptor_.granules = granules;
  descriptor_.false_positive_rate = false_positive_rate;
  descriptor_.shape = std::move(shape);
  return descriptor_;
}

IndexFile::IndexFile(IndexDescriptor descriptor, std::shared_ptr<Store> store, std::string path)
    : descriptor_(std::move(descriptor)), store_(std::move(store)), path_(std::move(path)) {}

IndexFile::~IndexFile() {
  cache().Remove({&whole_, 1});
  cache().Remove({&records_, 1});
}

class IndexFile::KeptRecord {
 public:
  KeptRecord() = default;
  KeptRecord(const KeptRecord&) = delete;
  KeptRecord& operator=(const KeptRecord&) = delete;
  ~KeptRecord() { const std::unique_ptr<const Buffer> owned(bytes()); }

  const Buffer* bytes() const { return bytes_.load(std::memory_order_acquire); }

  /// Does nothing if another thread was first.
  void Set(const Buffer& bytes) const {
    auto copy = std::make_unique<const Buffer>(bytes);
    const Buffer* vacant = nullptr;
    if (bytes_.compare_exchange_strong(vacant, copy.get())) std::ignore = copy.release();
  }

 private:
  mutable std::atomic<const Buffer*> bytes_ = nullptr;
};

MemoryCache& IndexFile::cache() const { return store_->memory().cache(); }

bool IndexFile::IsAtHand() const { return whole_.is_filled() || !store_->is_remote() || store_->IsAtHand(path_); }

std::string_view IndexFile::Peek(uint64_t record) const {
  if (record >= descriptor_.records) return {};
  if (const char* whole = whole_.Peek<char>()) return WithoutChecksum(RecordIn(descriptor_, whole, record));
  const auto* records = records_.Peek<KeptRecord>();
  const Buffer* kept = records != nullptr ? records[record].bytes() : nullptr;
  return kept != nullptr ? kept->view() : std::string_view();
}

void IndexFile::PrefetchPeek(uint64_t record) const {
  if (record >= descriptor_.records) return;
  if (const char* whole = whole_.Peek<char>()) {
    __builtin_prefetch(whole + DirectoryOffset(descriptor_) + record * kWordBytes);
  } else if (const auto* records = records_.Peek<KeptRecord>()) {
    __builtin_prefetch(records + record);
  }
}

RecordReader::RecordReader(const IndexFile& file, IoContext& io)
    : file_(file),
      io_(io),
      whole_(file.whole_.Find<char>()),
      records_(whole_ ? nullptr : file.records_.Find<IndexFile::KeptRecord>()) {}

std::string_view RecordReader::Record(uint64_t record) {
  if (record >= descriptor().records) throw DamagedData("an index lacks a record");
  if (whole_ == nullptr) {
    const auto number = static_cast<uint32_t>(record);
    if (const Buffer* kept = FindKept(number)) return kept->view();
    if (descriptor().bytes > kSmallNearFile && (descriptor().bytes > kSmallFarFile || file_.IsAtHand())) {
      latest_ = ReadRecord(number, FindRecord(number));
      Keep(number, latest_);
      return latest_.view();
    }
    LoadWhole();
  }
  return WithoutChecksum(RecordIn(descriptor(), whole_.get(), record));
}

bool RecordReader::IsFar() const {
  return descriptor().bytes > kSmallFarFile && whole_ == nullptr && (!file_.IsAtHand() || file_.store_->IsCold());
}

void RecordReader::Fetch(std::vector<uint32_t> records) {
  std::ranges::sort(records);
  records.erase(std::unique(records.begin(), records.end()), records.end());
  std::erase_if(records, [&](uint32_t record) { return record >= descriptor().records || FindKept(record); });
  const bool is_remote = file_.store_->is_remote();
  const uint64_t cost_in_bytes =
      is_remote ? records.size() / kParallelRecordReads * kSmallFarFile : records.size() * kNearRecordCost;
  const uint64_t most_bytes = file_.store_->memory().Share(16);
  if (cost_in_bytes > descriptor().bytes && descriptor().bytes <= most_bytes) return LoadWhole();
  // `Record` reads the rest one at a time.
  const uint64_t record_bytes = descriptor().bytes / std::max(descriptor().records, 1U) + kRecordOverheadBytes;
  records.resize(std::min<uint64_t>(records.size(), most_bytes / record_bytes));
  std::vector<Buffer> read(records.size());
  if (is_remote) {
    ParallelFor(Executor::kIo, records.size(), kParallelRecordReads,
                [&](size_t i) { read[i] = ReadRecord(records[i], FindRecord(records[i])); });
  } else {
    std::vector<RecordPlace> places;
    for (const uint32_t record : records) {
      const RecordPlace place = places.emplace_back(FindRecord(record));
      file_.store_->ReadAhead(file_.path_, place.offset, place.size);
    }
    for (size_t i = 0; i < records.size(); ++i) read[i] = ReadRecord(records[i], places[i]);
  }
  fetched_.clear();
  for (size_t i = 0; i < records.size(); ++i) {
    if (!Keep(records[i], read[i])) fetched_.emplace_back(records[i], std::move(read[i]));
  }
}

const Buffer* RecordReader::FindKept(uint32_t record) const {
  if (const Buffer* kept = records_ ? records_.get()[record].bytes() : nullptr) return kept;
  const auto found = std::ranges::lower_bound(fetched_, record, {}, &std::pair<uint32_t, Buffer>::first);
  return found != fetched_.end() && found->first == record ? &found->second : nullptr;
}

void RecordReader::LoadWhole() {
  latest_ = file_.store_->Read(file_.path_, 0, descriptor().bytes, FileClass::kIndex, io_);
  if (!latest_.view().starts_with(HeaderOf(descriptor()))) throw DamagedData("an index file has the wrong header");
  for (uint32_t record = 0; record < descriptor().records; ++record) {
    VerifyRecord(descriptor(), record, RecordIn(descriptor(), latest_.data(), record));
  }
  // The cache tells by the count of owners whether a value is in use, and the buffer may have other owners.
  whole_ = {std::make_shared<const Buffer>(latest_), latest_.data()};
  file_.cache().Insert(file_.whole_, MemoryUse::kIndexRecords, whole_, latest_.size() + kRecordOverheadBytes);
}

RecordPlace RecordReader::FindRecord(uint32_t record) const {
  const uint64_t entry_offset = DirectoryOffset(descriptor()) + record * kWordBytes;
  const Buffer entry = file_.store_->Read(file_.path_, entry_offset, 2 * kWordBytes, FileClass::kIndex, io_);
  return PlaceOf(descriptor(), entry.data());
}

Buffer RecordReader::ReadRecord(uint32_t record, RecordPlace place) const {
  const Buffer bytes = file_.store_->Read(file_.path_, place.offset, place.size, FileClass::kIndex, io_);
  VerifyRecord(descriptor(), record, bytes.view());
  return bytes.Slice(0, place.size - kWordBytes);
}

bool RecordReader::Keep(uint32_t record, const Buffer& bytes) {
  using KeptRecord = IndexFile::KeptRecord;
  if (!records_) records_ = file_.records_.Find<KeptRecord>();
  if (!records_) {
    const auto array = std::make_shared<const std::vector<KeptRecord>>(descriptor().records);
    const std::shared_ptr<const KeptRecord> first(array, array->data());
    if (!file_.cache().Insert(file_.records_, MemoryUse::kIndexRecords, first, array->size() * sizeof(KeptRecord))) {
      return false;
    }
    records_ = first;
  }
  const KeptRecord& kept = records_.get()[record];
  if (kept.bytes() != nullptr) return true;
  if (!file_.cache().Grow(file_.records_, bytes.size() + kRecordOverheadBytes)) return false;
  kept.Set(bytes);
  return true;
}

const char* RecordStream::BytesAt(RecordPlace place, Window& window, uint64_t ahead) {
  for (const Window* held : {&records_, &directory_}) {
    if (place.offset >= held->offset && place.offset + place.size <= held->offset + held->bytes.size()) {
      return held->bytes.data() + (place.offset - held->offset);
    }
  }
  io_.check_cancel();
  const uint64_t file_bytes = file_.descriptor().bytes;
  const bool is_small = file_bytes <= read_bytes_;
  window.offset = is_small ? 0 : place.offset;
  const uint64_t size = is_small ? file_bytes : std::min(std::max(place.size, ahead), file_bytes - place.offset);
  window.bytes = file_.store_->Read(file_.path_, window.offset, size, FileClass::kIndex, io_);
  return window.bytes.data() + (place.offset - window.offset);
}

std::string_view RecordStream::Next() {
  constexpr uint64_t kDirectoryShare = 16;
  const IndexDescriptor& descriptor = file_.descriptor();
  if (record_ >= descriptor.records) throw DamagedData("an index lacks a record");
  const RecordPlace entry{DirectoryOffset(descriptor) + record_ * kWordBytes, 2 * kWordBytes};
  const RecordPlace place = PlaceOf(descriptor, BytesAt(entry, directory_, read_bytes_ / kDirectoryShare));
  const std::string_view record(BytesAt(place, records_, read_bytes_), place.size);
  VerifyRecord(descriptor, static_cast<uint32_t>(record_++), record);
  return WithoutChecksum(record);
}

}  // namespace lamella
