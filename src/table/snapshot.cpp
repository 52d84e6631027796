#include "table/snapshot.h"

#include <algorithm>

namespace lamella {
namespace {

template <class T, class Matches>
std::shared_ptr<const T> FindShared(const std::vector<std::shared_ptr<const T>>& all, const Matches& matches) {
  const auto found = std::ranges::find_if(all, [&](const auto& one) { return matches(*one); });
  return found == all.end() ? nullptr : *found;
}

}  // namespace

bool SameName(std::string_view left, std::string_view right) {
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
  return std::ranges::equal(left, right, {}, lower, lower);
}

std::shared_ptr<const Table> Snapshot::FindTable(TableId id) const {
  return FindShared(tables, [&](const Table& table) { return table.id == id; });
}

std::shared_ptr<const Table> Snapshot::FindTable(std::string_view schema_name, std::string_view name) const {
  return FindShared(tables, [&](const Table& table) {
    return SameName(table.name, name) && SameName(table.schema_name, schema_name);
  });
}

std::shared_ptr<const CatalogObject> Snapshot::FindObject(std::string_view kind, std::string_view schema_name,
                                                          std::string_view name) const {
  return FindShared(objects, [&](const CatalogObject& object) {
    return object.kind == kind && SameName(object.name, name) && SameName(object.schema_name, schema_name);
  });
}

std::shared_ptr<const Table> Snapshot::GetTable(TableId id) const {
  auto table = FindTable(id);
  if (!table) throw Conflict("the table was dropped");
  return table;
}

}  // namespace lamella
