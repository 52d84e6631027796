// Size and speed of the encodings on real columns. LAMELLA_COLUMNS names a folder with a file for each column, one
// value a line, called NAME.int, NAME.float or NAME.bytes. DuckDB writes one with
// COPY (SELECT url FROM events LIMIT 500000) TO 'url.bytes' (FORMAT csv, HEADER false, QUOTE '').
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "encoding/encoded_column.h"

namespace lamella {
namespace {

constexpr uint32_t kGranuleRows = 8192;
constexpr size_t kPreviewedGranules = 8;

using Granules = std::vector<Column>;

/// Whole granules only.
Granules ReadGranules(const std::filesystem::path& path) {
  const Kind kind = path.extension() == ".int"     ? Kind::kInteger
                    : path.extension() == ".float" ? Kind::kFloat
                                                   : Kind::kBytes;
  Granules granules;
  Column granule(kind);
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (kind == Kind::kBytes) {
      granule.AppendString(line);
    } else {
      granule.AppendNumber(kind == Kind::kFloat ? FloatOrdinal(std::stod(line)) : std::stoll(line));
    }
    if (granule.size() == kGranuleRows) granules.push_back(std::exchange(granule, Column(kind)));
  }
  return granules;
}

void ReportTimePerRow(benchmark::State& state, size_t rows) {
  state.counters["row"] = {static_cast<double>(rows),
                           benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

void Encode(benchmark::State& state, const Granules& granules) {
  size_t stored = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const EncodedColumn encoded(granules, {}, kPreviewedGranules);
    stored = encoded.bytes();
    state.SetLabel(std::string(encoded.blocks[0]->encoding()) + ", codebook " +
                   std::to_string(encoded.stored_codebook.size()));
  }
  size_t bytes = 0;
  size_t rows = 0;
  for (const Column& granule : granules) {
    bytes += granule.ValueBytes();
    rows += granule.size();
  }
  state.SetBytesProcessed(static_cast<int64_t>(bytes) * state.iterations());
  state.counters["stored_a_row"] = static_cast<double>(stored) / static_cast<double>(rows);
  ReportTimePerRow(state, rows);
}

void Open(benchmark::State& state, const EncodedColumn& encoded) {
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(
        OpenBlock(encoded.kind, encoded.stored[0], kGranuleRows, LoadCodebook(encoded.kind, encoded.stored_codebook)));
  }
}

/// Decodes one row in `spacing`, and other rows each time so that branches cannot be learnt.
void Decode(benchmark::State& state, const EncodedColumn& encoded, uint32_t spacing) {
  std::vector<uint32_t> rows(kGranuleRows / spacing);
  Column out(encoded.kind);
  uint64_t draws = 0;
  for ([[maybe_unused]] auto iteration : state) {
    for (const auto& block : encoded.blocks) {
      for (uint32_t i = 0; spacing > 1 && i < rows.size(); ++i)
        rows[i] = i * spacing + static_cast<uint32_t>(ScaleHash(HashNumber(++draws), spacing));
      out.Clear();
      block->Decode(spacing > 1 ? Rows::List(rows.data(), rows.size()) : Rows::Run(0, kGranuleRows), out);
    }
  }
  ReportTimePerRow(state, rows.size() * encoded.blocks.size());
}

/// Each pass makes a new filter, as a query does.
void Filter(benchmark::State& state, const EncodedColumn& encoded, const ValueTest& test) {
  Selection selection;
  size_t passed = 0;
  for ([[maybe_unused]] auto iteration : state) {
    BlockFilter filter(test);
    passed = 0;
    for (const auto& block : encoded.blocks) {
      selection.SelectAll(kGranuleRows);
      block->Filter(filter, selection);
      passed += selection.size();
    }
  }
  state.counters["passed"] = static_cast<double>(passed);
  ReportTimePerRow(state, kGranuleRows * encoded.blocks.size());
}

std::vector<std::pair<std::string, Matcher>> MatchersFor(const Column& granule) {
  if (granule.kind() != Kind::kBytes) {
    std::vector<int64_t> values(granule.numbers().begin(), granule.numbers().end());
    const NumberSet list = NumberSet::OfValues(granule.kind(), std::span(values).first(200));
    std::ranges::sort(values);
    return {{"range", NumberSet({{values[kGranuleRows * 50 / 100], values[kGranuleRows * 51 / 100]}})}, {"list", list}};
  }
  std::vector<StringRange> list;
  for (size_t row = 0; row < 20; ++row) list.push_back(StringRange::Of(granule.String(row)));
  const std::string_view text = granule.String(0);
  const std::string middle(text.substr(text.size() * 11 / 20, 8));
  return {{"equal", StringSet({list[0]})},
          {"list", StringSet(list)},
          {"substring", Pattern{.infixes = {middle.empty() ? "e" : middle}}}};
}

void RegisterColumn(const std::filesystem::path& path) {
  const auto granules = std::make_shared<const Granules>(ReadGranules(path));
  if (granules->empty()) return;
  const auto encoded = std::make_shared<const EncodedColumn>(*granules, Sample{}, kPreviewedGranules);
  const auto add = [&](const std::string& name, const std::function<void(benchmark::State&)>& run) {
    benchmark::RegisterBenchmark((name + "/" + path.stem().string()).c_str(), run)->Unit(benchmark::kMicrosecond);
  };
  add("encode", [=](benchmark::State& state) { Encode(state, *granules); });
  add("open", [=](benchmark::State& state) { Open(state, *encoded); });
  add("decode_all", [=](benchmark::State& state) { Decode(state, *encoded, 1); });
  add("decode_sparse", [=](benchmark::State& state) { Decode(state, *encoded, 100); });
  for (const auto& [name, matcher] : MatchersFor(granules->front())) {
    add(name,
        [=, test = ValueTest(encoded->kind, matcher)](benchmark::State& state) { Filter(state, *encoded, test); });
  }
}

}  // namespace
}  // namespace lamella

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const char* folder = std::getenv("LAMELLA_COLUMNS");
  if (folder == nullptr || !std::filesystem::is_directory(folder)) {
    std::cerr << "Not run: set LAMELLA_COLUMNS to a folder of columns, as bench/engine/encoding_bench.cpp describes.\n";
    return folder == nullptr ? 0 : 1;
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder)) lamella::RegisterColumn(entry.path());
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
