// A VARIANT is stored as a tree: a zero byte, its type, and a payload. That of an object is its keys and values in
// turn, and that of an array its items, all as the elements of `column/nested.h`. Format 1 stored DuckDB's four arrays
// as a struct, whose first byte is never zero.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lamella::variant {

/// The types that the engine tells apart. The numbers are those of DuckDB's storage format.
enum Type : uint8_t {
  kNull = 0,
  kTrue = 1,
  kFalse = 2,
  kInt8 = 3,
  kInt64 = 6,
  kUInt8 = 8,
  kUInt64 = 11,
  kDecimal = 15,
  kText = 16,
  kObject = 29,
  kArray = 30,
};

constexpr size_t kHeaderBytes = 2;
constexpr size_t kDeepestTree = 1000;

inline std::string Header(uint8_t type) { return {'\0', static_cast<char>(type)}; }
inline bool IsTree(std::string_view stored) { return stored.size() >= kHeaderBytes && stored.front() == '\0'; }

/// The size of the payload, if the type fixes it.
std::optional<size_t> PayloadBytes(uint8_t type);

/// One value as DuckDB holds it. The first of `values` is the root.
struct Arrays {
  static constexpr uint32_t kNoKey = UINT32_MAX;

  struct Child {
    uint32_t key;
    uint32_t value;
  };
  struct Value {
    uint8_t type;
    /// In `data`.
    uint32_t offset;
  };

  void Clear();
  /// Replaces the contents with a stored value of either form, into which `keys` then point. Throws DamagedData.
  void Load(std::string_view stored);
  /// Appends the tree. False if it is deeper than `kDeepestTree`.
  bool AppendTree(std::string& out) const;

  std::vector<std::string_view> keys;
  std::vector<Child> children;
  std::vector<Value> values;
  std::string data;
};

}  // namespace lamella::variant
