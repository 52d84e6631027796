#include "dialect/habits.h"

#include <array>

#include "dialect/cursor.h"

namespace lamella::dialect {
namespace {

struct Spelling {
  std::string_view clickhouse;
  std::string_view duckdb;
};

/// Each has one or more names of functions.
constexpr std::array kFunctionSpellings = std::to_array<Spelling>({
    {"uniq uniqCombined uniqCombined64 uniqHLL12 uniqTheta", "approx_count_distinct(x)"},
    {"uniqExact countDistinct", "count(DISTINCT x)"},
    {"groupArray", "list(x)"},
    {"groupUniqArray", "list(DISTINCT x)"},
    {"any anyHeavy", "any_value(x)"},
    {"anyLast", "last(x)"},
    {"quantile quantileExact quantileExactLow", "quantile_disc(x, 0.99), or quantile_cont to interpolate"},
    {"quantileTiming quantileTDigest quantileDeterministic quantileBFloat16 quantileGK quantileDD",
     "approx_quantile(x, 0.99)"},
    {"quantiles quantilesExact quantilesTiming quantilesTDigest", "quantile_cont(x, [0.5, 0.99])"},
    {"medianExact", "median(x)"},
    {"topK", "approx_top_k(x, 10)"},
    {"stddevPop", "stddev_pop(x)"},
    {"stddevSamp", "stddev_samp(x)"},
    {"varPop", "var_pop(x)"},
    {"varSamp", "var_samp(x)"},
    {"avgWeighted", "weighted_avg(x, weight)"},
    {"groupBitOr", "bit_or(x)"},
    {"groupBitAnd", "bit_and(x)"},
    {"lagInFrame leadInFrame neighbor", "lag(x) OVER (ORDER BY …), or lead"},
    {"runningDifference", "x - lag(x) OVER (ORDER BY …)"},
    {"positionCaseInsensitive positionCaseInsensitiveUTF8", "strpos(lower(text), lower(part)), or text ILIKE '%part%'"},
    {"positionUTF8 locate", "strpos(text, part)"},
    {"multiSearchAny", "contains(text, a) OR contains(text, b)"},
    {"hasTokenCaseInsensitive", "hasToken(lower(text), lower(word))"},
    {"splitByChar splitByString", "string_split(text, separator)"},
    {"splitByRegexp", "regexp_split_to_array(text, pattern)"},
    {"extractAll", "regexp_extract_all(text, pattern)"},
    {"replaceOne", "regexp_replace(text, pattern, replacement)"},
    {"substringUTF8", "substring(text, start, length)"},
    {"trimBoth trimLeft trimRight", "trim(text), ltrim or rtrim"},
    {"leftPad rightPad", "lpad(text, length, fill), or rpad"},
    {"arrayJoin", "unnest(list)"},
    {"hasAny", "list_has_any(a, b)"},
    {"hasAll", "list_has_all(a, b)"},
    {"indexOf", "list_position(list, x)"},
    {"arrayMap", "list_transform(list, lambda x: …)"},
    {"arrayFilter", "list_filter(list, lambda x: …)"},
    {"arrayExists", "list_bool_or(list_transform(list, lambda x: …))"},
    {"arrayStringConcat", "array_to_string(list, separator)"},
    {"arraySort", "list_sort(list)"},
    {"arrayDistinct", "list_distinct(list)"},
    {"arraySum", "list_sum(list)"},
    {"arrayConcat", "list_concat(a, b)"},
    {"arraySlice", "list[first:last]"},
    {"arrayElement tupleElement", "x[position]"},
    {"multiIf", "CASE WHEN a THEN x WHEN b THEN y ELSE z END"},
    {"isNotNull", "x IS NOT NULL"},
    {"assumeNotNull toNullable toLowCardinality", "x itself"},
    {"toTypeName", "typeof(x)"},
    {"formatDateTime", "strftime(time, '%Y-%m-%d %H:%M:%S')"},
    {"parseDateTimeBestEffort", "text::TIMESTAMP, or strptime(text, format)"},
    {"fromUnixTimestamp", "to_timestamp(seconds)"},
    {"toTimeZone", "timezone(zone, time)"},
    {"addDays addHours addMinutes addSeconds addMonths subtractDays subtractHours subtractMinutes subtractSeconds "
     "subtractMonths",
     "time + INTERVAL (n) DAY, with the sign and unit that you need"},
    {"formatReadableSize", "format_bytes(n)"},
    {"simpleJSONExtractString visitParamExtractString", "json ->> 'key'"},
    {"rand randCanonical", "random()"},
    {"numbers", "range(n)"},
});

/// Each has a sequence of words.
constexpr std::array kClauseSpellings = std::to_array<Spelling>({
    {"LEFT ARRAY JOIN", "FROM t LEFT JOIN unnest(t.list) AS u(x) ON true"},
    {"ARRAY JOIN", "FROM t, unnest(t.list) AS u(x)"},
    {"WITH TOTALS", "GROUP BY GROUPING SETS ((key), ())"},
    {"WITH ROLLUP", "GROUP BY ROLLUP (a, b)"},
    {"WITH CUBE", "GROUP BY CUBE (a, b)"},
    {"WITH FILL", "a LEFT JOIN from generate_series(first, last, step)"},
    {"GLOBAL IN", "IN"},
    {"GLOBAL JOIN", "JOIN"},
    {"ANY LEFT JOIN", "LEFT JOIN (SELECT DISTINCT ON (key) * FROM other)"},
    {"LEFT ANY JOIN", "LEFT JOIN (SELECT DISTINCT ON (key) * FROM other)"},
    {"INTO OUTFILE", "COPY (query) TO 'file'"},
    {"* EXCEPT (", "* EXCLUDE (column)"},
});

constexpr std::string_view kPlainAggregates = "sum avg min max count median argMin argMax corr";

std::string Advice(std::string_view written, std::string_view duckdb) {
  return std::string(written) + " is ClickHouse's, and queries here are in DuckDB's SQL. Write " + std::string(duckdb);
}

std::optional<std::string> SpellingOf(std::string_view function) {
  for (const auto& [names, duckdb] : kFunctionSpellings) {
    if (IsListed(function, names)) return std::string(duckdb);
  }
  const std::string name = ToLower(function);
  if (name.ends_with("if")) {
    const std::string base = name.substr(0, name.size() - 2);
    const auto call = IsListed(base, kPlainAggregates) ? base + "(…)" : SpellingOf(base);
    if (call) return call->substr(0, call->find(')') + 1) + " FILTER (WHERE condition)";
  }
  for (const std::string_view prefix : {"toint", "touint", "tofloat", "todecimal", "todateor", "todatetimeor"}) {
    if (name.starts_with(prefix)) return "CAST(x AS type), or TRY_CAST to get NULL where that fails";
  }
  return std::nullopt;
}

bool HasComma(Cursor call) {
  call.Next();
  return call.Peek().reach > 0 && call.Group().Items().size() > 1;
}

std::optional<std::string> AdviceAt(const Cursor& at) {
  for (const auto& [words, duckdb] : kClauseSpellings) {
    if (at.Sees(words)) return Advice(words, duckdb);
  }
  const Token& word = at.Peek();
  const bool has_count = at.Peek(1).kind == Token::Kind::kNumber;
  if (word.Is("LIMIT") && has_count && at.Peek(2).Is("BY")) {
    return Advice("LIMIT n BY key",
                  "QUALIFY row_number() OVER (PARTITION BY key ORDER BY …) <= n, or for one row "
                  "SELECT DISTINCT ON (key)");
  }
  if (word.Is("LIMIT") && has_count && at.Peek(2).Is(",")) return Advice("LIMIT m, n", "LIMIT n OFFSET m");
  if (word.Is("SAMPLE") && has_count && at.Peek(1).text.starts_with("0."))
    return Advice("SAMPLE 0.1", "USING SAMPLE 10%");
  if (word.Is("FORMAT") && at.Peek(1).IsName() && (at.Peek(2).Is(";") || at.Peek(2).kind == Token::Kind::kEnd)) {
    return Advice("FORMAT", "the query without it, and choose the format in the client");
  }
  if (word.kind != Token::Kind::kWord || !at.Peek(1).Is("(")) return std::nullopt;
  if (word.Is("position") && HasComma(at)) return Advice("position(text, part)", "strpos(text, part)");
  if (word.Is("extract") && HasComma(at) && !at.Peek(3).Is("FROM")) {
    return Advice("extract(text, pattern)", "regexp_extract(text, pattern, 1)");
  }
  const bool has_parameters = at.Peek(at.Peek(1).reach + 2).Is("(") && !at.Peek(2).Is("SELECT");
  if (const auto duckdb = has_parameters ? SpellingOf(word.text) : std::nullopt) {
    return Advice(std::string(word.text) + "(…)(…)", *duckdb);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> WithForeignNamesQuoted(std::string_view sql) {
  const std::vector<Token> tokens = Tokenize(sql);
  std::string quoted;
  const char* copied = sql.data();
  const auto quote = [&](Tokens name) {
    const std::string_view text = SourceOf(name);
    quoted.append(copied, text.data()) += QuoteName(text);
    copied = text.data() + text.size();
  };
  bool is_definition = false;
  for (size_t index = 0; index + 1 < tokens.size(); ++index) {
    const Cursor at(Tokens(tokens).subspan(index));
    if (index == 0 || tokens[index - 1].Is(";")) {
      is_definition = at.Sees("CREATE TABLE") || at.Sees("CREATE OR REPLACE TABLE") || at.Sees("CREATE INDEX") ||
                      at.Sees("ALTER TABLE");
    }
    // These start the parts of such a statement that can have parameters.
    if (at.Peek().IsAnyOf("SELECT VALUES UPDATE") || at.Sees("AS FROM") || at.Sees("AS ( FROM") || at.Sees("AS WITH") ||
        (at.Sees("DELETE") && tokens.front().Is("ALTER"))) {
      is_definition = false;
    }
    if (at.Sees("default .") && (index == 0 || !tokens[index - 1].Is("."))) quote(at.rest().first(1));
    if (is_definition && at.Sees("$") && at.Peek(1).kind == Token::Kind::kWord && !AreApart(at.Peek(), at.Peek(1))) {
      quote(at.rest().first(2));
      ++index;
    }
  }
  if (quoted.empty()) return std::nullopt;
  return quoted.append(copied, sql.data() + sql.size());
}

std::optional<std::string> AdviceOnSyntax(std::string_view sql) {
  const std::vector<Token> tokens = Tokenize(sql);
  for (Cursor at(tokens); !at.AtEnd() && !at.Sees(";"); at.Next()) {
    if (auto advice = AdviceAt(at)) return advice;
  }
  return std::nullopt;
}

std::optional<std::string> AdviceOnFunction(std::string_view name) {
  const auto duckdb = SpellingOf(name);
  return duckdb ? std::optional(Advice("The function " + std::string(name), *duckdb)) : std::nullopt;
}

}  // namespace lamella::dialect
