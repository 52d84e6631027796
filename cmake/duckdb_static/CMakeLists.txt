# DuckDB as a static library, for the portable extension alone.
#
# The host's own DuckDB still plans and runs each query. Of this copy, only the code that handles vectors is hot, so
# the rest is compiled without optimisation, which takes a fraction of the time.
cmake_minimum_required(VERSION 3.25)
project(duckdb_for_lamella LANGUAGES C CXX)
include(../duckdb_source.cmake)

set(hot_targets duckdb_common_vector_types duckdb_common_types duckdb_expression_executor)

set(DUCKDB_EXPLICIT_VERSION v${DUCKDB_VERSION})
set(GIT_COMMIT_HASH 0000000000)
foreach(option BUILD_SHELL BUILD_UNITTESTS ENABLE_JEMALLOC ENABLE_SANITIZER ENABLE_UBSAN)
  set(${option} OFF CACHE BOOL "")
endforeach()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-O0 -w)
add_subdirectory(${DUCKDB_SOURCE} duckdb EXCLUDE_FROM_ALL)

# Most of the time would go into parsing the same headers for each folder.
set(precompiler duckdb_catalog)
target_precompile_headers(${precompiler} PRIVATE <duckdb.hpp> <duckdb/main/client_context.hpp>
                          <duckdb/main/database.hpp> <duckdb/planner/binder.hpp>
                          <duckdb/execution/physical_operator.hpp>)
get_target_property(objects duckdb_static SOURCES)
list(FILTER objects INCLUDE REGEX "TARGET_OBJECTS")
list(TRANSFORM objects REPLACE "^.*:(.*)>$" "\\1")
foreach(target IN LISTS objects)
  get_target_property(folder ${target} SOURCE_DIR)
  if(target IN_LIST hot_targets)
    target_compile_options(${target} PRIVATE -O1)
  elseif(NOT target STREQUAL precompiler AND NOT folder MATCHES "third_party|adbc|/version$")
    target_precompile_headers(${target} REUSE_FROM ${precompiler})
  endif()
endforeach()
