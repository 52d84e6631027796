// The extension's entry point.
#include "adapter/functions/register.h"
#include "adapter/host.h"
#include "adapter/parser/hook.h"

extern "C" {

DUCKDB_CPP_EXTENSION_ENTRY(lamella, loader) {
  loader.SetDescription("A table engine that reads only what a query needs");
  lamella::adapter::RegisterDialect(loader);
  lamella::adapter::RegisterDialectFunctions(loader);
}
}
