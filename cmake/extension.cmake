# The thin extension: it links no DuckDB, and finds DuckDB's symbols in the process that loads it.
include(cmake/duckdb_source.cmake)
find_package(Python REQUIRED COMPONENTS Interpreter)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/adapter/*.cpp)
add_library(lamella_extension MODULE ${sources})
lamella_unity_by_folder(lamella_extension)

lamella_include_as(lamella_extension PRIVATE adapter src/adapter)
target_include_directories(lamella_extension SYSTEM PRIVATE ${DUCKDB_SOURCE}/src/include
                           ${DUCKDB_SOURCE}/third_party/fmt/include ${DUCKDB_SOURCE}/third_party/utf8proc/include
                           ${DUCKDB_SOURCE}/third_party/yyjson/include)
target_compile_definitions(lamella_extension PRIVATE DUCKDB_BUILD_LOADABLE_EXTENSION
                           LAMELLA_VERSION="${PROJECT_VERSION}")
find_package(nlohmann_json REQUIRED)
target_link_libraries(lamella_extension PRIVATE lamella_engine lamella_dialect lamella_otlp nlohmann_json::nlohmann_json)

if(LAMELLA_SANITIZE)
  # The adapter has no hot loop of its own, and instrumented DuckDB headers are slow to optimize.
  target_compile_options(lamella_extension PRIVATE -O0)
  # Those headers take most of the time of this build and of clang-tidy, so they are read once. A name that is private
  # to a file must therefore be unique in the whole adapter.
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP src_adapter)
else()
  target_precompile_headers(lamella_extension PRIVATE <adapter/host.h>)
endif()

if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  # Lets ccache reuse the precompiled header.
  target_compile_options(lamella_extension PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(platform linux_arm64)
else()
  set(platform linux_amd64)
endif()
function(lamella_make_loadable target)
  # An installed extension finds the less common of its libraries beside it.
  set_target_properties(${target} PROPERTIES OUTPUT_NAME lamella PREFIX "" SUFFIX .duckdb_extension
                                             INSTALL_RPATH "$ORIGIN/libs" BUILD_WITH_INSTALL_RPATH ON)
  add_custom_command(
    TARGET ${target} POST_BUILD
    COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/append_footer.py $<TARGET_FILE:${target}> ${platform}
            v${DUCKDB_VERSION} v${PROJECT_VERSION})
endfunction()
lamella_make_loadable(lamella_extension)

# For clients that do not export DuckDB's symbols: the same code, with the DuckDB of cmake/duckdb_static inside.
add_library(lamella_portable MODULE EXCLUDE_FROM_ALL $<TARGET_OBJECTS:lamella_extension>)
set_target_properties(lamella_portable PROPERTIES LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY portable)
target_link_libraries(lamella_portable PRIVATE lamella_engine lamella_dialect lamella_otlp nlohmann_json::nlohmann_json
                      ${PROJECT_SOURCE_DIR}/build/duckdb/duckdb/src/libduckdb_static.a)
target_link_options(lamella_portable PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:--strip-all)
lamella_make_loadable(lamella_portable)

install(TARGETS lamella_extension DESTINATION lamella COMPONENT extension)
# Not among pyproject.toml's packages, because an editable install would then hide the rest of dbt.
install(DIRECTORY python/dbt DESTINATION . COMPONENT extension PATTERN __pycache__ EXCLUDE)
foreach(library libhwy pugixml libxxhash libzstd liblz4 roaring)
  list(GET ${library}_LINK_LIBRARIES 0 link)
  file(REAL_PATH ${link} real)
  string(REGEX MATCH "[^/]*\\.so\\.[0-9]+" soname ${real})
  install(FILES ${real} DESTINATION lamella/libs RENAME ${soname} COMPONENT libraries)
endforeach()
