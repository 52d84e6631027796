#include "dialect/create_table.h"

#include <algorithm>

#include "dialect/column.h"
#include "dialect/doris.h"
#include "dialect/escapes.h"
#include "dialect/expression.h"
#include "dialect/index.h"
#include "dialect/settings.h"
#include "dialect/ttl.h"
#include "dialect/type_facts.h"

namespace lamella::dialect {
namespace {

using Place = IdleClause::Place;

constexpr std::string_view kClauseWords = "ENGINE ORDER PRIMARY PARTITION SAMPLE TTL SETTINGS COMMENT";

bool SeesQuery(const Cursor& cursor) { return cursor.Sees("AS") || cursor.Sees("EMPTY AS"); }

/// Whether two spellings are of one expression, apart from case, spaces and quotes.
bool SameExpression(const KeyExpression& left, const KeyExpression& right) {
  return std::ranges::equal(Tokenize(left.expression), Tokenize(right.expression), [](const Token& a, const Token& b) {
    return a.IsName() && b.IsName() ? EqualsIgnoringCase(a.Value(), b.Value()) : a.text == b.text;
  });
}

/// The engine's name in lower case, without the prefix `Replicated` or `Shared`.
std::string BaseEngine(const Token& written) {
  std::string name = ToLower(written.Value());
  for (const std::string_view prefix : {"replicated", "shared"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  return name;
}

/// Refuses the engines and Doris key models that Lamella lacks. It runs before the columns are read, so that an
/// AggregatingMergeTree is refused for its engine, and not for the type of its first AggregateFunction column.
void RefuseOtherKinds(Cursor clause) {
  if (clause.Sees("UNIQUE KEY"))
    clause.Refuse("UNIQUE KEY", "use ENGINE = ReplacingMergeTree with ORDER BY, and read with FINAL");
  if (clause.Sees("AGGREGATE KEY")) clause.Refuse("AGGREGATE KEY", "use DUPLICATE KEY, and aggregate in the query");
  if (!clause.Accept("ENGINE")) return;
  clause.Accept("=");
  if (!clause.Peek().IsName()) clause.FailExpecting("an engine");
  if (!IsListed(BaseEngine(clause.Peek()), "mergetree replacingmergetree parquet") && !clause.Sees("OLAP")) {
    clause.Refuse("ENGINE = " + clause.Peek().Value(),
                  "use MergeTree or ReplacingMergeTree, or Parquet for files that stay where they are");
  }
}

class CreateTableReader {
 public:
  CreateTableReader(Cursor cursor, Reading& reading) : cursor_(cursor), reading_(reading), doris_(table_, reading) {}

  /// Reads up to the AS of a query, or the end.
  void Read() {
    const Tokens start = cursor_.rest();
    ReadHead();
    std::optional<Cursor> elements;
    if (cursor_.Sees("(")) elements = cursor_.Group();
    FindStyle();
    table_.origin = reading_.origin = OriginOf(elements.value_or(Cursor({})));
    if (elements) ReadElements(*elements);
    while (!cursor_.AtEnd() && !SeesQuery(cursor_)) ReadClause();
    definition_text_ = SourceOf(cursor_.Since(start));
    Finish();
  }

  const TableDefinition& table() const { return table_; }

  std::vector<std::string> NativeStatements() {
    if (!table_.lake.empty()) {
      if (!cursor_.AtEnd()) cursor_.Refuse("ENGINE = Parquet with AS", "write the files with COPY … TO");
      // DuckDB wants a column. The definition has none, which says that they are to be inferred.
      if (table_.columns.empty()) native_elements_.emplace_back("inferred BOOLEAN");
      reading_.next_command = "SYSTEM INDEX FILES " + name_;
    }
    std::string sql = head_ + " " + name_;
    if (!native_elements_.empty()) sql += " (" + Join(native_elements_) + ")";
    if (reading_.needs_catalog) {
      sql += " WITH (" + std::string(kDefinitionOption) + " = " + QuoteString(definition_text_) + ")";
    }
    if (cursor_.AtEnd()) {
      if (native_elements_.empty()) cursor_.FailExpecting("columns, or AS and a query");
      return {sql};
    }
    const bool is_empty = cursor_.Accept("EMPTY");
    const Cursor as = cursor_;
    cursor_.Expect("AS");
    if (cursor_.AtEnd()) cursor_.FailExpecting("a query");
    const std::string query(SourceOf(cursor_.rest()));
    if (table_.columns.empty()) return {sql + " AS " + query + (is_empty ? " WITH NO DATA" : "")};
    if (is_empty) return {sql};
    // This becomes a CREATE and then an INSERT. With IF NOT EXISTS, the INSERT would add the rows to an old table
    // again. With OR REPLACE, it could read the table that was just emptied.
    if (may_exist_) {
      as.Refuse("typed columns and AS together with IF NOT EXISTS or OR REPLACE", "fill the table with an INSERT");
    }
    return {sql, "INSERT INTO " + name_ + " " + query};
  }

 private:
  void ReadHead() {
    const Tokens start = cursor_.rest();
    cursor_.Expect("CREATE");
    may_exist_ = cursor_.Accept("OR REPLACE");
    is_temporary_ = cursor_.Accept("TEMPORARY") || cursor_.Accept("TEMP");
    cursor_.Expect("TABLE");
    may_exist_ |= cursor_.Accept("IF NOT EXISTS");
    head_ = Spell(cursor_.Since(start));
    name_ = QuoteQualifiedName(cursor_.QualifiedName());
    if (cursor_.Accept("UUID")) {
      reading_.is_foreign = true;
      reading_.idle.emplace_back("UUID");
      cursor_.String();
    }
    const Tokens cluster = cursor_.rest();
    if (AcceptCluster(cursor_, reading_)) {
      reading_.Claim();
      table_.idle_clauses.push_back({Place::kCluster, Spell(cursor_.Since(cluster))});
    }
    if (cursor_.Sees("CLONE AS")) {
      reading_.Claim();
      cursor_.Refuse("CLONE", "write CREATE TABLE b AS a, and then INSERT INTO b FROM a");
    }
  }

  /// Looks ahead at the clauses after the columns, which decide how the columns are read: with ENGINE, `Int8` is one
  /// byte, and in a Doris table `DEFAULT "0"` is a string.
  void FindStyle() {
    bool has_doris_clause = false;
    bool is_merge_tree = false;
    bool after_by = false;
    for (Cursor ahead = cursor_; !ahead.AtEnd() && !SeesQuery(ahead); ahead.Skip()) {
      has_doris_clause |= DorisClauses::Sees(ahead);
      // A column in a key may be called `engine`.
      const bool is_engine = ahead.Sees("ENGINE") && !after_by;
      after_by = ahead.Peek().IsAnyOf("BY KEY TTL");
      if (!is_engine && !has_doris_clause) continue;
      reading_.Claim();
      if (is_engine || DorisClauses::Sees(ahead)) RefuseOtherKinds(ahead);
      if (!is_engine) continue;
      reading_.has_engine = true;
      (ahead.Sees("ENGINE OLAP") || ahead.Sees("ENGINE = OLAP") ? has_doris_clause : is_merge_tree) = true;
    }
    reading_.is_doris = has_doris_clause && !is_merge_tree;
  }

  /// Call it with the cursor at the clauses after the columns, once `FindStyle` has seen them.
  Origin OriginOf(Cursor elements) const {
    bool has_order = false;
    for (Cursor ahead = cursor_; !ahead.AtEnd() && !SeesQuery(ahead); ahead.Skip()) has_order |= ahead.Sees("ORDER BY");
    if (reading_.is_doris && !has_order) return Origin::kDoris;
    // `CREATE TABLE t (a UInt32)` alone is valid in DuckDB, and in ClickHouse it is not.
    if (!reading_.needs_catalog && !cursor_.Peek().IsAnyOf(kClauseWords)) return Origin::kDuckDb;
    while (!elements.AtEnd()) {
      const bool is_column = !elements.Peek().IsAnyOf("INDEX PROJECTION CONSTRAINT");
      do elements.Skip();
      while (elements.Accept("."));
      if (is_column && IsClickHouseType(elements.Peek())) return Origin::kClickHouse;
      while (!elements.AtEnd() && !elements.Accept(",")) elements.Skip();
    }
    return Origin::kDuckDb;
  }

  void ReadElements(Cursor list) {
    // Commas also stand inside Doris's `MAP<…>`.
    while (!list.AtEnd()) {
      const Tokens start = list.rest();
      for (int angles = 0; !list.AtEnd() && (angles > 0 || !list.Sees(","));) {
        if (list.Peek().IsAnyOf("ARRAY MAP STRUCT VARIANT") && list.Peek(1).Is("<")) ++angles;
        if (angles > 0 && list.Sees(">")) --angles;
        list.Skip();
      }
      if (list.Since(start).empty()) list.FailExpecting("a column");
      Cursor element(list.Since(start));
      ReadElement(element);
      element.ExpectEnd();
      list.Accept(",");
    }
  }

  void ReadElement(Cursor& element) {
    const Tokens whole = element.rest();
    if (SeesIndex(element, reading_)) {
      element.Next();
      std::optional<IndexDefinition> index = ReadIndex(element.Name(), element, reading_);
      if (index) {
        table_.indexes.push_back(std::move(*index));
      } else {
        AddIdleElement(whole);
      }
    } else if ((element.Sees("PROJECTION") && element.Peek(2).Is("(") && element.Peek(3).IsAnyOf("SELECT WITH")) ||
               (element.Sees("CONSTRAINT") && element.Peek(2).Is("ASSUME"))) {
      AddIdleElement(element.TakeRest());
    } else if (reading_.has_engine && element.Accept("PRIMARY KEY")) {
      ReadPrimaryKey(element);
    } else if (element.Sees("CONSTRAINT") && element.Peek(2).Is("CHECK")) {
      // ClickHouse needs no parentheses here.
      element.Next();
      const std::string name = QuoteName(element.Name());
      element.Next();
      reading_.is_foreign |= element.Peek().reach + 1 != element.rest().size();
      native_elements_.push_back("CONSTRAINT " + name + " CHECK (" + ReadExpression(element, reading_) + ")");
    } else if (whole.size() == 1 || element.Sees("CHECK (") || element.Sees("UNIQUE (") ||
               element.Sees("PRIMARY KEY") || element.Sees("FOREIGN KEY") || element.Sees("CONSTRAINT")) {
      native_elements_.push_back(Spell(element.TakeRest()));
    } else {
      for (ParsedColumn& column : ReadColumn(element, reading_)) {
        if (!is_temporary_ && MustBeKept(column.definition.facts)) reading_.Claim();
        if (column.is_primary_key) primary_key_.push_back({.expression = QuoteName(column.definition.name)});
        if (column.definition.name.find('.') != std::string::npos)
          reading_.dotted_columns.insert(column.definition.name);
        native_elements_.push_back(column.NativeSql());
        table_.columns.push_back(std::move(column.definition));
      }
    }
  }

  void AddIdleElement(Tokens element) {
    reading_.Claim();
    table_.idle_clauses.push_back({Place::kElement, Spell(element)});
    reading_.idle.push_back(Spell(element.first(2)));
  }

  void ReadClause() {
    const Tokens start = cursor_.rest();
    if (cursor_.Peek().IsAnyOf(kClauseWords)) reading_.Claim();
    if (DorisClauses::Sees(cursor_)) {
      doris_.Read(cursor_);
    } else if (AcceptOnce("ENGINE")) {
      RefuseOtherKinds(Cursor(start));
      ReadEngine();
    } else if (AcceptOnce("ORDER BY")) {
      ReadSortKey();
    } else if (cursor_.Accept("PRIMARY KEY")) {
      ReadPrimaryKey(cursor_);
    } else if (AcceptOnce("PARTITION BY")) {
      table_.partition_key = ReadTuple(cursor_, reading_);
    } else if (AcceptOnce("SAMPLE BY")) {
      TakeExpression(cursor_);
      table_.idle_clauses.push_back({Place::kTable, Spell(cursor_.Since(start))});
      reading_.idle.emplace_back("SAMPLE BY");
    } else if (cursor_.Accept("TTL")) {
      ReadTtl(cursor_, table_, reading_);
    } else if (cursor_.Accept("SETTINGS")) {
      ReadSettings(cursor_, table_, reading_);
    } else if (AcceptOnce("COMMENT")) {
      cursor_.Accept("=");
      table_.comment = ReadString(cursor_, reading_);
    } else {
      cursor_.Fail("unknown table clause at or near \"" + std::string(cursor_.Peek().text) + "\"");
    }
  }

  bool AcceptOnce(const std::string& words) {
    if (cursor_.Sees(words) && !seen_clauses_.insert(words).second) cursor_.Fail(words + " is given twice");
    return cursor_.Accept(words);
  }

  void ReadEngine() {
    cursor_.Accept("=");
    const Cursor start = cursor_;
    const std::string name = BaseEngine(cursor_.Peek());
    const std::string written = cursor_.Name();
    const bool is_replicated = name.size() < written.size();
    Cursor arguments = cursor_.Sees("(") ? cursor_.Group() : Cursor({});
    while (is_replicated && arguments.Peek().kind == Token::Kind::kString) {
      arguments.Next();
      arguments.Accept(",");
    }
    if (name == "parquet") {
      if (is_replicated || arguments.Peek().kind != Token::Kind::kString ||
          (table_.lake = arguments.String()).empty() || !arguments.AtEnd()) {
        start.Fail("ENGINE = Parquet takes one pattern of files, as in Parquet('events/**/*.parquet')");
      }
    } else if (name == "replacingmergetree") {
      ReplacingEngine& replacing = table_.replacing.emplace();
      if (!arguments.AtEnd()) replacing.version = arguments.Name();
      if (arguments.Accept(",")) replacing.is_deleted = arguments.Name();
    }
    if (!arguments.AtEnd()) arguments.Refuse("these arguments of " + written, "use ORDER BY and PARTITION BY");
    if (is_replicated || name == "olap") {
      table_.idle_clauses.push_back({Place::kEngine, Spell(cursor_.Since(start.rest()))});
    }
    if (!is_replicated) return;
    reading_.idle.push_back("the replication of " + written);
    reading_.remarks.emplace_back(
        "An INSERT that repeats an earlier one is skipped only by insert_deduplication_token.");
  }

  std::vector<KeyExpression> ReadKey(Cursor& cursor) {
    std::vector<KeyExpression> key;
    const auto read_direction = [](Cursor& from, KeyExpression& member) {
      if (!from.Accept("ASC") && from.Accept("DESC")) member.descending = true;
    };
    for (Cursor member : TakeTuple(cursor)) {
      key.push_back({.expression = ReadExpression(member, reading_)});
      read_direction(member, key.back());
      member.ExpectEnd();
    }
    if (key.size() == 1) read_direction(cursor, key.back());
    return key;
  }

  void ReadSortKey() {
    if (!table_.sort_key.empty()) cursor_.Fail("ORDER BY is the sort key, which is given twice");
    const Cursor start = cursor_;
    table_.sort_key = ReadKey(cursor_);
    if (cursor_.Sees(",")) cursor_.Fail("ORDER BY takes several expressions in parentheses: ORDER BY (a, b)");
    for (const KeyExpression& member : table_.sort_key) {
      const std::vector<Token> tokens = Tokenize(member.expression);
      Cursor call(tokens);
      if (!call.Sees("zorder (")) continue;
      call.Next();
      const std::vector<Cursor> axes = call.Group().Items();
      if (table_.sort_key.size() > 1 || member.descending || !call.AtEnd() || axes.empty()) {
        start.Fail("zorder(a, b, …) must be the whole of ORDER BY");
      }
      std::vector<KeyExpression> key;
      key.reserve(axes.size());
      for (const Cursor& axis : axes) key.push_back({.expression = Spell(axis.rest())});
      table_.sort_key = std::move(key);
      table_.zorder = true;
      return;
    }
  }

  void ReadPrimaryKey(Cursor& cursor) {
    if (primary_key_place_ || !primary_key_.empty()) cursor.Fail("PRIMARY KEY is given twice");
    primary_key_place_ = cursor;
    primary_key_ = ReadKey(cursor);
  }

  void Finish() {
    doris_.Finish();
    if (!table_.lake.empty() && !table_.partition_key.empty()) {
      cursor_.Refuse("PARTITION BY with ENGINE = Parquet", "its partitions are the folders named key=value");
    }
    FinishKeys();
    const auto forced = table_.settings.find("force_codecs");
    for (const ColumnDefinition& column : table_.columns) {
      NoteIdleCodecs(column.codec, forced != table_.settings.end() && forced->second == "1", reading_);
    }
    if (reading_.zones.size() == 1) table_.zone_of_columns = *reading_.zones.begin();
    table_.notices = reading_.Notices();
  }

  void FinishKeys() {
    const bool has_primary_key = primary_key_place_ || !primary_key_.empty();
    const Cursor& place = primary_key_place_ ? *primary_key_place_ : cursor_;
    if (table_.zorder) {
      if (has_primary_key) place.Fail("a table in Z-order has no PRIMARY KEY");
      return;
    }
    if (table_.sort_key.empty() && !seen_clauses_.contains("ORDER BY")) table_.sort_key = primary_key_;
    table_.primary_key_size = has_primary_key ? primary_key_.size() : table_.sort_key.size();
    if (primary_key_.size() > table_.sort_key.size() ||
        !std::equal(primary_key_.begin(), primary_key_.end(), table_.sort_key.begin(), SameExpression)) {
      place.Fail("PRIMARY KEY must be a prefix of ORDER BY");
    }
  }

  Cursor cursor_;
  Reading& reading_;
  TableDefinition table_;
  DorisClauses doris_;
  std::string head_;
  std::string name_;
  bool may_exist_ = false;
  bool is_temporary_ = false;
  std::string_view definition_text_;
  std::vector<std::string> native_elements_;
  std::vector<KeyExpression> primary_key_;
  std::optional<Cursor> primary_key_place_;
  std::set<std::string> seen_clauses_;
};

}  // namespace

bool AcceptCluster(Cursor& cursor, Reading& reading) {
  if (!cursor.Accept("ON CLUSTER")) return false;
  reading.is_foreign = true;
  reading.idle.emplace_back("ON CLUSTER");
  if (cursor.AtEnd()) cursor.FailExpecting("a cluster's name");
  cursor.Skip();
  return true;
}

std::vector<std::string> RewriteCreateTable(Cursor cursor, Reading& reading) {
  CreateTableReader reader(cursor, reading);
  reader.Read();
  return reader.NativeStatements();
}

TableDefinition ParseTableDefinition(std::string_view text) {
  const std::vector<Token> tokens = Tokenize(text);
  Reading reading;
  CreateTableReader reader(Cursor(tokens), reading);
  reader.Read();
  return reader.table();
}

}  // namespace lamella::dialect
