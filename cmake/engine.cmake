# The engine: one library a folder. Each may use only the folders before it.
set(LAMELLA_LAYERS base store column nested predicate encoding index part table plan scan log write upkeep)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
foreach(library libxxhash libhwy libzstd liblz4 libcurl libcrypto pugixml)
  pkg_check_modules(${library} REQUIRED IMPORTED_TARGET ${library})
endforeach()
# CRoaring has no pkg-config file in Debian 12.
find_library(roaring_LINK_LIBRARIES roaring REQUIRED)

set(base_libraries Threads::Threads PkgConfig::libxxhash)
set(store_libraries PkgConfig::libcurl PkgConfig::libcrypto PkgConfig::pugixml)
set(encoding_libraries PkgConfig::libhwy PkgConfig::libzstd PkgConfig::liblz4)
set(table_libraries ${roaring_LINK_LIBRARIES})

# Lets `target` include the files of `folder` as "name/…", through a directory that holds a link to that folder alone.
function(lamella_include_as target scope name folder)
  set(include_dir ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_dir})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${include_dir}/${name} SYMBOLIC)
  target_include_directories(${target} ${scope} ${include_dir})
endfunction()

set(previous "")
foreach(layer IN LISTS LAMELLA_LAYERS)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${layer}/*.cpp)
  add_library(lamella_${layer} STATIC ${sources})
  lamella_unity_by_folder(lamella_${layer})
  # src/ itself is on no include path, so including a later layer does not compile.
  lamella_include_as(lamella_${layer} PUBLIC ${layer} src/${layer})
  target_link_libraries(lamella_${layer} PUBLIC ${previous} ${${layer}_libraries})
  set(previous lamella_${layer})
endforeach()
add_library(lamella_engine ALIAS ${previous})

# Stores in memory and stores that fail, for tests, fuzzers and benchmarks.
add_library(lamella_test_support STATIC EXCLUDE_FROM_ALL tests/engine/support/faulty_store.cpp)
lamella_unity_by_folder(lamella_test_support)
target_include_directories(lamella_test_support PUBLIC tests/engine)
target_link_libraries(lamella_test_support PUBLIC lamella_store)

# The SQL dialect is text in and text out: it builds and tests without DuckDB.
file(GLOB sources CONFIGURE_DEPENDS src/dialect/*.cpp)
add_library(lamella_dialect STATIC ${sources})
lamella_unity_by_folder(lamella_dialect)
lamella_include_as(lamella_dialect PUBLIC dialect src/dialect)
target_link_libraries(lamella_dialect PUBLIC lamella_base)

# So does the decoder of OpenTelemetry's requests.
find_path(protozero_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS src/otlp/*.cpp)
add_library(lamella_otlp STATIC ${sources})
lamella_unity_by_folder(lamella_otlp)
lamella_include_as(lamella_otlp PUBLIC otlp src/otlp)
target_include_directories(lamella_otlp SYSTEM PRIVATE ${protozero_INCLUDE_DIR})
target_link_libraries(lamella_otlp PUBLIC lamella_nested PkgConfig::libcrypto)

if(LAMELLA_SANITIZE AND NOT LAMELLA_SANITIZE MATCHES fuzzer)
  # Optimizing these layers with sanitizers takes far longer than it saves the tests.
  foreach(layer store table plan scan log write upkeep dialect otlp)
    target_compile_options(lamella_${layer} PRIVATE -O0)
  endforeach()
endif()
