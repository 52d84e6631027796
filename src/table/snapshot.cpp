#include "table/snapshot.h"

#include <algorithm>
#include <set>
#include <utility>

namespace lamella {
namespace {

template <class T, class Matches>
std::shared_ptr<const T> FindShared(const std::vector<std::shared_ptr<const T>>& all, const Matches& matches) {
  const auto found = std::ranges::find_if(all, [&](const auto& one) { return matches(*one); });
  return found == all.end() ? nullptr : *found;
}

char LowerLetter(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

std::string Lowered(std::string name) {
  std::ranges::transform(name, name.begin(), LowerLetter);
  return name;
}

}  // namespace

bool SameName(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, LowerLetter, LowerLetter);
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

std::string FindNameProblem(const Snapshot& snapshot) {
  std::set<std::string> schemas;
  for (const auto& object : snapshot.objects) {
    if (object->kind == CatalogObject::kSchema) schemas.insert(Lowered(object->name));
  }
  std::set<std::pair<std::string, std::string>> relations;
  std::string problem;
  const auto check = [&](const std::string& schema, const std::string& name, bool is_relation) {
    if (!schemas.contains(Lowered(schema))) problem = name + " needs schema " + schema + ", which would not exist";
    if (is_relation && !relations.emplace(Lowered(schema), Lowered(name)).second) {
      problem = "a table or view named " + name + " already exists";
    }
  };
  for (const auto& table : snapshot.tables) check(table->schema_name, table->name, true);
  for (const auto& object : snapshot.objects) {
    if (object->kind == CatalogObject::kSchema) continue;
    check(object->schema_name, object->name, object->kind == CatalogObject::kView);
  }
  return problem;
}

}  // namespace lamella
