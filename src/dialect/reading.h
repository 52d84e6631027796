#pragma once

#include <set>
#include <string>
#include <vector>

#include "dialect/table_definition.h"

namespace lamella::dialect {

/// What is known and found while one statement is read.
struct Reading {
  Origin origin = Origin::kDuckDb;
  /// The statement has ENGINE, so `Int8` is one byte and PRIMARY KEY is the sparse index.
  bool has_engine = false;
  /// One of our own statements that is to follow, outside the transaction of this one.
  std::string next_command;
  /// The statement is in Doris's style, where double quotes enclose a default's string.
  bool is_doris = false;
  /// Something was read that is not valid in DuckDB. Until then, a fault is DuckDB's to report.
  bool is_foreign = false;
  /// Something was read that no native statement can say.
  bool needs_catalog = false;
  /// The zones that time columns declare.
  std::set<std::string> zones;
  /// The columns so far that have a dot in their names, which ClickHouse lets stand without quotes.
  std::set<std::string> dotted_columns;
  /// Short names of what has no effect.
  std::vector<std::string> idle;
  std::vector<std::string> remarks;

  void Claim() { is_foreign = needs_catalog = true; }
  /// `idle` and `remarks` as sentences.
  std::vector<std::string> Notices() const;
};

}  // namespace lamella::dialect
