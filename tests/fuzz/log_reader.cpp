// Opens a database whose log is the input. The input is the payloads of a checkpoint (or nothing) and of the entries
// after it, each behind a 16-bit length. The checksums are added here, so that they stop nothing.
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "log/log_codec.h"
#include "support/faulty_store.h"
#include "table/paths.h"
#include "table/sample_table.h"
#include "upkeep/merge.h"
#include "upkeep/merge_policy.h"
#include "write/row_map.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace lamella::sample {
namespace {

/// A bitmap takes memory in proportion to the rows that the log claims.
constexpr uint64_t kMostMaskedRows = uint64_t{1} << 20;

std::string InputOf(Store& store) {
  IoContext io;
  std::vector<FileEntry> files = store.List(kCheckpointFolder, "", io);
  const Version start = files.empty() ? 0 : VersionOfPath(files.front().path).value();
  for (const FileEntry& entry : store.List(kLogFolder, EntryPath(start), io)) files.push_back(entry);
  std::string input;
  ByteWriter out(input);
  if (start == 0) out.Fixed(uint16_t{0});
  for (const FileEntry& file : files) {
    const Buffer bytes = store.ReadAll(file.path, FileClass::kLog, io);
    const std::string_view payload = Unseal(bytes.view().substr(0, kEntryMagic.size()), bytes.view(), file.path);
    out.Fixed(static_cast<uint16_t>(payload.size()));
    out.Raw(payload);
  }
  return input;
}

/// Real logs with every kind of change, with and without a checkpoint.
std::vector<std::string> MakeSeeds() {
  std::vector<std::string> seeds;
  for (const bool trimmed : {false, true}) {
    TableSchema schema = Schema();
    schema.partition_key = {kGroup};
    if (trimmed) schema.replacing = Replacing{kValue};
    Handle handle(std::make_shared<FaultyStore>(), schema);
    handle.Insert(Range(0, 18, 6));
    handle.Delete([](const Row& row) { return row.key == 6; });
    if (trimmed) handle.VacuumAll();
    handle.Insert(Range(3, 18, 6));
    handle.Merge();
    handle.Alter([](TableSchema& altered) { AddIndex(altered, IndexType::kGlobalPoint, kValue); });
    BuildIndex(handle.database, handle.id, 0);
    seeds.push_back(InputOf(*handle.database.store()));
    handle.Run([&](Transaction& transaction) { transaction.Truncate(handle.id); });
    handle.Run([&](Transaction& transaction) { transaction.DropTable(handle.id); });
    seeds.push_back(InputOf(*handle.database.store()));
  }
  return seeds;
}

void FollowMerges(const LogEntry& entry) {
  const RowMask rows(64);
  for (const TableEdit& table : entry.edit.tables) {
    for (const MergeEdit& merge : table.merges) {
      if (!merge.result || merge.result->part->info().rows > kMostMaskedRows) continue;
      FollowRows(merge.row_map.inline_bytes, std::vector(merge.sources.size(), &rows), merge.result->part->info().rows);
    }
  }
}

void Open(std::string_view input) {
  const auto store = std::make_shared<FaultyStore>();
  ByteReader in(input);
  Version version = 0;
  if (const std::string_view payload = in.Raw(in.Fixed<uint16_t>()); !payload.empty()) {
    version = DecodeCheckpoint(Seal(kCheckpointMagic, payload), "checkpoint", store).version;
    store->CreateIfAbsent(CheckpointPath(version), Seal(kCheckpointMagic, payload));
  }
  std::vector<std::string> entries;
  while (!in.done()) {
    const size_t size = in.Fixed<uint16_t>();
    entries.push_back(Seal(kEntryMagic, in.Raw(std::min(size, in.rest().size()))));
    store->CreateIfAbsent(EntryPath(++version), entries.back());
  }

  Database database(store, {.read_only = true});
  IoContext io;
  const auto snapshot = database.Latest(io);
  // What was accepted must be accepted again from a checkpoint.
  const std::string checkpoint = EncodeCheckpoint(*snapshot);
  try {
    DecodeCheckpoint(checkpoint, "checkpoint", store);
  } catch (const Error&) {
    __builtin_trap();
  }
  for (const auto& table : snapshot->tables) {
    FilesOf(*table);
    for (const auto& tablet : PartsByTablet(*table)) ChooseMerge(*table->schema, tablet, {}, MergePace::kEager);
    for (const TablePart& part : table->parts) {
      if (part.part->info().rows <= kMostMaskedRows) part.Deleted(io);
    }
  }
  for (const std::string& entry : entries) FollowMerges(DecodeEntry(entry, "entry", store));
}

}  // namespace
}  // namespace lamella::sample

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  static const std::vector<std::string> seeds = lamella::sample::MakeSeeds();
  if (size < 16 || seed % 1024 == 0)
    size = seeds[seed / 1024 % seeds.size()].copy(reinterpret_cast<char*>(data), max_size);
  return LLVMFuzzerMutate(data, size, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    lamella::sample::Open({reinterpret_cast<const char*>(data), size});
  } catch (const lamella::Error&) {
    return 0;
  }
  return 0;
}
