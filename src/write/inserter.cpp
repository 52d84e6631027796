#include "write/inserter.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <numeric>
#include <set>
#include <utility>

#include "base/memory_account.h"
#include "base/parallel.h"
#include "column/copy.h"
#include "index/bucket.h"
#include "index/zorder.h"
#include "table/internal_columns.h"
#include "table/part_shape.h"
#include "table/schema_rules.h"
#include "table/sorter.h"
#include "write/database.h"
#include "write/origins.h"
#include "write/staging.h"

namespace lamella {
namespace {

/// What sorting needs for each row.
constexpr size_t kSortBytesPerRow = 36;
/// What a Z-order sort needs besides: a copy of the key, and its code.
constexpr size_t kCurveBytesPerRow = 48;
/// What `Origins` needs for each row.
constexpr size_t kOriginBytesPerRow = 56;
constexpr size_t kMostBufferedRows = size_t{1} << 30;
/// An insert is small, and may wait, if this many like it would fit the buffer.
constexpr size_t kWaitingShare = 8;
/// Small parts spend their time waiting for the store.
constexpr size_t kRemotePartWriters = 8;
/// A buffer this large is worth writing when memory is short.
constexpr size_t kLeastFlushBytes = size_t{4} << 20;
/// Rows are copied to the buffer in slices of at most this size, so that long strings cannot overfill it.
constexpr size_t kLargestSliceBytes = size_t{4} << 20;
/// A row is in memory several times while it is written, merged or read, so it may take only this part of the limit.
constexpr uint64_t kLargestRowShare = 8;

size_t MemoryOfBatch(std::span<const Column> columns, Rows rows) {
  size_t bytes = 0;
  for (const Column& column : columns) bytes += MemoryOfRows(column, rows);
  return bytes;
}

void RequireNoNull(const Column& values, const Table& table, const ColumnSchema& column) {
  for (size_t row = 0; values.may_have_nulls() && row < values.size(); ++row) {
    if (values.IsNull(row)) throw BadInput("NOT NULL constraint failed: " + table.name + "." + column.name);
  }
}

/// Returns the scaling that it chose.
std::string SortByZOrder(std::span<const KeyColumn> key, std::span<const Column* const> columns,
                         std::span<uint32_t> rows) {
  std::vector<Column> own;
  std::vector<const Column*> pointers;
  own.reserve(columns.size());
  for (const Column* column : columns) {
    own.emplace_back(column->kind()).AppendRows(*column, Rows::List(rows.data(), rows.size()));
    pointers.push_back(&own.back());
  }
  ZOrderScalingBuilder builder(key);
  builder.Add(pointers);
  const ZOrderScaling scaling = builder.Finish();
  Column codes;
  scaling.Encode(pointers, codes);
  std::vector<uint32_t> order = AllRows(rows.size());
  SortRows(std::array{SortColumn{&codes}}, order);
  for (uint32_t& position : order) position = rows[position];
  std::ranges::copy(order, rows.begin());
  return scaling.Serialize();
}

struct TabletRows {
  Tablet tablet;
  std::span<uint32_t> rows;
  /// Whether the part stores `kCommitColumn`.
  bool keeps_commits = false;
};

/// A rewritten row keeps the commit that inserted it. But a row that this transaction inserted has no commit yet, so it
/// goes into a part without that column, where it gets the part's own.
std::vector<TabletRows> SplitByCommit(const std::vector<TabletRows>& tablets, const Column& commits) {
  std::vector<TabletRows> split;
  for (const TabletRows& tablet : tablets) {
    const auto own = std::ranges::partition(tablet.rows, [&](uint32_t row) {
      return static_cast<Version>(commits.Number(row)) != TablePart::kUncommitted;
    });
    const std::span<uint32_t> committed = tablet.rows.first(tablet.rows.size() - own.size());
    // `SortRows` takes ascending rows.
    std::ranges::sort(committed);
    std::ranges::sort(own);
    if (!committed.empty()) split.push_back({tablet.tablet, committed, true});
    if (!own.empty()) split.push_back({tablet.tablet, tablet.rows.last(own.size()), false});
  }
  return split;
}

}  // namespace

std::vector<const ColumnSchema*> StoredColumns(const TableSchema& schema) {
  std::vector<const ColumnSchema*> stored;
  for (const ColumnSchema& column : schema.columns) {
    if (column.role != ColumnRole::kAlias) stored.push_back(&column);
  }
  return stored;
}

bool InsertOrderMatters(const TableSchema& schema) {
  return schema.replacing || (schema.sort_key.empty() && schema.partition_key.empty() && schema.buckets == 1);
}

struct Inserter::State {
  State(Transaction& owner, TableId id, InsertOptions given)
      : transaction(owner),
        table(owner.View()->GetTable(id)),
        schema(*table->schema),
        options(std::move(given)),
        account(owner.database().store()->memory()),
        reserved(account, MemoryUse::kInserts) {
    transaction.database().RequireWritable();
    io.check_cancel = options.check_cancel;
    io.fill_cache = false;
    for (const ColumnSchema* column : StoredColumns(schema)) slots.Add(*column);
    supplied = slots.size();
    if (schema.replacing) slots.AddInternal(kSequenceColumn);
    if (KeepsPlaces()) slots.AddInternal(kCommitColumn);
    if (options.origin && Origins::Matter(schema)) origins.emplace(options.origin, schema);
    buffer = slots.EmptyBatch();
  }

  bool KeepsPlaces() const { return options.origin && schema.replacing; }

  /// Runs `work`, unless an earlier call failed and may have left the buffer torn.
  template <class Work>
  void UnlessFailed(const Work& work) {
    if (std::exchange(failed, true)) throw BadInput("the insert has failed");
    work();
    failed = false;
  }

  void Append(std::span<const Column> columns, std::span<const int64_t> row_ids) {
    if (columns.size() != supplied) throw BadInput("an insert has the wrong number of columns");
    const size_t rows = columns.front().size();
    for (size_t slot = 0; slot < supplied; ++slot) {
      if (columns[slot].kind() != slots[slot].kind || columns[slot].size() != rows) {
        throw BadInput("the values for column " + slots[slot].name + " have the wrong type or count");
      }
      if (slots[slot].not_null) RequireNoNull(columns[slot], *table, slots[slot]);
    }
    assert(!origins || row_ids.size() == rows);
    for (size_t first = 0, count = rows; first < rows; first += count) {
      count = std::min(2 * count, rows - first);
      size_t bytes = MemoryOfBatch(columns, Rows::Run(first, count));
      while (bytes > kLargestSliceBytes && count > 1) {
        count = std::max<size_t>(1, count * kLargestSliceBytes / bytes);
        bytes = MemoryOfBatch(columns, Rows::Run(first, count));
      }
      if (bytes > kLargestSliceBytes) RequireFits(columns, first, bytes);
      MakeRoom(count, bytes);
      Buffer(columns, Rows::Run(first, count), origins ? row_ids.subspan(first, count) : row_ids);
      if (buffered_bytes >= options.buffer_bytes || buffer.front().size() >= kMostBufferedRows) Flush();
    }
  }

  /// Throws if a row of `bytes` is too large to store, or to work with under the memory limit.
  void RequireFits(std::span<const Column> columns, size_t row, size_t bytes) const {
    const auto size_of = [&](const Column& column) {
      return column.kind() != Kind::kBytes || column.IsNull(row) ? 0 : column.String(row).size();
    };
    const auto largest = std::ranges::max_element(columns, {}, size_of);
    const std::string value = "a value of column " + slots[largest - columns.begin()].name + " has " +
                              std::to_string(size_of(*largest)) + " bytes";
    if (size_of(*largest) > kMaxValueBytes) {
      throw BadInput(value + ", and the limit on a value's size is " + std::to_string(kMaxValueBytes));
    }
    if (bytes > account.Share(kLargestRowShare)) account.Refuse(value + ", and its row", kLargestRowShare * bytes);
  }

  PartSpec SpecOf(size_t rows) const {
    PartSpec spec = SpecOfPart(*table, slots);
    spec.expected_rows = rows;
    spec.memory_bytes = account.Share(5) / options.inserters;
    return spec;
  }

  uint64_t BytesToWrite(size_t rows, size_t bytes) const {
    return PartWriterBytes(*transaction.database().store(), SpecOf(rows), bytes);
  }

  /// Reserves the memory to buffer so many more rows, and to write the buffer. If that is not to be had, it writes the
  /// buffer now, and goes on with a small one, after other jobs if need be.
  void MakeRoom(size_t rows, size_t bytes) {
    bytes += rows * SortBytesPerRow();
    const auto total_for = [&](size_t buffer_bytes) {
      const double growth = static_cast<double>(buffer_bytes) / static_cast<double>(buffered_bytes + bytes);
      const auto all_rows = static_cast<size_t>(static_cast<double>(buffer.front().size() + rows) * growth);
      return buffer_bytes + BytesToWrite(all_rows, buffer_bytes - all_rows * SortBytesPerRow());
    };
    const size_t wanted = buffered_bytes + bytes;
    if (wanted <= reserved_buffer_bytes) return;
    const size_t roomy = std::max(wanted, std::min(wanted + wanted / 4, options.buffer_bytes));
    if (reserved.TryResize(total_for(roomy))) {
      reserved_buffer_bytes = roomy;
      return;
    }
    if (buffered_bytes >= kLeastFlushBytes) Flush();
    if (buffered_bytes + bytes <= reserved_buffer_bytes) return;
    if (!reserved.Demand(total_for(buffered_bytes + bytes))) {
      Flush();
      buffer = slots.EmptyBatch();
      reserved.ResizeInTurn(total_for(bytes), "an insert into " + table->name, io.check_cancel);
    }
    reserved_buffer_bytes = buffered_bytes + bytes;
  }

  size_t SortBytesPerRow() const {
    return kSortBytesPerRow + (schema.zorder ? kCurveBytesPerRow : 0) + (origins ? kOriginBytesPerRow : 0);
  }

  void Buffer(std::span<const Column> columns, Rows slice, std::span<const int64_t> row_ids) {
    const size_t rows = slice.count;
    for (size_t slot = 0; slot < supplied; ++slot) buffered_bytes += AppendCopies(columns[slot], slice, buffer[slot]);
    if (origins) {
      origin_ids.insert(origin_ids.end(), row_ids.begin(), row_ids.end());
    } else if (schema.replacing) {
      int64_t* sequence = buffer.back().ExtendNumbers(rows);
      std::iota(sequence, sequence + rows, transaction.next_row_.fetch_add(static_cast<int64_t>(rows)));
    }
    buffered_bytes += rows * SortBytesPerRow();
  }

  Column Buckets() const {
    const size_t rows = buffer.front().size();
    const std::vector<const Column*> key = slots.Pick(buffer, schema.bucket_key);
    // Without a key, rows may go anywhere. One bucket for each flush makes the fewest parts.
    const uint64_t any_bucket = HashBytes(UniqueName()) % schema.buckets;
    Column buckets;
    int64_t* out = buckets.ExtendNumbers(rows);
    for (size_t row = 0; row < rows; ++row) {
      out[row] = static_cast<int64_t>(key.empty() ? any_bucket : BucketOfRow(key, row, schema.buckets));
    }
    return buckets;
  }

  std::vector<TabletRows> SplitByTablet(std::span<uint32_t> rows) {
    const Column buckets = schema.buckets > 1 ? Buckets() : Column();
    const std::vector<const Column*> partition_key = slots.Pick(buffer, schema.partition_key);
    std::vector<SortColumn> key;
    key.reserve(partition_key.size() + 1);
    for (const Column* column : partition_key) key.push_back({column});
    if (schema.buckets > 1) key.push_back({&buckets});
    SortRows(key, rows);

    std::vector<TabletRows> tablets;
    for (auto first = rows.begin(); first != rows.end();) {
      const auto end = std::partition_point(first, rows.end(), [&](uint32_t row) {
        return std::ranges::all_of(key, [&](const SortColumn& column) {
          return CompareRows(*column.values, row, *column.values, *first, {}) == 0;
        });
      });
      Tablet tablet{.bucket = schema.buckets > 1 ? static_cast<uint32_t>(buckets.Number(*first)) : 0};
      for (const Column* column : partition_key) tablet.partition.push_back(column->Get(*first));
      tablet.partition = CanonicalPartition(schema, std::move(tablet.partition));
      CountPartition(tablet.partition);
      tablets.push_back({std::move(tablet), {first, end}});
      first = end;
    }
    return tablets;
  }

  /// A rewrite may fill all the partitions that its table had, and counts only new ones.
  void CountPartition(const std::vector<NullableScalar>& partition) {
    const uint32_t limit = schema.settings.max_partitions_per_insert;
    if (limit == 0 || !options.limit_partitions || !partitions.insert(partition).second || partitions.size() <= limit)
      return;
    if (options.origin && old_partitions == 0) {
      std::set<std::vector<NullableScalar>> old;
      for (const TablePart& part : options.origin->parts) old.insert(part.part->info().tablet.partition);
      old_partitions = old.size();
      // After an ALTER, old partitions can have new values.
      if (options.origin->schema->partition_key == schema.partition_key) partitions.merge(old);
    }
    if (partitions.size() > old_partitions + limit) {
      throw BadInput("an insert into " + table->name + " has more than " + std::to_string(limit) +
                     " partitions: use a coarser PARTITION BY, or raise max_partitions_per_insert");
    }
  }

  PartDraft DraftPart(const TabletRows& tablet, size_t threads, Staging& staging) {
    io.check_cancel();
    staging.WatchFences(io);
    PartSpec spec = SpecOf(tablet.rows.size());
    spec.name = staging.NewName();
    spec.tablet = tablet.tablet;
    spec.threads = threads;
    if (KeepsPlaces() && !tablet.keeps_commits) spec.columns.pop_back();
    const std::span<const Column> stored = std::span(buffer).first(spec.columns.size());

    const std::vector<const Column*> columns = slots.Pick(buffer, IdsOf(schema.sort_key));
    if (schema.zorder) {
      spec.zorder_scaling = SortByZOrder(schema.sort_key, columns, tablet.rows);
    } else {
      std::vector<SortColumn> key(columns.size());
      for (size_t index = 0; index < key.size(); ++index)
        key[index] = {columns[index], schema.sort_key[index].descending};
      SortRows(key, tablet.rows);
    }
    PartWriter writer(*transaction.database().store(), std::move(spec), io);
    writer.Append(stored, Rows::List(tablet.rows.data(), tablet.rows.size()));
    return writer.Draft();
  }

  /// On a remote store the parts of a small insert share one pack, so that it takes one request.
  void WriteParts(std::span<const TabletRows> tablets, std::span<TablePart> parts) {
    Staging& staging = transaction.staging(io);
    Store& store = *transaction.database().store();
    const size_t writers = ReserveWriters(tablets, store.is_remote() ? kRemotePartWriters : options.threads);
    const size_t threads_each = std::max<size_t>(1, options.threads / tablets.size());
    const bool may_share = store.is_remote() && buffer.front().size() < schema.settings.min_rows_for_full_part_storage;
    std::vector<PartDraft> drafts(tablets.size());
    const auto take = [&](PartDraft& draft) {
      const uint64_t rows = draft.info.rows;
      parts[&draft - drafts.data()] = {
          .part = staging.Track(std::move(draft.info)), .live_rows = rows, .column_limit = schema.next_column_id};
    };
    std::atomic<uint64_t> shared_bytes = 0;
    ParallelFor(store.is_remote() ? Executor::kIo : Executor::kWork, tablets.size(), writers, [&](size_t index) {
      PartDraft& draft = drafts[index] = DraftPart(tablets[index], threads_each, staging);
      if (!draft.packed.empty()) {
        if (may_share && (shared_bytes += draft.packed.size()) <= kMostPackedBytes) return;
        WritePack(store, std::array{&draft});
      }
      take(draft);
    });
    std::vector<PartDraft*> sharing;
    for (PartDraft& draft : drafts) {
      if (!draft.packed.empty()) sharing.push_back(&draft);
    }
    WritePack(store, sharing);
    for (PartDraft* draft : sharing) take(*draft);
  }

  /// Rows that might pass the limit on partitions cannot wait, since it is their own statement that must fail.
  bool CanWait() const {
    assert(!options.may_wait || (!options.origin && !options.unmatched_key));
    const uint32_t limit = schema.partition_key.empty() ? 0 : schema.settings.max_partitions_per_insert;
    return options.may_wait && !failed && written.empty() && buffered_bytes <= options.buffer_bytes / kWaitingShare &&
           (limit == 0 || buffer.front().size() <= limit);
  }

  /// Returns how many of the tablets' parts may be written at once, up to `most`. One always may.
  size_t ReserveWriters(std::span<const TabletRows> tablets, size_t most) {
    size_t writers = std::min(most, tablets.size());
    if (writers == 1) return writers;
    const size_t all_rows = buffer.front().size();
    const size_t rows =
        std::ranges::max(tablets, {}, [](const TabletRows& one) { return one.rows.size(); }).rows.size();
    const uint64_t each = BytesToWrite(rows, buffered_bytes / all_rows * rows);
    while (writers > 1 && !reserved.TryResize(std::max(reserved.bytes(), buffered_bytes + writers * each)))
      writers /= 2;
    return writers;
  }

  void Flush() {
    if (buffer.front().size() == 0) return;
    std::vector<uint32_t> rows = AllRows(buffer.front().size());
    if (origins) origins->Inherit(std::exchange(origin_ids, {}), slots, buffer, io.check_cancel);
    std::vector<TabletRows> tablets = SplitByTablet(rows);
    if (KeepsPlaces()) tablets = SplitByCommit(tablets, buffer.back());
    written.resize(written.size() + tablets.size());
    WriteParts(tablets, std::span(written).last(tablets.size()));
    for (Column& column : buffer) column.Clear();
    buffered_bytes = 0;
  }

  Transaction& transaction;
  const std::shared_ptr<const Table> table;
  const TableSchema& schema;
  const InsertOptions options;
  MemoryAccount& account;
  /// For a buffer of `reserved_buffer_bytes`, and for writing it.
  Reservation reserved;
  size_t reserved_buffer_bytes = 0;
  IoContext io;
  ColumnSlots slots;
  /// How many of the slots the caller fills.
  size_t supplied = 0;
  std::vector<Column> buffer;
  size_t buffered_bytes = 0;
  std::optional<Origins> origins;
  /// With `origins`, one for each buffered row.
  std::vector<int64_t> origin_ids;
  std::set<std::vector<NullableScalar>> partitions;
  size_t old_partitions = 0;
  std::vector<TablePart> written;
  bool failed = false;
};

Inserter::Inserter(Transaction& transaction, TableId table, InsertOptions options)
    : state_(std::make_unique<State>(transaction, table, std::move(options))) {}

Inserter::~Inserter() = default;

void Inserter::Append(std::span<const Column> columns, std::span<const int64_t> row_ids) {
  state_->UnlessFailed([&] { state_->Append(columns, row_ids); });
}

void Inserter::Flush() {
  state_->UnlessFailed([&] { state_->Flush(); });
}

std::set<Partition> Inserter::Finish() {
  State& state = *state_;
  Transaction& transaction = state.transaction;
  if (state.CanWait()) {
    const std::vector<Column> rows = std::exchange(state.buffer, state.slots.EmptyBatch());
    transaction.waiting_.Add(state.table->id, std::span(rows).first(state.supplied),
                             std::exchange(state.buffered_bytes, 0), state.options);
    return {};
  }
  Flush();
  state.buffer = state.slots.EmptyBatch();
  state.reserved.TryResize(0);
  state.reserved_buffer_bytes = 0;
  const std::vector<TablePart> parts = std::exchange(state.written, {});
  if (state.origins) transaction.Delete(state.origins->displaced(), state.io);
  transaction.AddParts(state.table->id, state.table->validated_at, parts);
  if (state.origins && state.origins->expiry_changed()) transaction.NoteExpiryChanged(state.table->id);
  if (state.options.unmatched_key && !parts.empty()) {
    transaction.NoteUnmatched(state.table->id, {*state.options.unmatched_key, parts});
  }
  std::set<Partition> partitions;
  for (const TablePart& part : parts) partitions.insert(part.part->info().tablet.partition);
  return partitions;
}

}  // namespace lamella
