# The thin extension: it links no DuckDB, and finds DuckDB's symbols in the process that loads it.
include(cmake/duckdb_source.cmake)
find_package(Python REQUIRED COMPONENTS Interpreter)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/duckdb/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/duckdb/dialect/")
add_library(lamella_extension MODULE ${sources})
lamella_unity_by_folder(lamella_extension)
set_target_properties(lamella_extension PROPERTIES OUTPUT_NAME lamella PREFIX "" SUFFIX .duckdb_extension)

# The adapter's headers are included as "adapter/…", because "duckdb/…" names DuckDB's own.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/adapter)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/duckdb ${PROJECT_BINARY_DIR}/include/adapter/adapter SYMBOLIC)
target_include_directories(lamella_extension PRIVATE ${PROJECT_BINARY_DIR}/include/adapter)
target_include_directories(lamella_extension SYSTEM PRIVATE ${DUCKDB_SOURCE}/src/include
                           ${DUCKDB_SOURCE}/third_party/fmt/include ${DUCKDB_SOURCE}/third_party/utf8proc/include
                           ${DUCKDB_SOURCE}/third_party/yyjson/include)
target_compile_definitions(lamella_extension PRIVATE DUCKDB_BUILD_LOADABLE_EXTENSION
                           LAMELLA_VERSION="${PROJECT_VERSION}")
target_link_libraries(lamella_extension PRIVATE lamella_engine lamella_dialect)

target_precompile_headers(lamella_extension PRIVATE <adapter/host.h>)
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  # Lets ccache reuse the precompiled header.
  target_compile_options(lamella_extension PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(platform linux_arm64)
else()
  set(platform linux_amd64)
endif()
add_custom_command(
  TARGET lamella_extension POST_BUILD
  COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/append_footer.py $<TARGET_FILE:lamella_extension>
          ${platform} v${DUCKDB_VERSION} v${PROJECT_VERSION})
install(TARGETS lamella_extension DESTINATION lamella)
