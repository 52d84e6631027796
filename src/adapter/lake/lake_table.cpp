#include "adapter/lake/lake_table.h"

#include <unordered_map>

#include "adapter/catalog/catalog.h"
#include "adapter/catalog/notes.h"
#include "adapter/catalog/schema_entry.h"
#include "adapter/catalog/table_entry.h"
#include "adapter/lake/file_part.h"
#include "adapter/lake/lake_columns.h"
#include "adapter/lake/listing.h"
#include "base/parallel.h"

namespace lamella::adapter {
namespace {

/// In a table's notes, these lead to each signature from its hash, and to that hash from a file that has no rows.
constexpr std::string_view kSignatureNotes = "lake.columns.";
constexpr std::string_view kEmptyFileNotes = "lake.empty.";
constexpr size_t kParallelFooters = 16;

std::string SignatureNote(uint64_t hash) { return std::string(kSignatureNotes) + std::to_string(hash); }

std::string EmptyFileNote(const LakeFile& file) {
  return std::string(kEmptyFileNotes) + file.path + " " + std::to_string(file.bytes) + " " + file.tag;
}

/// What is known of the files, for which it reads only the footers that it must.
class Survey {
 public:
  struct File {
    const LakeFile* listed = nullptr;
    std::optional<uint64_t> own_columns;
    bool is_empty = false;
    /// Earlier parts of the same state of the file.
    std::vector<const TablePart*> parts;
  };

  /// The first of `known` is the table in the log.
  Survey(const Parquet& parquet, std::span<const LakeFile> listing, std::span<const Table* const> known) {
    std::unordered_map<std::string_view, size_t> by_path;
    for (const LakeFile& file : listing) {
      by_path[file.path] = files.size();
      files.push_back({&file});
    }
    for (const Table* table : known) Recall(*table, table == known.front(), by_path);
    std::vector<File*> unknown;
    for (File& file : files) {
      if (!file.own_columns) unknown.push_back(&file);
    }
    std::mutex mutex;
    ParallelFor(Executor::kIo, unknown.size(), kParallelFooters, [&](size_t i) {
      CancelScope::Current()();
      const auto footer = parquet.FooterOf(*unknown[i]->listed);
      std::string signature = SignatureOf(*footer);
      unknown[i]->is_empty = footer->first_rows.back() == 0;
      const std::lock_guard lock(mutex);
      signatures.emplace(unknown[i]->own_columns.emplace(HashBytes(signature)), std::move(signature));
    });
  }

  std::vector<std::string> SignaturesInOrder() const {
    std::set<uint64_t> seen;
    std::vector<std::string> ordered;
    for (const File& file : files) {
      if (seen.insert(*file.own_columns).second) ordered.push_back(signatures.at(*file.own_columns));
    }
    return ordered;
  }

  void WriteNotes(Notes& notes) const {
    std::erase_if(notes, [](const auto& note) {
      return note.first.starts_with(kSignatureNotes) || note.first.starts_with(kEmptyFileNotes);
    });
    for (const auto& [hash, signature] : signatures) notes[SignatureNote(hash)] = signature;
    for (const File& file : files) {
      if (file.is_empty) notes[EmptyFileNote(*file.listed)] = std::to_string(*file.own_columns);
    }
  }

  std::vector<File> files;
  std::map<uint64_t, std::string> signatures;

 private:
  void Recall(const Table& table, bool is_stored, const std::unordered_map<std::string_view, size_t>& by_path) {
    const Notes& notes = table.schema->notes;
    const auto knows = [&](uint64_t hash) {
      const auto note = signatures.contains(hash) ? notes.end() : notes.find(SignatureNote(hash));
      if (note != notes.end()) signatures[hash] = note->second;
      return signatures.contains(hash);
    };
    for (const TablePart& part : table.parts) {
      const LakeOrigin& origin = part.part->info().origin.value();
      const auto found = by_path.find(origin.file.path);
      if (found == by_path.end() || *files[found->second].listed != origin.file || !knows(origin.own_columns)) continue;
      files[found->second].own_columns = origin.own_columns;
      // A saved part that the log no longer has may lose its files at any time.
      if (is_stored || part.part->info().is_unsaved()) files[found->second].parts.push_back(&part);
    }
    for (File& file : files) {
      const auto note = file.own_columns ? notes.end() : notes.find(EmptyFileNote(*file.listed));
      if (note == notes.end() || !knows(std::stoull(note->second))) continue;
      file = {.listed = file.listed, .own_columns = std::stoull(note->second), .is_empty = true};
    }
  }
};

/// By id, so that the order does not depend on how the keys are spelled.
std::vector<ColumnId> PartitionKeyOf(const TableSchema& table, const NamedTypes& hive_keys) {
  std::vector<ColumnId> key;
  for (const ColumnSchema& column : table.columns) {
    const auto names_it = [&](const auto& hive) { return SameName(hive.first, column.name); };
    if (column.role == ColumnRole::kOrdinary && std::ranges::any_of(hive_keys, names_it)) key.push_back(column.id);
  }
  std::ranges::sort(key);
  return key;
}

}  // namespace

std::shared_ptr<const Table> TableOfFiles(ClientContext& context, LamellaSchemaEntry& schema, const Table& stored,
                                          const Table* earlier, std::span<const LakeFile> files) {
  const Parquet parquet(context);
  std::vector<const Table*> known = {&stored};
  if (earlier != nullptr) known.push_back(earlier);
  const Survey survey(parquet, files, known);

  TableSchema definition = *stored.schema;
  ColumnTypes types = schema.EntryOf(context, stored).column_types();
  const NamedTypes hive_keys = HiveKeysOf(context, files);
  if (definition.notes.contains(kInferredNote)) {
    FollowColumns(context, schema, definition, types,
                  UniteColumns(context, schema, survey.SignaturesInOrder(), hive_keys));
  }
  definition.partition_key = PartitionKeyOf(definition, hive_keys);
  survey.WriteNotes(definition.notes);
  auto table = std::make_shared<Table>(
      Table{.id = stored.id, .schema_name = stored.schema_name, .name = stored.name, .runs = stored.runs});
  const auto same = std::ranges::find_if(known, [&](const Table* one) { return *one->schema == definition; });
  table->schema = same != known.end() ? (*same)->schema : std::make_shared<const TableSchema>(std::move(definition));

  std::map<uint64_t, uint64_t> supplied;
  for (const auto& [hash, signature] : survey.signatures) supplied[hash] = SuppliedColumns(*table->schema, signature);
  std::vector<TablePart> parts;
  std::vector<std::pair<size_t, const LakeFile*>> missing;
  for (const Survey::File& file : survey.files) {
    if (file.is_empty) continue;
    const auto good = std::ranges::find_if(file.parts, [&](const TablePart* part) {
      return part->part->info().origin->supplied_columns == supplied.at(*file.own_columns);
    });
    if (good == file.parts.end()) missing.emplace_back(parts.size(), file.listed);
    parts.push_back(good == file.parts.end() ? TablePart() : **good);
  }
  const std::shared_ptr<Store>& store = schema.catalog.Cast<LamellaCatalog>().database().store();
  ParallelFor(Executor::kIo, missing.size(), kParallelFooters, [&](size_t i) {
    CancelScope::Current()();
    parts[missing[i].first] = PartOfFile(parquet, *parquet.FooterOf(*missing[i].second), *table->schema, types, store);
  });
  for (TablePart& part : parts) table->parts.push_back(std::move(part));
  return table;
}

void InferColumns(ClientContext& context, SchemaCatalogEntry& schema, SchemaEditor& editor) {
  const std::vector<LakeFile> files = ListLake(context, editor.table().lake, false);
  const Survey survey(Parquet(context), files, {});
  for (const auto& [name, type] :
       UniteColumns(context, schema, survey.SignaturesInOrder(), HiveKeysOf(context, files))) {
    editor.AddColumn(name, type);
  }
  editor.table().notes[kInferredNote] = "1";
}

}  // namespace lamella::adapter
