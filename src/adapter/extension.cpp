// The extension's entry point.
#include "adapter/catalog/catalog.h"
#include "adapter/cluster/cluster.h"
#include "adapter/copies/statements.h"
#include "adapter/functions/register.h"
#include "adapter/host.h"
#include "adapter/loading/functions.h"
#include "adapter/maintenance/commands.h"
#include "adapter/maintenance/explain.h"
#include "adapter/maintenance/inspection.h"
#include "adapter/maintenance/scan_reports.h"
#include "adapter/meaning/plan_meaning.h"
#include "adapter/memory.h"
#include "adapter/parser/hook.h"
#include "adapter/passes.h"
#include "adapter/remote/s3_files.h"
#include "adapter/remote/secrets.h"
#include "adapter/serving/functions.h"

extern "C" {

DUCKDB_CPP_EXTENSION_ENTRY(lamella, loader) {
  namespace adapter = lamella::adapter;
  loader.SetDescription("A table engine that reads only what a query needs");
  adapter::RegisterDialect(loader);
  adapter::RegisterDialectFunctions(loader);
  adapter::RegisterDeclaredMeaning(loader);
  adapter::RegisterCatalog(loader);
  adapter::RegisterCopyStatements(loader);
  adapter::RegisterPasses(loader);
  adapter::RegisterCommands(loader);
  adapter::RegisterExplain(loader);
  adapter::RegisterInspection(loader);
  adapter::RegisterScanReports(loader);
  adapter::RegisterValueFunctions(loader);
  adapter::RegisterLoadSupport(loader);
  adapter::RegisterOtlp(loader);
  adapter::RegisterConfinement(loader);
  adapter::RegisterMemory(loader);
  adapter::RegisterSecrets(loader);
  adapter::RegisterS3Files(loader);
  adapter::RegisterCluster(loader);
}
}
