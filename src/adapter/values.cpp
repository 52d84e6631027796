#include "adapter/values.h"

#include "adapter/variants.h"
#include "column/nested.h"
#include "duckdb/common/vector_operations/vector_operations.hpp"

namespace lamella::adapter {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr size_t kWideBytes = 16;

template <class T>
int64_t NumberOf(T value) {
  if constexpr (std::is_floating_point_v<T>) return FloatOrdinal(value);
  if constexpr (std::is_same_v<T, uint64_t>) return static_cast<int64_t>(value ^ kSignBit);
  return static_cast<int64_t>(value);
}

template <class T>
T NumberAs(int64_t number) {
  if constexpr (std::is_floating_point_v<T>) return static_cast<T>(FloatOfOrdinal(number));
  if constexpr (std::is_same_v<T, uint64_t>) return static_cast<uint64_t>(number) ^ kSignBit;
  return static_cast<T>(number);
}

/// Calls `visit(T{})` with the C++ type of a physical type that the engine holds as a number. False for any other.
template <class Visit>
bool VisitNumberType(PhysicalType type, const Visit& visit) {
  switch (type) {
      // clang-format off
    case PhysicalType::BOOL:
    case PhysicalType::UINT8: visit(uint8_t{}); return true;
    case PhysicalType::INT8: visit(int8_t{}); return true;
    case PhysicalType::UINT16: visit(uint16_t{}); return true;
    case PhysicalType::INT16: visit(int16_t{}); return true;
    case PhysicalType::UINT32: visit(uint32_t{}); return true;
    case PhysicalType::INT32: visit(int32_t{}); return true;
    case PhysicalType::UINT64: visit(uint64_t{}); return true;
    case PhysicalType::INT64: visit(int64_t{}); return true;
    case PhysicalType::FLOAT: visit(float{}); return true;
    case PhysicalType::DOUBLE: visit(double{}); return true;
    default: return false;
      // clang-format on
  }
}

/// Turns a 16-byte value into its stored form, or back. Integers are big-endian with any sign flipped, to keep order.
void ConvertWide(PhysicalType type, const void* from, void* to, bool storing) {
  std::array<char, kWideBytes> bytes{};
  std::memcpy(bytes.data(), from, kWideBytes);
  if (type != PhysicalType::INTERVAL) std::reverse(bytes.begin(), bytes.end());
  if (type == PhysicalType::INT128) (storing ? bytes.front() : bytes.back()) ^= '\x80';
  std::memcpy(to, bytes.data(), kWideBytes);
}

void AppendStrings(const UnifiedVectorFormat& format, idx_t count, Column& out) {
  const auto* strings = format.GetData<string_t>();
  size_t bytes = 0;
  for (idx_t row = 0; row < count; ++row) {
    const idx_t at = format.sel->get_index(row);
    if (format.validity.RowIsValid(at)) bytes += strings[at].GetSize();
  }
  char* memory = out.Allocate(bytes);
  std::string_view* views = out.ExtendStrings(count);
  for (idx_t row = 0; row < count; ++row) {
    const idx_t at = format.sel->get_index(row);
    const size_t size = format.validity.RowIsValid(at) ? strings[at].GetSize() : 0;
    views[row] = {memory, size};
    if (size > 0) memory = PutBytes({strings[at].GetData(), size}, memory);
  }
}

void AppendWide(const UnifiedVectorFormat& format, PhysicalType type, idx_t count, Column& out) {
  char* memory = out.Allocate(count * kWideBytes);
  std::string_view* views = out.ExtendStrings(count);
  for (idx_t row = 0; row < count; ++row, memory += kWideBytes) {
    ConvertWide(type, format.data + format.sel->get_index(row) * kWideBytes, memory, true);
    views[row] = {memory, kWideBytes};
  }
}

/// The vectors that a flat nested vector takes its elements from, in turn.
std::vector<Vector*> ElementVectors(Vector& nested) {
  std::vector<Vector*> vectors;
  const auto add_fields = [&](Vector& record) {
    for (Vector& field : StructVector::GetEntries(record)) vectors.push_back(&field);
  };
  const LogicalType& type = nested.GetType();
  if (type.id() == LogicalTypeId::MAP) {
    add_fields(ListVector::GetChildMutable(nested));
  } else if (type.InternalType() == PhysicalType::LIST) {
    vectors.push_back(&ListVector::GetChildMutable(nested));
  } else if (type.InternalType() == PhysicalType::ARRAY) {
    vectors.push_back(&ArrayVector::GetChildMutable(nested));
  } else {
    add_fields(nested);
  }
  return vectors;
}

/// How many rows of its element vectors each value takes. Empty for lists and maps, where it varies.
std::optional<idx_t> FixedLength(const LogicalType& type) {
  if (type.InternalType() == PhysicalType::LIST) return std::nullopt;
  return type.InternalType() == PhysicalType::ARRAY ? ArrayType::GetSize(type) : 1;
}

/// Some rows, as runs of rows that are known to be equal.
struct Runs {
  template <class RepeatsRowBefore>
  Runs(idx_t rows, const RepeatsRowBefore& repeats) : first_rows(rows), of_row(rows) {
    for (idx_t row = 0; row < rows; ++row) {
      if (row == 0 || !repeats(row)) first_rows.set_index(count++, row);
      of_row.set_index(row, count - 1);
    }
  }

  SelectionVector first_rows;
  SelectionVector of_row;
  idx_t count = 0;
};

/// Whether it is a flat list or map whose elements are those of its rows, in turn, and no others.
bool IsCompactList(const Vector& vector, idx_t count) {
  const auto is_flat = [](const Vector& one) { return one.GetVectorType() == VectorType::FLAT_VECTOR; };
  if (vector.GetType().InternalType() != PhysicalType::LIST || !is_flat(vector)) return false;
  idx_t elements = 0;
  for (idx_t row = 0; row < count; ++row) {
    if (FlatVector::IsNull(vector, row)) continue;
    const list_entry_t list = FlatVector::GetData<list_entry_t>(vector)[row];
    if (list.offset != std::exchange(elements, elements + list.length)) return false;
  }
  return elements == ListVector::GetListSize(vector) && is_flat(ListVector::GetChild(vector));
}

/// `flat` holds only the elements of its rows.
void AppendFlatNested(Vector& flat, idx_t count, Column& out) {
  if (flat.GetType().id() == LogicalTypeId::VARIANT) return AppendVariants(flat, count, out);
  const auto length = FixedLength(flat.GetType());
  size_t room = 0;
  std::vector<Column> elements;
  for (const Vector* vector : ElementVectors(flat)) {
    elements.emplace_back(KindOf(vector->GetType()));
    AppendViews(*vector, length ? count * *length : ListVector::GetListSize(flat), elements.back());
    room += elements.back().ValueBytes() + elements.back().size() * kMostElementOverhead;
  }
  const auto scratch = std::make_unique_for_overwrite<char[]>(room);
  for (idx_t row = 0; row < count; ++row) {
    char* end = scratch.get();
    if (!FlatVector::IsNull(flat, row)) {
      const auto span = length ? list_entry_t(row * *length, *length) : FlatVector::GetData<list_entry_t>(flat)[row];
      for (idx_t at = span.offset; at < span.offset + span.length; ++at) {
        for (const Column& column : elements) end = PutElement(column, at, end);
      }
    }
    out.AppendString({scratch.get(), end});
  }
}

void AppendNested(const Vector& source, const UnifiedVectorFormat& format, idx_t count, Column& out) {
  if (IsCompactList(source, count)) {
    Vector same = Vector::Ref(source);
    return AppendFlatNested(same, count, out);
  }
  const Runs runs(count, [&](idx_t row) { return format.sel->get_index(row) == format.sel->get_index(row - 1); });
  Vector flat(source.GetType(), runs.count);
  VectorOperations::Copy(source, flat, runs.first_rows, runs.count, 0, 0);
  if (runs.count == count) return AppendFlatNested(flat, count, out);
  Column distinct(Kind::kBytes);
  AppendFlatNested(flat, runs.count, distinct);
  out.AppendRows(distinct, Rows::List(runs.of_row.data(), count));
}

struct ColumnMemory : AuxiliaryDataHolder {
  explicit ColumnMemory(const Column& column) : owners(column.owners()) {}
  std::vector<Column::Owner> owners;
};

void FillStrings(const Column& column, Vector& out) {
  auto* strings = FlatVector::GetDataMutable<string_t>(out);
  const size_t count = column.size();
  for (size_t row = 0; row < count; ++row) PutString(column.String(row), strings[row]);
  StringVector::AddAuxiliaryData(out, make_uniq<ColumnMemory>(column));
}

void FillWide(const Column& column, Vector& out) {
  data_ptr_t values = FlatVector::GetDataMutable(out);
  for (size_t row = 0; row < column.size(); ++row) {
    if (column.IsNull(row)) continue;
    if (column.String(row).size() != kWideBytes) throw DamagedData("a 16-byte value has another size");
    ConvertWide(out.GetType().InternalType(), column.String(row).data(), values + row * kWideBytes, false);
  }
}

void FillFlat(const Column& column, Vector& out);

void FillNested(const Column& column, Vector& out) {
  if (out.GetType().id() == LogicalTypeId::VARIANT) return FillVariants(column, out);
  std::vector<Column> elements;
  for (const Vector* vector : ElementVectors(out)) {
    elements.emplace_back(KindOf(vector->GetType()));
    for (const Column::Owner& owner : column.owners()) elements.back().Retain(owner);
  }
  const auto length = FixedLength(out.GetType());
  idx_t total = 0;
  for (size_t row = 0; row < column.size(); ++row) {
    const bool is_null = column.IsNull(row);
    ElementReader reader(is_null ? std::string_view() : column.String(row));
    const idx_t first = total;
    for (; length ? total < first + *length : !reader.done(); ++total) {
      for (Column& target : elements) AppendFromElement(is_null ? std::nullopt : reader.Next(), target);
    }
    if (!length) FlatVector::GetDataMutable<list_entry_t>(out)[row] = {first, total - first};
  }
  if (!length) {
    ListVector::Reserve(out, total);
    ListVector::SetListSize(out, total);
  }
  const auto vectors = ElementVectors(out);
  for (size_t i = 0; i < vectors.size(); ++i) FillFlat(elements[i], *vectors[i]);
}

void FillFlat(const Column& column, Vector& out) {
  const size_t count = column.size();
  FlatVector::SetSize(out, count);
  const PhysicalType type = out.GetType().InternalType();
  const bool is_number = VisitNumberType(type, [&]<class T>(T) {
    T* __restrict values = FlatVector::GetDataMutableUnsafe<T>(out);
    const int64_t* __restrict numbers = column.numbers().data();
    for (size_t row = 0; row < count; ++row) values[row] = NumberAs<T>(numbers[row]);
  });
  if (type == PhysicalType::VARCHAR) {
    FillStrings(column, out);
  } else if (out.GetType().IsNested()) {
    FillNested(column, out);
  } else if (!is_number) {
    FillWide(column, out);
  }
  if (!column.may_have_nulls()) return;
  ValidityMask& validity = FlatVector::ValidityMutable(out);
  for (size_t row = 0; row < count; ++row) {
    if (column.IsNull(row)) validity.SetInvalid(row);
  }
}

/// Taking a nested value apart is costly, so rows that repeat one share it.
void FillRuns(const Column& column, Vector& out) {
  const Runs runs(column.size(), [&](idx_t row) {
    return !column.IsNull(row) && !column.IsNull(row - 1) && SameView(column.String(row), column.String(row - 1));
  });
  if (2 * runs.count >= column.size()) return FillFlat(column, out);
  Column distinct(Kind::kBytes);
  distinct.AppendRows(column, Rows::List(runs.first_rows.data(), runs.count));
  Vector values(out.GetType(), runs.count);
  FillFlat(distinct, values);
  out.Slice(values, runs.of_row, column.size());
}

Column ColumnOf(const Value& value) {
  Column column(KindOf(value.type()));
  AppendVector(Vector(value, count_t(1)), 1, column);
  return column;
}

}  // namespace

/// A short text lies in the string_t itself, after its length and padded with zeros. Two overlapping loads put it there
/// faster than the constructor's copy of a varying length.
void PutString(std::string_view text, string_t& out) {
  const size_t size = text.size();
  if (size < string_t::PREFIX_BYTES || size > string_t::INLINE_BYTES) {
    out = string_t(text.data(), static_cast<uint32_t>(size));
    return;
  }
  const char* end = text.data() + size;
  const uint64_t head = LoadUnaligned<uint32_t>(text.data());
  const uint64_t tail = size >= 8 ? LoadUnaligned<uint64_t>(end - 8) >> 8 * (12 - size)
                                  : uint64_t{LoadUnaligned<uint32_t>(end - 4)} >> 8 * (8 - size);
  out = std::bit_cast<string_t>(std::array<uint64_t, 2>{size | head << 32, tail});
}

Kind KindOf(const LogicalType& type) {
  Kind kind = Kind::kBytes;
  VisitNumberType(type.InternalType(),
                  [&]<class T>(T) { kind = std::is_floating_point_v<T> ? Kind::kFloat : Kind::kInteger; });
  return kind;
}

bool IsOrdered(const LogicalType& type) {
  using Id = LogicalTypeId;
  static constexpr std::array kOthers = {
      Id::BOOLEAN,      Id::DATE,         Id::TIME,      Id::TIME_NS,      Id::TIMESTAMP_SEC,
      Id::TIMESTAMP_MS, Id::TIMESTAMP_NS, Id::TIMESTAMP, Id::TIMESTAMP_TZ, Id::TIMESTAMP_TZ_NS,
      Id::VARCHAR,      Id::BLOB,         Id::UUID,      Id::ENUM};
  return type.IsNumeric() || std::find(kOthers.begin(), kOthers.end(), type.id()) != kOthers.end();
}

void AppendVector(const Vector& vector, idx_t count, Column& out) {
  if (count == 0) return;
  const size_t first = out.size();
  const PhysicalType type = vector.GetType().InternalType();
  UnifiedVectorFormat format;
  vector.ToUnifiedFormat(format);
  const bool is_number = VisitNumberType(type, [&]<class T>(T) {
    const T* values = UnifiedVectorFormat::GetDataUnsafe<T>(format);
    int64_t* __restrict numbers = out.ExtendNumbers(count);
    if (!format.sel->IsSet() && format.validity.CannotHaveNull()) {
      for (idx_t row = 0; row < count; ++row) numbers[row] = NumberOf(values[row]);
      return;
    }
    for (idx_t row = 0; row < count; ++row) {
      const idx_t at = format.sel->get_index(row);
      numbers[row] = format.validity.RowIsValid(at) ? NumberOf(values[at]) : 0;
    }
  });
  if (type == PhysicalType::VARCHAR) {
    AppendStrings(format, count, out);
  } else if (vector.GetType().IsNested()) {
    AppendNested(vector, format, count, out);
  } else if (!is_number) {
    AppendWide(format, type, count, out);
  }
  if (format.validity.CannotHaveNull()) return;
  for (idx_t row = 0; row < count; ++row) {
    if (!format.validity.RowIsValid(format.sel->get_index(row))) out.SetNull(first + row);
  }
}

void AppendViews(const Vector& vector, idx_t count, Column& out) {
  if (count == 0 || vector.GetType().InternalType() != PhysicalType::VARCHAR) return AppendVector(vector, count, out);
  UnifiedVectorFormat format;
  vector.ToUnifiedFormat(format);
  const auto* strings = format.GetData<string_t>();
  const size_t first = out.size();
  std::string_view* views = out.ExtendStrings(count);
  for (idx_t row = 0; row < count; ++row) {
    const idx_t at = format.sel->get_index(row);
    const bool is_null = !format.validity.RowIsValid(at);
    views[row] = is_null ? std::string_view("") : std::string_view(strings[at].GetData(), strings[at].GetSize());
    if (is_null) out.SetNull(first + row);
  }
}

NullableScalar ToScalar(const Value& value) {
  if (value.IsNull()) return std::nullopt;
  return ColumnOf(value).Get(0);
}

Value ToValue(const NullableScalar& scalar, const LogicalType& type) {
  Column column(KindOf(type));
  column.Append(scalar);
  Vector vector(type, 1);
  FillFlat(column, vector);
  return vector.GetValue(0);
}

std::string ToElement(const Value& value) {
  const Column column = ColumnOf(value);
  return column.kind() == Kind::kBytes ? std::string(column.String(0)) : ElementOfNumber(column.Number(0));
}

void VectorFiller::Fill(const Column& column, Vector& out) {
  // Converting a large dictionary for a few rows would cost more than it saves.
  const auto& dictionary = column.dictionary();
  const bool as_dictionary = dictionary && out.GetType().InternalType() == PhysicalType::VARCHAR &&
                             (dictionary == dictionary_ || dictionary->size() <= 4 * column.size());
  if (column.IsAllNull() && !out.GetType().IsNested()) {
    ConstantVector::SetNull(out, count_t(column.size()));
  } else if (as_dictionary) {
    FillDictionary(column, out);
  } else if (out.GetType().InternalType() == PhysicalType::LIST) {
    FillRuns(column, out);
  } else {
    FillFlat(column, out);
  }
}

void VectorFiller::FillDictionary(const Column& column, Vector& out) {
  // One more entry stands for NULL, and only where it is needed: DuckDB has faster paths without it.
  const size_t entries = column.dictionary()->size();
  const bool nullable = column.may_have_nulls();
  if (column.dictionary() != dictionary_ || (nullable && converted_->data.size() == entries)) {
    dictionary_ = column.dictionary();
    Column values(Kind::kBytes);
    values.AppendRows(*dictionary_, Rows::Run(0, entries));
    if (nullable) values.Append(std::nullopt);
    converted_ = DictionaryVector::CreateReusableDictionary(out.GetType(), values.size());
    FillFlat(values, converted_->data);
  }
  const size_t count = column.size();
  SelectionVector codes(count);
  std::copy_n(column.codes().data(), count, codes.data());
  for (size_t row = 0; nullable && row < count; ++row) {
    if (column.IsNull(row)) codes.set_index(row, entries);
  }
  out.Dictionary(converted_, codes, count);
}

}  // namespace lamella::adapter
