#include "nested/variant.h"

#include <array>

#include "column/nested.h"

namespace lamella::variant {
namespace {

constexpr uint8_t kVaries = 0xFF;
constexpr std::array<uint8_t, 35> kPayloadBytes = {
    0,       0,       0,                               // NULL and the booleans
    1,       2,       4,       8, 16, 1, 2, 4, 8, 16,  // Signed and unsigned integers
    4,       8,       kVaries,                         // FLOAT, DOUBLE and DECIMAL
    kVaries, kVaries, 16,                              // VARCHAR, BLOB and UUID
    4,       8,       8,       8, 8,  8, 8, 8, 8, 16,  // DATE, the times and INTERVAL
    kVaries, kVaries,                                  // OBJECT and ARRAY
    kVaries, kVaries, kVaries, 8,                      // BIGNUM, BIT, GEOMETRY and TIMESTAMP_NS with a zone
};

[[noreturn]] void ThrowMalformed() { throw DamagedData("a VARIANT is malformed"); }

std::string_view Required(std::optional<std::string_view> element) {
  if (!element) ThrowMalformed();
  return *element;
}

template <class T>
const T& ItemAt(const std::vector<T>& items, uint64_t position) {
  if (position >= items.size()) ThrowMalformed();
  return items[position];
}

/// Consumes a value that is no container.
std::string_view TakePayload(uint8_t type, ByteReader& in) {
  if (const auto size = PayloadBytes(type)) return in.Raw(*size);
  if (type != kDecimal) return in.String();
  const char* begin = in.rest().data();
  const uint64_t digits = in.Varint();
  in.Varint();
  in.Raw(size_t{2} << ((digits > 4 ? 1 : 0) + (digits > 9 ? 1 : 0) + (digits > 18 ? 1 : 0)));
  return {begin, in.rest().data()};
}

bool AppendValue(const Arrays& arrays, uint64_t position, size_t depth, std::string& out) {
  const auto [type, offset] = ItemAt(arrays.values, position);
  ByteReader in(arrays.data);
  in.Raw(offset);
  out.append({'\0', static_cast<char>(type)});
  if (type != kObject && type != kArray) {
    out += TakePayload(type, in);
    return true;
  }
  const uint64_t count = in.Varint();
  const uint64_t first = count > 0 ? in.Varint() : 0;
  for (uint64_t i = 0; i < count; ++i) {
    const Arrays::Child child = ItemAt(arrays.children, first + i);
    if (type == kObject) AppendElement(out, ItemAt(arrays.keys, child.key));
    // Most sizes take one byte, so the value is written behind a gap of that size.
    const size_t gap = out.size();
    out += '\0';
    if (depth == kDeepestTree || !AppendValue(arrays, child.value, depth + 1, out)) return false;
    std::array<char, kMostElementOverhead> size{};
    const char* end = PutVarint(out.size() - gap, size.data());
    out[gap] = size[0];
    if (end != &size[1]) out.insert(gap + 1, &size[1], end - &size[1]);
  }
  return true;
}

void LoadTree(std::string_view tree, size_t depth, Arrays& arrays) {
  if (!IsTree(tree) || depth > kDeepestTree) ThrowMalformed();
  const auto type = static_cast<uint8_t>(tree[1]);
  const std::string_view payload = tree.substr(kHeaderBytes);
  arrays.values.push_back({type, static_cast<uint32_t>(arrays.data.size())});
  ByteWriter data(arrays.data);
  if (type != kObject && type != kArray) {
    if (type != kDecimal && !PayloadBytes(type)) return data.String(payload);
    ByteReader in(payload);
    return data.Raw(TakePayload(type, in));
  }
  size_t count = 0;
  for (ElementReader reader(payload); !reader.done(); reader.Next()) ++count;
  if (type == kObject) count /= 2;
  const size_t first = arrays.children.size();
  data.Varint(count);
  if (count > 0) data.Varint(first);
  arrays.children.resize(first + count);
  ElementReader reader(payload);
  for (size_t i = 0; i < count; ++i) {
    arrays.children[first + i] = {type == kObject ? static_cast<uint32_t>(arrays.keys.size()) : Arrays::kNoKey,
                                  static_cast<uint32_t>(arrays.values.size())};
    if (type == kObject) arrays.keys.push_back(Required(reader.Next()));
    LoadTree(Required(reader.Next()), depth + 1, arrays);
  }
}

/// Calls `add(first, second)` for each struct of two numbers in a list. NULL is `kNoKey`.
template <class Add>
void ForEachPair(std::string_view list, const Add& add) {
  for (ElementReader pairs(list); !pairs.done();) {
    ElementReader pair(Required(pairs.Next()));
    std::array<uint32_t, 2> numbers{};
    for (uint32_t& number : numbers) {
      const auto element = pair.Next();
      number = element ? static_cast<uint32_t>(NumberOfElement(*element)) : Arrays::kNoKey;
    }
    add(numbers[0], numbers[1]);
  }
}

}  // namespace

std::optional<size_t> PayloadBytes(uint8_t type) {
  if (type >= kPayloadBytes.size()) ThrowMalformed();
  return kPayloadBytes[type] == kVaries ? std::nullopt : std::optional<size_t>(kPayloadBytes[type]);
}

void Arrays::Clear() {
  keys.clear();
  children.clear();
  values.clear();
  data.clear();
}

void Arrays::Load(std::string_view stored) {
  Clear();
  if (IsTree(stored)) return LoadTree(stored, 0, *this);
  ElementReader fields(stored);
  for (ElementReader names(Required(fields.Next())); !names.done();) keys.push_back(Required(names.Next()));
  ForEachPair(Required(fields.Next()), [&](uint32_t key, uint32_t value) { children.push_back({key, value}); });
  ForEachPair(Required(fields.Next()),
              [&](uint32_t type, uint32_t offset) { values.push_back({static_cast<uint8_t>(type), offset}); });
  data = Required(fields.Next());
}

bool Arrays::AppendTree(std::string& out) const { return AppendValue(*this, 0, 0, out); }

}  // namespace lamella::variant
