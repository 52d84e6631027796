// Lets a program that embeds DuckDB add Lamella without allowing unsigned extensions.
//
// The program hands lamella_describe_loader to duckdb_register_static_extension. Every database opened afterwards
// gains the one function lamella_load(), and is otherwise unchanged until that is called.
#include "adapter/host.h"

#include "duckdb/main/settings.hpp"
#include "duckdb_static_extension.h"
#include "store/s3/role.h"

extern "C" DUCKDB_CPP_EXTENSION_ENTRY(lamella, loader);

namespace lamella::adapter {
namespace {

int32_t DescribeEntry(duckdb_extension_descriptor& descriptor, const char* name, void (*entry)(ExtensionLoader&)) {
  descriptor.version = 1;
  descriptor.name = name;
  descriptor.api_version = DuckDB::LibraryVersion();
  descriptor.entry_cpp = reinterpret_cast<void (*)()>(entry);
  return 0;
}

duckdb::unique_ptr<FunctionData> BindLoad(ClientContext&, TableFunctionBindInput&, duckdb::vector<LogicalType>& types,
                                          duckdb::vector<Identifier>& names) {
  types.emplace_back(LogicalType::BOOLEAN);
  names.emplace_back("Success");
  return make_uniq<TableFunctionData>();
}

void RunLoad(ClientContext& context, TableFunctionInput&, DataChunk&) {
  if (!Settings::Get<EnableExternalAccessSetting>(*context.db)) {
    throw PermissionException("Lamella cannot be loaded while enable_external_access is off");
  }
  DuckDB(*context.db).LoadStaticExtension([](duckdb_extension_descriptor* descriptor) {
    return DescribeEntry(*descriptor, "lamella", lamella_duckdb_cpp_init);
  });
}

}  // namespace

/// See `SetDefaultCredentialCommand`. It is no setting, because SQL must not choose a program to run.
extern "C" DUCKDB_EXTENSION_API void lamella_set_credential_command(const char* command) {
  SetDefaultCredentialCommand(command);
}

extern "C" DUCKDB_EXTENSION_API int32_t lamella_describe_loader(duckdb_extension_descriptor* descriptor) {
  return DescribeEntry(*descriptor, "lamella_loader", [](ExtensionLoader& loader) {
    loader.RegisterFunction(TableFunction("lamella_load", {}, RunLoad, BindLoad));
  });
}

}  // namespace lamella::adapter
