#include "adapter/variants.h"

#include <duckdb/common/vector/variant_vector.hpp>
#include <ranges>

#include "nested/variant.h"

namespace lamella::adapter {
namespace {

static_assert(static_cast<int>(VariantLogicalType::VARCHAR) == variant::kText &&
                  static_cast<int>(VariantLogicalType::ARRAY) == variant::kArray &&
                  static_cast<int>(VariantLogicalType::ENUM_SIZE) == 35,
              "DuckDB's types of VARIANT have changed");

std::string_view BytesOf(const string_t& text) { return {text.GetData(), text.GetSize()}; }

/// Gives a row of `list` this many more items at the end, and returns the position of the first.
idx_t ExtendList(Vector& list, idx_t row, idx_t items) {
  const idx_t first = ListVector::GetListSize(list);
  ListVector::Reserve(list, first + items);
  ListVector::SetListSize(list, first + items);
  FlatVector::GetDataMutable<list_entry_t>(list)[row] = {first, items};
  return first;
}

}  // namespace

void AppendVariants(const Vector& flat, idx_t count, Column& out) {
  const auto lists_of = [](const Vector& list) { return FlatVector::GetData<list_entry_t>(list); };
  const auto* key_lists = lists_of(VariantVector::GetKeys(flat));
  const auto* child_lists = lists_of(VariantVector::GetChildren(flat));
  const auto* value_lists = lists_of(VariantVector::GetValues(flat));
  const auto* keys = FlatVector::GetData<string_t>(ListVector::GetChild(VariantVector::GetKeys(flat)));
  const auto* child_keys = FlatVector::GetData<uint32_t>(VariantVector::GetChildrenKeysIndex(flat));
  const auto* child_values = FlatVector::GetData<uint32_t>(VariantVector::GetChildrenValuesIndex(flat));
  const auto* types = FlatVector::GetData<uint8_t>(VariantVector::GetValuesTypeId(flat));
  const auto* offsets = FlatVector::GetData<uint32_t>(VariantVector::GetValuesByteOffset(flat));
  const auto* data = FlatVector::GetData<string_t>(VariantVector::GetData(flat));
  const auto items_of = [](list_entry_t list) { return std::views::iota(list.offset, list.offset + list.length); };

  variant::Arrays arrays;
  std::string tree;
  for (idx_t row = 0; row < count; ++row) {
    tree.clear();
    if (!FlatVector::IsNull(flat, row)) {
      arrays.Clear();
      for (const idx_t at : items_of(key_lists[row])) arrays.keys.push_back(BytesOf(keys[at]));
      for (const idx_t at : items_of(child_lists[row])) arrays.children.push_back({child_keys[at], child_values[at]});
      for (const idx_t at : items_of(value_lists[row])) arrays.values.push_back({types[at], offsets[at]});
      arrays.data = BytesOf(data[row]);
      if (!arrays.AppendTree(tree)) {
        throw InvalidInputException("A VARIANT passes Lamella's limit of %d levels of nesting", variant::kDeepestTree);
      }
    }
    out.AppendString(tree);
  }
}

void FillVariants(const Column& column, Vector& out) {
  Vector& key_lists = VariantVector::GetKeys(out);
  Vector& data = VariantVector::GetData(out);
  variant::Arrays arrays;
  for (idx_t row = 0; row < column.size(); ++row) {
    arrays.Clear();
    if (!column.IsNull(row)) arrays.Load(column.String(row));
    FlatVector::GetDataMutable<string_t>(data)[row] = StringVector::AddStringOrBlob(data, arrays.data);

    idx_t at = ExtendList(key_lists, row, arrays.keys.size());
    Vector& keys = ListVector::GetChildMutable(key_lists);
    for (auto* strings = FlatVector::GetDataMutable<string_t>(keys); const std::string_view key : arrays.keys) {
      strings[at++] = StringVector::AddStringOrBlob(keys, key.data(), key.size());
    }

    at = ExtendList(VariantVector::GetChildren(out), row, arrays.children.size());
    Vector& child_keys = VariantVector::GetChildrenKeysIndex(out);
    auto* key_numbers = FlatVector::GetDataMutable<uint32_t>(child_keys);
    auto* value_numbers = FlatVector::GetDataMutable<uint32_t>(VariantVector::GetChildrenValuesIndex(out));
    for (const auto [key, value] : arrays.children) {
      if (key == variant::Arrays::kNoKey) FlatVector::SetNull(child_keys, at, true);
      key_numbers[at] = key;
      value_numbers[at++] = value;
    }

    at = ExtendList(VariantVector::GetValues(out), row, arrays.values.size());
    auto* types = FlatVector::GetDataMutable<uint8_t>(VariantVector::GetValuesTypeId(out));
    auto* offsets = FlatVector::GetDataMutable<uint32_t>(VariantVector::GetValuesByteOffset(out));
    for (const auto [type, offset] : arrays.values) {
      types[at] = type;
      offsets[at++] = offset;
    }
  }
  for (Vector& field : StructVector::GetEntries(out)) {
    FlatVector::SetSize(field, column.size());
    for (idx_t row = 0; column.may_have_nulls() && row < column.size(); ++row) {
      if (column.IsNull(row)) FlatVector::SetNull(field, row, true);
    }
  }
}

}  // namespace lamella::adapter
