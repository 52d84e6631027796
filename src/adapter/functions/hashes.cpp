// The hashes that ClickHouse's schemas put in keys.
#include <xxhash.h>

#include <array>
#include <bit>
#include <cstring>

#include "adapter/functions/call.h"
#include "adapter/functions/city_hash.h"

namespace lamella::adapter {
namespace {

uint64_t IntHash64(uint64_t value) {
  value ^= 0x4cf2d2baae6da887;
  value = (value ^ (value >> 33)) * 0xff51afd7ed558ccd;
  value = (value ^ (value >> 33)) * 0xc4ceb9fe1a85ec53;
  return value ^ (value >> 33);
}

uint32_t IntHash32(uint64_t value) {
  value ^= 0x75d9543de018bf45;
  value = ~value + (value << 18);
  value = (value ^ std::rotr(value, 31)) * 21;
  value = (value ^ std::rotr(value, 11)) * 65;
  return static_cast<uint32_t>(value ^ std::rotr(value, 22));
}

/// ClickHouse hashes a value of up to 8 bytes as an integer, and any other as bytes.
uint64_t CityHashOfValue(const LogicalType& type, const_data_ptr_t value) {
  if (type.InternalType() == PhysicalType::VARCHAR) return CityHash64(ViewOf(Load<string_t>(value)));
  const size_t size = GetTypeIdSize(type.InternalType());
  std::array<uint64_t, 2> words{};
  std::memcpy(words.data(), value, size);
  if (size <= sizeof(uint64_t)) return IntHash64(words[0]);
  // DuckDB keeps a UUID's first half second, with its top bit flipped.
  if (type.id() == LogicalTypeId::UUID) words = {words[1] ^ (uint64_t{1} << 63), words[0]};
  return CityHash64({reinterpret_cast<const char*>(words.data()), size});
}

void CityHashKernel(DataChunk& chunk, ExpressionState& /*state*/, Vector& result) {
  const auto columns = chunk.ToUnifiedFormat();
  auto output = FlatVector::Writer<uint64_t>(result, chunk.size());
  for (idx_t row = 0; row < chunk.size(); ++row) {
    uint64_t hash = 0;
    idx_t column = 0;
    for (; column < chunk.ColumnCount(); ++column) {
      const idx_t index = columns[column].sel->get_index(row);
      if (!columns[column].validity.RowIsValid(index)) break;
      const LogicalType& type = chunk.data[column].GetType();
      const uint64_t next = CityHashOfValue(type, columns[column].data + index * GetTypeIdSize(type.InternalType()));
      hash = column == 0 ? next : CityMix(hash, next);
    }
    if (column == chunk.ColumnCount()) {
      output.WriteValue(hash);
    } else {
      output.WriteNull();
    }
  }
}

BoundExpr BindCityHash(FunctionCall& call) {
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const LogicalTypeId type = call.TypeOf(i).id();
    if (type == LogicalTypeId::DATE || type == LogicalTypeId::TIMESTAMP) {
      call.arguments[i] = call.Apply("toUInt32", std::move(call.arguments[i]));
    } else if (!call.TypeOf(i).IsIntegral() && !call.TypeOf(i).IsFloating() && type != LogicalTypeId::BOOLEAN &&
               type != LogicalTypeId::VARCHAR && type != LogicalTypeId::BLOB && type != LogicalTypeId::UUID) {
      call.FailOnType(i);
    }
  }
  return call.Kernel(LogicalType::UBIGINT, CityHashKernel);
}

template <class Hash>
BoundExpr HashInteger(FunctionCall& call, Hash (*hash)(uint64_t)) {
  if (!call.TypeOf(0).IsIntegral()) call.FailOnType(0);
  call.arguments[0] = call.Apply("toUInt64", std::move(call.arguments[0]));
  return call.Kernel(Value::CreateValue(Hash{}).type(), RowKernel<uint64_t, Hash>(hash));
}

template <class Hash>
BoundExpr HashOfText(FunctionCall& call, Hash (*hash)(const void*, size_t, Hash)) {
  if (call.TypeOf(0).id() != LogicalTypeId::VARCHAR && call.TypeOf(0).id() != LogicalTypeId::BLOB) call.FailOnType(0);
  return call.Kernel(Value::CreateValue(Hash{}).type(), RowKernel<string_t, Hash>([hash](const string_t& text) {
                       return hash(text.GetData(), text.GetSize(), 0);
                     }));
}

constexpr std::array kHashFunctions = std::to_array<FunctionSpec>({
    {"cityHash64", 1, kAnyNumber, BindCityHash},
    {"intHash32", 1, 1, [](FunctionCall& call) { return HashInteger(call, IntHash32); }},
    {"intHash64", 1, 1, [](FunctionCall& call) { return HashInteger(call, IntHash64); }},
    {"xxHash32", 1, 1, [](FunctionCall& call) { return HashOfText<uint32_t>(call, XXH32); }},
    {"xxHash64", 1, 1, [](FunctionCall& call) { return HashOfText<uint64_t>(call, XXH64); }},
});

}  // namespace

std::span<const FunctionSpec> HashFunctions() { return kHashFunctions; }

}  // namespace lamella::adapter
