# Sets DUCKDB_SOURCE to the pinned release's source tree, which it downloads once into the user's cache.
set(DUCKDB_VERSION 2.0.1)
set(duckdb_sha256 5b3f493140e35b75298ee0fc606d98e3065e8601e64fe81b09326de7a6fd68e0)

if(NOT "$ENV{XDG_CACHE_HOME}" STREQUAL "")
  set(cache $ENV{XDG_CACHE_HOME}/lamella-build)
else()
  set(cache $ENV{HOME}/.cache/lamella-build)
endif()
set(DUCKDB_SOURCE ${cache}/duckdb-${DUCKDB_VERSION}/external/duckdb)

file(MAKE_DIRECTORY ${cache})
file(LOCK ${cache} DIRECTORY GUARD FILE)
if(NOT EXISTS ${DUCKDB_SOURCE})
  find_package(Python REQUIRED COMPONENTS Interpreter)
  message(STATUS "Downloading the source of DuckDB ${DUCKDB_VERSION}")
  set(download ${cache}/download)
  file(REMOVE_RECURSE ${download})
  file(WRITE ${download}/requirements.txt "duckdb==${DUCKDB_VERSION} --hash=sha256:${duckdb_sha256}\n")
  # An environment of its own, because an isolated `pip install` hides pip from the interpreter that it builds with.
  set(plain_python ${CMAKE_COMMAND} -E env --unset=PYTHONPATH)
  execute_process(COMMAND ${plain_python} ${Python_EXECUTABLE} -m venv ${download}/venv COMMAND_ERROR_IS_FATAL ANY)
  execute_process(
    COMMAND ${plain_python} ${download}/venv/bin/pip download --quiet --no-deps --no-binary duckdb
            --dest ${download} --requirement ${download}/requirements.txt
    COMMAND_ERROR_IS_FATAL ANY)
  file(ARCHIVE_EXTRACT INPUT ${download}/duckdb-${DUCKDB_VERSION}.tar.gz DESTINATION ${download})
  file(RENAME ${download}/duckdb-${DUCKDB_VERSION} ${cache}/duckdb-${DUCKDB_VERSION})
  file(REMOVE_RECURSE ${download})
endif()
