// A lake's table as its files are now. The log only remembers what was learned of some of them.
#pragma once

#include "adapter/host.h"
#include "table/table.h"

namespace lamella::adapter {

class LamellaSchemaEntry;
class SchemaEditor;

/// The table that `files` make. Parts come from `stored` or `earlier`, which may be null, where their files have not
/// changed, and else are unsaved. Its schema is that of one of the two, if it can be.
std::shared_ptr<const Table> TableOfFiles(ClientContext& context, LamellaSchemaEntry& schema, const Table& stored,
                                          const Table* earlier, std::span<const LakeFile> files);

/// Adds the columns of the files that the table's pattern matches.
void InferColumns(ClientContext& context, SchemaCatalogEntry& schema, SchemaEditor& editor);

}  // namespace lamella::adapter
