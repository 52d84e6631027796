// Changes to a table's definition, each made within the caller's transaction. They throw the engine's errors too.
#pragma once

#include "adapter/host.h"
#include "dialect/command.h"
#include "table/schema.h"
#include "upkeep/maintenance.h"

namespace lamella::adapter {

class LamellaTableEntry;

/// Writes a table's rows again, on any thread, while its statement waits. If it throws, it has changed nothing.
using Rewriting = std::function<void(const MaintenanceOptions&)>;

// These give null if the table has that key already.
Rewriting ChangeKey(ClientContext& context, LamellaTableEntry& table, const dialect::ModifySortKey& action);
Rewriting ChangeKey(ClientContext& context, LamellaTableEntry& table, const dialect::ModifyPartitionKey& action);

void AlterTable(ClientContext& context, LamellaTableEntry& table, AlterInfo& info);

void AlterTable(ClientContext& context, LamellaTableEntry& table, const dialect::AddColumn& action);
void AlterTable(ClientContext& context, LamellaTableEntry& table, const dialect::ModifyColumn& action);
void AlterTable(ClientContext& context, LamellaTableEntry& table, const dialect::AddIndex& action);
void AlterTable(ClientContext& context, LamellaTableEntry& table, const dialect::DropIndex& action);
void AlterTable(ClientContext& context, LamellaTableEntry& table, const dialect::ModifySettings& action);
void AlterTable(ClientContext& context, LamellaTableEntry& table, const dialect::ModifyTtl& action);

}  // namespace lamella::adapter
