#include "otlp/decoder.h"

#include <algorithm>
#include <array>
#include <limits>
#include <protozero/pbf_reader.hpp>

#include "column/nested.h"
#include "otlp/any_value.h"

namespace lamella::otlp {
namespace {

constexpr size_t kTraceIdBytes = 16;
constexpr size_t kSpanIdBytes = 8;
constexpr size_t kBytesBetweenReports = size_t{1} << 20;
constexpr std::array<std::string_view, 6> kSpanKinds = {"Unspecified", "Internal", "Server",
                                                        "Client",      "Producer", "Consumer"};
constexpr std::array<std::string_view, 3> kStatusCodes = {"Unset", "Ok", "Error"};

RowColumn::Values ValuesOf(Type type) {
  using enum RowColumn::Values;
  if (type == Type::kTime) return kNanoseconds;
  if (type == Type::kAttributes) return kMapOfText;
  const bool is_integer =
      type == Type::kCount || type == Type::kFlags || type == Type::kTraceFlags || type == Type::kSeverity;
  return is_integer ? kInteger : kText;
}

bool IsNumber(RowColumn::Values values) {
  return values == RowColumn::Values::kInteger || values == RowColumn::Values::kNanoseconds;
}

protozero::pbf_wire_type WireOf(Type type) {
  using enum protozero::pbf_wire_type;
  if (type == Type::kTime) return fixed64;
  if (type == Type::kFlags || type == Type::kTraceFlags) return fixed32;
  const bool is_varint =
      type == Type::kCount || type == Type::kSeverity || type == Type::kSpanKind || type == Type::kStatusCode;
  return is_varint ? varint : length_delimited;
}

/// A field, with its value in the message that is being read.
struct Cell {
  const Field* field = nullptr;
  std::vector<Cell> members;
  int64_t number = 0;
  std::string text;
  /// Of attributes: each key, and its AnyValue.
  std::vector<std::pair<std::string_view, std::string_view>> pairs;
  /// Of a member of `Type::kItems`: its values in the items so far.
  std::string list;
};

std::vector<Cell> CellsOf(std::span<const Field> fields) {
  std::vector<Cell> cells;
  for (const Field& field : fields) {
    cells.push_back({&field, field.column.empty() ? CellsOf(field.message()) : std::vector<Cell>()});
  }
  return cells;
}

class Decoder {
 public:
  explicit Decoder(Telemetry telemetry) : telemetry_(telemetry), request_(CellsOf(RequestOf(telemetry))) {
    AddColumns(request_, false);
    columns_.push_back({"ServiceName"});
    sources_.push_back(&service_);
    if (telemetry == Telemetry::kTraces) {
      columns_.push_back({"Duration", RowColumn::Values::kInteger});
      sources_.push_back(&duration_);
    }
    time_ = Find("Timestamp");
    other_time_ = Find(telemetry == Telemetry::kLogs ? "ObservedTimestamp" : "EndTimestamp");
    resource_ = Find("ResourceAttributes");
  }

  const std::vector<RowColumn>& columns() const { return columns_; }

  Decoded Run(std::string_view request, const DecodeOptions& options) {
    options_ = &options;
    for (const RowColumn& column : columns_) {
      decoded_.columns.emplace_back(IsNumber(column.values) && !column.is_list ? Kind::kInteger : Kind::kBytes);
    }
    ReadRows(request_, request);
    options.on_growth(bytes_);
    return std::move(decoded_);
  }

 private:
  void AddColumns(std::vector<Cell>& cells, bool is_list) {
    for (Cell& cell : cells) {
      AddColumns(cell.members, cell.field->type == Type::kItems);
      if (!cell.members.empty()) continue;
      columns_.push_back({cell.field->column, ValuesOf(cell.field->type), is_list});
      sources_.push_back(&cell);
    }
  }

  Cell* Find(std::string_view name) const {
    return sources_[std::ranges::find(columns_, name, &RowColumn::name) - columns_.begin()];
  }

  void Reject(const Cell& cell, std::string_view reason) {
    if (problem_.empty()) problem_.append(cell.field->column).append(" ").append(reason);
  }

  void RequireText(const Cell& cell, std::string_view text) {
    if (!options_->is_utf8(text)) Reject(cell, "has text that is not UTF-8");
  }

  void SetTextOfValue(const Cell& cell, std::string_view any_value, std::string& text) {
    text.clear();
    if (!AppendTextOfValue(any_value, text)) Reject(cell, "has a value that is nested too deeply");
    RequireText(cell, text);
  }

  /// An id of zeros means that there is none.
  void SetId(Cell& cell, std::string_view id, size_t size) {
    cell.text.clear();
    if (!id.empty() && id.size() != size) return Reject(cell, "does not have " + std::to_string(size) + " bytes");
    if (id.find_first_not_of('\0') == std::string_view::npos) return;
    constexpr std::string_view kDigits = "0123456789abcdef";
    cell.text.resize(2 * size);
    for (size_t at = 0; at < size; ++at) {
      cell.text[2 * at] = kDigits[static_cast<uint8_t>(id[at]) >> 4];
      cell.text[2 * at + 1] = kDigits[id[at] & 15];
    }
  }

  static void Clear(std::vector<Cell>& cells) {
    for (Cell& cell : cells) {
      cell.number = 0;
      cell.text.clear();
      cell.pairs.clear();
      for (Cell& member : cell.members) member.list.clear();
      if (cell.field->type == Type::kMessage) Clear(cell.members);
    }
  }

  void ReadNumber(Cell& cell, protozero::pbf_reader& in) {
    const Type type = cell.field->type;
    if (type == Type::kTime) {
      cell.number = static_cast<int64_t>(in.get_fixed64());
      if (cell.number < 0 || cell.number == std::numeric_limits<int64_t>::max()) {
        Reject(cell, "is after the year 2262");
        cell.number = 0;
      }
    } else if (type == Type::kFlags || type == Type::kTraceFlags) {
      cell.number = in.get_fixed32() & (type == Type::kFlags ? UINT32_MAX : UINT8_MAX);
    } else {
      cell.number = type == Type::kCount ? int64_t{in.get_uint32()} : in.get_int32();
      if (type == Type::kSeverity && (cell.number < 0 || cell.number > UINT8_MAX)) Reject(cell, "is out of range");
    }
  }

  void ReadBytes(Cell& cell, std::string_view bytes) {
    switch (cell.field->type) {
      case Type::kTraceId:
      case Type::kSpanId:
        return SetId(cell, bytes, cell.field->type == Type::kTraceId ? kTraceIdBytes : kSpanIdBytes);
      case Type::kValue:
        return SetTextOfValue(cell, bytes, cell.text);
      case Type::kAttributes:
        return cell.pairs.push_back(SplitKeyValue(bytes));
      case Type::kMessage:
        return ReadFields(cell.members, bytes);
      case Type::kItems:
        ReadWhole(cell.members, bytes);
        for (Cell& member : cell.members) {
          AppendElement(member.list,
                        IsNumber(ValuesOf(member.field->type)) ? ElementOfNumber(member.number) : member.text);
        }
        return;
      case Type::kText:
        cell.text = bytes;
        return RequireText(cell, bytes);
      default:
        return;
    }
  }

  void ReadFields(std::vector<Cell>& cells, std::string_view message) {
    for (protozero::pbf_reader in(message.data(), message.size()); in.next();) {
      const auto cell = std::ranges::find(cells, in.tag(), [](const Cell& one) { return one.field->number; });
      if (cell == cells.end() || in.wire_type() != WireOf(cell->field->type)) {
        in.skip();
      } else if (in.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view bytes = in.get_view();
        ReadBytes(*cell, {bytes.data(), bytes.size()});
      } else {
        ReadNumber(*cell, in);
      }
    }
  }

  /// A map holds each key once, so the last of its values stays.
  void CompleteMap(Cell& cell) {
    if (&cell == resource_) service_.text.clear();
    // The pairs lie in the request in the order in which they were sent.
    std::ranges::sort(cell.pairs, {}, [](const auto& pair) {
      return std::pair(pair.first, std::max(pair.first.data(), pair.second.data()));
    });
    for (size_t at = 0; at < cell.pairs.size(); ++at) {
      const auto [key, value] = cell.pairs[at];
      if (at + 1 < cell.pairs.size() && cell.pairs[at + 1].first == key) continue;
      RequireText(cell, key);
      SetTextOfValue(cell, value, scratch_);
      AppendElement(cell.text, key);
      AppendElement(cell.text, scratch_);
      if (&cell == resource_ && key == "service.name") service_.text = scratch_;
    }
  }

  void Complete(std::vector<Cell>& cells) {
    const auto name = [](Cell& cell, std::span<const std::string_view> names) {
      cell.text = std::cmp_less(cell.number, names.size()) && cell.number >= 0 ? std::string(names[cell.number])
                                                                               : std::to_string(cell.number);
    };
    for (Cell& cell : cells) {
      if (cell.field->type == Type::kMessage) Complete(cell.members);
      if (cell.field->type == Type::kAttributes) CompleteMap(cell);
      if (cell.field->type == Type::kSpanKind) name(cell, kSpanKinds);
      if (cell.field->type == Type::kStatusCode) name(cell, kStatusCodes);
    }
  }

  /// Sets the cells from one message, but for those that hold rows.
  void ReadWhole(std::vector<Cell>& cells, std::string_view message) {
    Clear(cells);
    ReadFields(cells, message);
    Complete(cells);
  }

  void ReadRows(std::vector<Cell>& cells, std::string_view message) {
    const bool inherits_problem = !problem_.empty();
    ReadWhole(cells, message);
    const auto rows = std::ranges::find(cells, Type::kRows, [](const Cell& cell) { return cell.field->type; });
    if (rows == cells.end()) {
      AddRow();
    } else {
      protozero::pbf_reader in(message.data(), message.size());
      while (in.next(rows->field->number, protozero::pbf_wire_type::length_delimited)) {
        const protozero::data_view bytes = in.get_view();
        ReadRows(rows->members, {bytes.data(), bytes.size()});
      }
    }
    if (!inherits_problem) problem_.clear();
  }

  void AddRow() {
    ++records_;
    if (!problem_.empty()) {
      if (decoded_.rejected++ == 0) decoded_.first_problem = "record " + std::to_string(records_) + ": " + problem_;
      return;
    }
    duration_.number = other_time_->number - time_->number;
    if (telemetry_ == Telemetry::kLogs && time_->number == 0) {
      time_->number = other_time_->number != 0 ? other_time_->number : options_->now;
    }
    for (size_t index = 0; index < columns_.size(); ++index) {
      const Cell& cell = *sources_[index];
      const std::string& bytes = columns_[index].is_list ? cell.list : cell.text;
      Column& column = decoded_.columns[index];
      if (column.kind() != Kind::kBytes) {
        column.AppendNumber(cell.number);
      } else if (column.size() > 0 && SameBytes(bytes, column.strings().back())) {
        const std::string_view shared = column.strings().back();
        *column.ExtendStrings(1) = shared;
      } else {
        column.AppendString(bytes);
      }
      bytes_ += bytes.size() + sizeof(std::string_view);
    }
    if (bytes_ >= next_report_) {
      options_->on_growth(bytes_);
      next_report_ = bytes_ + kBytesBetweenReports;
    }
  }

  const Telemetry telemetry_;
  std::vector<Cell> request_;
  Cell service_;
  Cell duration_;
  std::vector<RowColumn> columns_;
  /// For each column.
  std::vector<Cell*> sources_;
  Cell* time_ = nullptr;
  /// When a log record was observed, or a span ended.
  const Cell* other_time_ = nullptr;
  const Cell* resource_ = nullptr;

  const DecodeOptions* options_ = nullptr;
  Decoded decoded_;
  /// Why the records of the present message cannot be stored. Empty if they can.
  std::string problem_;
  std::string scratch_;
  uint64_t records_ = 0;
  size_t bytes_ = 0;
  size_t next_report_ = kBytesBetweenReports;
};

}  // namespace

std::vector<RowColumn> ColumnsOf(Telemetry telemetry) { return Decoder(telemetry).columns(); }

Decoded Decode(Telemetry telemetry, std::string_view request, const DecodeOptions& options) {
  try {
    return Decoder(telemetry).Run(request, options);
  } catch (const protozero::exception& error) {
    throw BadInput(std::string("the body is no OTLP request in protobuf: ") + error.what());
  }
}

}  // namespace lamella::otlp
