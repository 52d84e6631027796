// The stored fields of each record. A field's number is its place in the list, from 1, so a list may only grow at its
// end. A field that a file lacks keeps its default, which must therefore mean what older files meant.
#pragma once

#include <concepts>
#include <tuple>
#include <type_traits>

#include "log/log_codec.h"

namespace lamella::log_fields {

template <class T, class Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

auto Of(Is<Codec> auto& r) { return std::tie(r.method, r.level); }
auto Of(Is<KeyColumn> auto& r) { return std::tie(r.column, r.kind, r.descending); }
auto Of(Is<Replacing> auto& r) { return std::tie(r.version, r.is_deleted); }

auto Of(Is<ColumnSchema> auto& r) {
  return std::tie(r.id, r.name, r.kind, r.role, r.sql_type, r.not_null, r.expression, r.sources, r.fill, r.codec,
                  r.notes);
}

auto Of(Is<IndexSpec> auto& r) {
  return std::tie(r.id, r.name, r.type, r.column, r.kind, r.elements, r.granularity, r.arguments);
}

auto Of(Is<TableSettings> auto& r) {
  return std::tie(r.index_granularity, r.index_granularity_bytes, r.min_bytes_for_wide_part, r.global_point_fpp,
                  r.max_partitions_per_insert, r.ttl_only_drop_parts, r.listing_cache_seconds,
                  r.min_rows_for_full_part_storage);
}

auto Of(Is<TableSchema> auto& r) {
  return std::tie(r.columns, r.sort_key, r.primary_key_size, r.zorder, r.partition_key, r.bucket_key, r.buckets,
                  r.indexes, r.replacing, r.expires_at, r.settings, r.time_zone, r.notes, r.next_column_id,
                  r.next_index_id, r.lake);
}

auto Of(Is<IndexDescriptor> auto& r) {
  return std::tie(r.index, r.type, r.format_version, r.bytes, r.identity, r.records, r.granules, r.granularity,
                  r.false_positive_rate, r.shape);
}

auto Of(Is<PointRun::Member> auto& r) { return std::tie(r.part, r.filter, r.places, r.values, r.is_lacking); }

auto Of(Is<PointRun> auto& r) {
  return std::tie(r.index, r.format_version, r.path, r.bytes, r.checksum, r.identity, r.hash_bits, r.gap_bits,
                  r.place_bits, r.knot_pages, r.knots, r.members);
}

auto Of(Is<PartFile> auto& r) {
  return std::tie(r.kind, r.id, r.bytes, r.checksum, r.name, r.descriptor, r.pack_offset);
}
auto Of(Is<ColumnExtent> auto& r) { return std::tie(r.column, r.min, r.max, r.has_nulls); }
auto Of(Is<Tablet> auto& r) { return std::tie(r.partition, r.bucket); }

auto Of(Is<LakeOrigin> auto& r) {
  return std::tie(r.file.path, r.file.bytes, r.file.tag, r.own_columns, r.supplied_columns);
}

auto Of(Is<PartInfo> auto& r) {
  return std::tie(r.folder, r.name, r.tablet, r.rows, r.granules, r.bytes, r.layout, r.files, r.extents,
                  r.zorder_scaling, r.origin, r.pack_bytes, r.shared_pack);
}

auto Of(Is<CatalogObject> auto& r) { return std::tie(r.kind, r.schema_name, r.name, r.sql, r.notes); }
auto Of(Is<Attachment> auto& r) { return std::tie(r.path, r.file_bytes, r.inline_bytes); }
auto Of(Is<UsedToken> auto& r) { return std::tie(r.commit, r.partitions, r.dropped_partitions, r.expires); }
auto Of(Is<Features> auto& r) { return std::tie(r.to_read, r.to_write); }

auto Of(Is<TablePart> auto& r) {
  return std::tie(r.part, r.deletes, r.live_rows, r.commit, r.column_limit, r.lacking, r.merged);
}

auto Of(Is<Table> auto& r) {
  return std::tie(r.id, r.schema_name, r.name, r.schema, r.parts, r.defined_at, r.appended_at, r.validated_at, r.tokens,
                  r.runs);
}

auto Of(Is<Checkpoint> auto& r) {
  return std::tie(r.version, r.tables, r.objects, r.commit_ids, r.fenced_at, r.cleaned_time, r.changed_at,
                  r.cleaned_through, r.identity, r.counters, r.history_retention);
}

auto Of(Is<TableDefinition> auto& r) { return std::tie(r.schema_name, r.name, r.schema, r.exclusive); }
auto Of(Is<DeleteEdit> auto& r) { return std::tie(r.part, r.deletes, r.live_rows); }
auto Of(Is<IndexEdit> auto& r) { return std::tie(r.part, r.file); }
auto Of(Is<MergeEdit> auto& r) { return std::tie(r.sources, r.result, r.row_map); }
auto Of(Is<DroppedRows> auto& r) { return std::tie(r.part, r.rows); }
auto Of(Is<TokenEdit> auto& r) { return std::tie(r.name, r.token); }
auto Of(Is<CommitSummary> auto& r) { return std::tie(r.statements, r.rows_added, r.rows_removed); }
auto Of(Is<Fence> auto& r) { return std::tie(r.previous, r.writes, r.horizon); }

auto Of(Is<TableEdit> auto& r) {
  return std::tie(r.id, r.definition, r.deletes, r.indexes, r.removed, r.merges, r.added, r.tokens, r.dropped_rows,
                  r.unmatched_parts, r.removed_runs, r.added_runs, r.restored);
}

auto Of(Is<Edit> auto& r) {
  return std::tie(r.dropped_objects, r.put_objects, r.dropped_tables, r.tables, r.fence, r.counters, r.summary,
                  r.history_retention);
}

/// The id and the features go before these.
auto Of(Is<LogEntry> auto& r) { return std::tie(r.version, r.parent_id, r.time, r.edit, r.identity, r.carried); }
auto Of(Is<PartShipment> auto& r) { return std::tie(r.unfenced_at, r.tables); }

// The last value of each stored enum.
constexpr Kind Last(Kind /*of*/) { return Kind::kBytes; }
constexpr ColumnRole Last(ColumnRole /*of*/) { return ColumnRole::kExpression; }
constexpr Codec::Method Last(Codec::Method /*of*/) { return Codec::Method::kZstd; }
constexpr IndexType Last(IndexType /*of*/) { return IndexType::kGlobalPoint; }
constexpr Elements Last(Elements /*of*/) { return Elements::kMapValues; }
constexpr Layout Last(Layout /*of*/) { return Layout::kParquet; }
constexpr FileKind Last(FileKind /*of*/) { return FileKind::kGlobalPoint; }

}  // namespace lamella::log_fields
