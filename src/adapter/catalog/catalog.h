#pragma once

#include "adapter/host.h"
#include "base/mutex.h"
#include "upkeep/tended_database.h"
#include "write/counters.h"

namespace lamella::adapter {

class LamellaSchemaEntry;
class SecretSource;
struct LakeView;

/// Registers `ATTACH … (TYPE lamella)`.
void RegisterCatalog(ExtensionLoader& loader);

/// An attached database.
class LamellaCatalog : public Catalog {
 public:
  static constexpr const char* kType = "lamella";

  LamellaCatalog(AttachedDatabase& attached, std::string location, std::unique_ptr<TendedDatabase> database);
  LamellaCatalog(const LamellaCatalog&) = delete;
  LamellaCatalog& operator=(const LamellaCatalog&) = delete;
  ~LamellaCatalog() override;

  static bool Is(Catalog& catalog) { return catalog.GetCatalogType() == kType; }

  TendedDatabase& database() { return *database_; }
  /// Set if workers scan the tables; see cluster/link.h.
  std::optional<int64_t> cluster() const { return cluster_; }
  void set_cluster(std::optional<int64_t> link) { cluster_ = link; }
  Counters& counters() { return counters_; }

  struct Slot {
    const SchemaCatalogEntry* schema;
    CatalogType type;
    std::string name;

    auto operator<=>(const Slot&) const = default;
  };
  /// Makes a catalog entry from the engine's immutable `source` only if `slot` does not hold one made from it.
  std::shared_ptr<CatalogEntry> CachedEntry(const Slot& slot, const std::shared_ptr<const void>& source,
                                            const std::function<unique_ptr<CatalogEntry>()>& make);
  void ForgetEntry(const Slot& slot);
  /// Null if no connection has looked at that lake.
  std::shared_ptr<const LakeView> LastViewOf(TableId table);
  void SetLastView(TableId table, std::shared_ptr<const LakeView> view);

  void Initialize(bool /*load_builtin*/) override {}
  void OnDetach(ClientContext& context) override;
  string GetCatalogType() override { return kType; }
  bool InMemory() override { return false; }
  string GetDBPath() override { return location_; }
  bool SupportsTimeTravel() const override { return true; }
  /// It holds none. But otherwise DuckDB fails on `t.c.lower()`, where it first looks for a schema `c` within `t`.
  bool SupportsNestedSchemas() const override { return true; }
  ErrorData SupportsCreateTable(BoundCreateTableInfo& /*info*/) override { return {}; }
  /// Lets DuckDB reuse the plan of a prepared INSERT, as in `executemany`, while one transaction's view stays the same.
  optional_idx GetCatalogVersion(ClientContext& context) override;
  DatabaseSize GetDatabaseSize(ClientContext& context) override;

  optional_ptr<CatalogEntry> CreateSchema(CatalogTransaction transaction, CreateSchemaInfo& info) override;
  optional_ptr<SchemaCatalogEntry> LookupSchema(CatalogTransaction transaction, const EntryLookupInfo& lookup,
                                                OnEntryNotFound if_not_found) override;
  void ScanSchemas(ClientContext& context, std::function<void(SchemaCatalogEntry&)> callback) override;
  void DropSchema(ClientContext& context, DropInfo& info) override;

  unique_ptr<LogicalOperator> BindCreateIndex(Binder& binder, CreateStatement& statement, TableCatalogEntry& table,
                                              unique_ptr<LogicalOperator> plan) override;
  unique_ptr<LogicalOperator> BindAlterAddIndex(Binder& binder, TableCatalogEntry& table,
                                                unique_ptr<LogicalOperator> plan, unique_ptr<CreateIndexInfo> index,
                                                unique_ptr<AlterTableInfo> alter) override;

  // In write/plan_write.cpp.
  PhysicalOperator& PlanCreateTableAs(ClientContext& context, PhysicalPlanGenerator& planner, LogicalCreateTable& op,
                                      PhysicalOperator& plan) override;
  PhysicalOperator& PlanInsert(ClientContext& context, PhysicalPlanGenerator& planner, LogicalInsert& op,
                               optional_ptr<PhysicalOperator> plan) override;
  PhysicalOperator& PlanDelete(ClientContext& context, PhysicalPlanGenerator& planner, LogicalDelete& op) override;
  PhysicalOperator& PlanDelete(ClientContext& context, PhysicalPlanGenerator& planner, LogicalDelete& op,
                               PhysicalOperator& plan) override;
  PhysicalOperator& PlanMergeInto(ClientContext& context, PhysicalPlanGenerator& planner, LogicalMergeInto& op,
                                  PhysicalOperator& plan) override;
  using Catalog::PlanUpdate;
  PhysicalOperator& PlanUpdate(ClientContext& context, PhysicalPlanGenerator& planner, LogicalUpdate& op,
                               PhysicalOperator& plan) override;

  /// Null unless the database is on S3.
  const std::shared_ptr<SecretSource>& secrets() const { return secrets_; }
  void set_secrets(std::shared_ptr<SecretSource> secrets) { secrets_ = std::move(secrets); }

 private:
  struct Cached {
    std::shared_ptr<const void> source;
    std::shared_ptr<CatalogEntry> entry;
  };

  LamellaSchemaEntry& SchemaNamed(const std::string& name);

  std::string location_;
  std::shared_ptr<SecretSource> secrets_;
  std::optional<int64_t> cluster_;
  std::unique_ptr<TendedDatabase> database_;
  Counters counters_;

  Mutex mutex_;
  /// Entries refer to their schema's, so these stay until the database is detached.
  std::map<std::string, unique_ptr<LamellaSchemaEntry>> schemas_;
  std::map<Slot, Cached> entries_;
  std::map<TableId, std::shared_ptr<const LakeView>> lakes_;
};

}  // namespace lamella::adapter
