#include "dialect/settings.h"

#include <array>
#include <charconv>

#include "dialect/expression.h"

namespace lamella::dialect {
namespace {

struct IntegerSetting {
  std::string_view name;
  int64_t least;
  int64_t most;
};

constexpr std::array kIntegerSettings = std::to_array<IntegerSetting>({
    {"index_granularity", 1, 1 << 20},
    {"index_granularity_bytes", 0, INT64_MAX},
    {"min_bytes_for_wide_part", 0, INT64_MAX},
    {"min_rows_for_full_part_storage", 0, INT32_MAX},
    {"max_partitions_per_insert", 1, INT32_MAX},
    {"listing_cache_seconds", 0, INT32_MAX},
});

/// A setting of ClickHouse's that changes which rows a table holds or accepts, unless it is switched off.
struct UnmatchedSetting {
  std::string_view names;
  std::string_view advice;
};

constexpr std::array kUnmatchedSettings = std::to_array<UnmatchedSetting>({
    {"non_replicated_deduplication_window replicated_deduplication_window",
     "remove it, and give repeated inserts an insert_deduplication_token"},
    {"table_readonly", "remove it, and attach the database with read_only"},
    {"table_disk", "remove it, and load the data with INSERT"},
    {"max_table_size_rows max_table_size_bytes_compressed max_table_size_bytes_uncompressed",
     "remove it, as a table's size has no limit"},
    {"clean_deleted_rows enable_replacing_merge_with_cleanup_for_min_age_to_force_merge",
     "remove it, and DELETE the rows that are marked as deleted"},
});

/// Throws unless the setting at `place` can be ignored without changing a result.
void RequireIdleSetting(const Cursor& place, const std::string& name, const std::string& value, Origin origin) {
  const bool is_tuning = IsTuningSetting(name);
  for (const UnmatchedSetting& setting : kUnmatchedSettings) {
    if (!IsListed(name, setting.names)) continue;
    // Tables of format 1 may hold those that pass for tuning, and what SHOW CREATE TABLE prints of them must run.
    if (IsListed(value, "0 false never") || (is_tuning && origin == Origin::kDuckDb)) return;
    place.Refuse("the setting " + name, setting.advice);
  }
  if (!is_tuning) place.Fail("unknown table setting " + QuoteName(name));
}

}  // namespace

double ReadProbability(Cursor& cursor, std::string_view what) {
  const std::string text = cursor.Peek().Value();
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !(value > 0 && value < 1)) {
    cursor.Fail(std::string(what) + " must be a number above 0 and below 1");
  }
  cursor.Next();
  return value;
}

bool ReadOwnSetting(const std::string& name, Cursor& value, Settings& settings) {
  for (const IntegerSetting& setting : kIntegerSettings) {
    if (name != setting.name) continue;
    settings[name] = std::to_string(value.Integer(name, setting.least, setting.most));
    return true;
  }
  const std::string text = value.Peek().Value();
  if (name == "global_point_fpp") {
    ReadProbability(value, name);
    settings[name] = text;
    return true;
  }
  if (!IsListed(name, "force_codecs ttl_only_drop_parts")) return false;
  if (!IsListed(text, "0 1 true false")) value.Fail(name + " must be 0 or 1");
  value.Next();
  settings[name] = IsListed(text, "1 true") ? "1" : "0";
  return true;
}

void ReadSettings(Cursor& cursor, TableDefinition& table, Reading& reading) {
  do {
    const Cursor start = cursor;
    const std::string name = ToLower(cursor.Name());
    cursor.Expect("=");
    if (ReadOwnSetting(name, cursor, table.settings)) continue;
    if (name == "time_zone") {
      table.time_zone = cursor.String();
      continue;
    }
    RequireIdleSetting(start, name, TakeExpression(cursor).front().Value(), reading.origin);
    table.idle_clauses.push_back({IdleClause::Place::kSetting, Spell(cursor.Since(start.rest()))});
    reading.idle.push_back("SETTINGS " + name);
  } while (cursor.Accept(","));
}

}  // namespace lamella::dialect
