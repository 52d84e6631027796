# Every target sets up what it needs. `make help` lists them.
PYTHON ?= python3
VENV ?= .venv
JOBS ?= $(shell nproc)
STORES ?= disk s3

BUILD_PACKAGES := ccache clang-19 cmake g++ lld-19 ninja-build pkgconf python3-venv libbenchmark-dev \
  libcurl4-openssl-dev libgmock-dev libgtest-dev libhwy-dev liblz4-dev libprotozero-dev libpugixml-dev libroaring-dev \
  libssl-dev libxxhash-dev libzstd-dev nlohmann-json3-dev
LINT_PACKAGES := clang-format-19 clang-tidy-19
TEST_PACKAGES := chromium libclang-rt-19-dev

CPP_FILES = $(shell find src tests bench -name '*.cpp' -o -name '*.h')
CONFIGURE := cmake -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-19 \
  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
  -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld-19 -DCMAKE_MODULE_LINKER_FLAGS=-fuse-ld=lld-19
# The checkout's Python code in $(VENV). It finds the extension in build/release.
INSTALL := $(VENV)/bin/pip install --quiet --disable-pip-version-check --config-settings=wheel.cmake=false --editable
# The SQL tests that also run against the extension with sanitizers, where they take several times as long.
# No test that imports chdb can be among these: it loads its library in a way that ASan refuses.
SANITIZED_SQL_TESTS := $(patsubst %,tests/sql/%.py,test_histories test_differential writes/test_changes test_tables \
  definitions/test_zones definitions/test_stored_expressions writes/test_copies test_partial_reads test_grouping \
  test_runtime_filters)
# Python and DuckDB are built without sanitizers, so the runtime must be loaded before them, and the C++ library with it
# for exceptions to pass. Python never frees all its memory. MinIO's client imports PyCryptodome, whose way of loading
# libraries the runtime refuses.
SANITIZED = LAMELLA_BUILD=checked ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=1 \
  PYCRYPTODOME_DISABLE_DEEPBIND=1 LD_PRELOAD="$(foreach library,libclang_rt.asan-$(shell uname -m).so libstdc++.so,$(shell \
  clang++-19 -print-file-name=$(library)))"

# With these, every checkout shares one compiler cache, precompiled header included.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_mtime,include_file_ctime

.NOTPARALLEL:
.PHONY: help setup demo test test-engine test-sanitized test-sql test-sql-sanitized test-differential test-histories \
  test-tpch tsan test-kill test-arm64 fuzz lint tidy format bench bench-logs bench-shapes bench-lake bench-loading bench-costs \
  bench-feeding bench-engine wheel test-install portable clean extension \
  build-packages lint-packages test-packages

help:
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' Makefile | expand -t 20

setup: extension $(VENV)/.base ## install what is missing, and build
demo: setup ## build a table and run a few needle queries
	$(VENV)/bin/lamella demo

test: test-engine test-sanitized test-sql test-sql-sanitized tsan ## run all tests
# The extension with sanitizers is one long compilation, which would otherwise leave the other cores idle.
test: BUILT_BESIDE := lamella_extension
test-engine: build/release/build.ninja ## the engine's tests
	ninja -C build/release -j$(JOBS) engine_tests
	ctest --test-dir build/release -j$(JOBS) --output-on-failure --no-tests=error
test-sanitized: test-packages build/checked/build.ninja ## the engine's tests under ASan and UBSan
	ninja -C build/checked -j$(JOBS) engine_tests $(BUILT_BESIDE)
	ctest --test-dir build/checked -j$(JOBS) --output-on-failure --no-tests=error
test-sql: test-packages extension $(VENV)/.all $(VENV)/dbt/.installed ## the SQL and command-line tests; ARGS go to pytest
	LAMELLA_TEST_STORES="$(STORES)" $(VENV)/bin/pytest -n $(JOBS) --dist worksteal $(ARGS)
# A sanitizer's report ends the process, so pytest must not capture the file that it is written to.
test-sql-sanitized: test-packages build/checked/build.ninja $(VENV)/.all ## some SQL tests under ASan and UBSan
	ninja -C build/checked -j$(JOBS) lamella_extension
	$(SANITIZED) $(VENV)/bin/pytest -n $(JOBS) --dist worksteal --capture=sys $(or $(ARGS),$(SANITIZED_SQL_TESTS))
test-histories: extension $(VENV)/.all ## HISTORIES=100000 random histories of writes against a model
	PYTHONPATH=$(CURDIR):$(CURDIR)/tests/sql $(VENV)/bin/python -m histories --jobs $(JOBS) \
	  --histories $(or $(HISTORIES),100000) $(ARGS)
test-differential: extension $(VENV)/.all ## QUERIES=1000000 random queries against plain DuckDB
	cd tests/sql && $(abspath $(VENV))/bin/python -m differential --queries $(or $(QUERIES),1000000) $(ARGS)
test-tpch: extension $(VENV)/.all ## TPC-H at scale 1 against plain DuckDB
	LAMELLA_TPCH_SCALE=1 $(VENV)/bin/pytest tests/sql/test_real_data.py
tsan: test-packages build/tsan/build.ninja ## the tests of the layers with threads under ThreadSanitizer
	ninja -C build/tsan -j$(JOBS) threaded_tests
	TSAN_OPTIONS=die_after_fork=0 ctest --test-dir build/tsan -j$(JOBS) --output-on-failure --no-tests=error -L threaded
test-kill: build/release/build.ninja ## kill concurrent writers, ROUNDS=1000 times
	ninja -C build/release -j$(JOBS) table_test
	LAMELLA_KILL_ROUNDS=$(or $(ROUNDS),1000) build/release/table_test --gtest_filter='KillTest.*'
test-arm64: build-packages ## the engine's tests for arm64, under qemu
	@scripts/install-packages.sh qemu-user
	scripts/test-arm64.sh $(filter lib%,$(BUILD_PACKAGES))
# A fuzzer's corpus stays in build/fuzz, so each run goes on from the last.
fuzz: test-packages build/fuzz/build.ninja ## run each fuzzer of tests/fuzz for DURATION=600 seconds
	ninja -C build/fuzz -j$(JOBS) fuzzers
	set -e; for name in $(basename $(notdir $(wildcard tests/fuzz/*.cpp))); do \
	  mkdir -p build/fuzz/corpus/$$name; \
	  build/fuzz/$$name -max_total_time=$(or $(DURATION),600) -timeout=20 -artifact_prefix=build/fuzz/$$name- \
	    $$(test ! -f tests/fuzz/$$name.dict || echo -dict=tests/fuzz/$$name.dict) build/fuzz/corpus/$$name; \
	done

lint: lint-packages $(VENV)/.all ## clang-format, ruff, mypy and clang-tidy
	@clang-format-19 --dry-run --Werror $(CPP_FILES)
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/ruff check .
	$(VENV)/bin/mypy
	$(MAKE) --no-print-directory tidy
# A folder's unity file is named after it, with underscores for slashes.
tidy: lint-packages build/checked/build.ninja ## clang-tidy; ONLY='src/adapter tests/engine/index' picks layers
	@ninja -C build/checked --quiet build.ninja >/dev/null
	@set -o pipefail; run-clang-tidy-19 -p build/checked -j$(JOBS) -quiet $(subst /,.,$(ONLY:/=)) 2>&1 | \
	  sed -E '/warnings? generated|^$$/d; s/^(\[.*\]) .*clang-tidy.*\/(.*)$$/\1 \2/'
tidy: SHELL := bash
format: lint-packages $(VENV)/.all ## format all code
	@clang-format-19 -i $(CPP_FILES)
	$(VENV)/bin/ruff check --quiet --select I --fix .
	$(VENV)/bin/ruff format .

bench: extension $(VENV)/.all ## the needle workload beside the peers; ROWS=200000 is quick, ARGS=--help lists more
	$(VENV)/bin/python -m bench $(if $(ROWS),--rows $(ROWS)) $(ARGS)

bench-loading: extension $(VENV)/.all ## lamella load beside INSERT … FROM; ARGS='--megabytes 100' is quick
	$(VENV)/bin/python -m bench.loading $(ARGS)

bench-logs: extension $(VENV)/.all ## the logs workload beside the peers; ROWS=200000 is quick, ARGS=--help lists more
	$(VENV)/bin/python -m bench.logs $(if $(ROWS),--rows $(ROWS)) $(ARGS)

bench-shapes: extension $(VENV)/.all ## 62 more queries, also on real data, which npm fetches; ROWS and ARGS as above
	$(VENV)/bin/python -m bench.shapes $(if $(ROWS),--rows $(ROWS)) $(ARGS)

bench-lake: extension $(VENV)/.all ## the needle workload on Parquet files that stay in place; ROWS and ARGS as above
	$(VENV)/bin/python -m bench.lake $(if $(ROWS),--rows $(ROWS)) $(ARGS)

bench-feeding: extension $(VENV)/.all ## small inserts, and ten minutes of logs through the server; ARGS='--seconds 30' is quick
	$(VENV)/bin/python -m bench.feeding $(ARGS)

bench-costs: extension $(VENV)/.all ## small jobs in large databases, and the memory of large jobs; ARGS=--help lists more
	$(VENV)/bin/python -m bench.costs $(ARGS)

bench-engine: build/release/build.ninja ## the benchmarks of bench/engine; ONLY=pruning picks one
	set -e; for name in $(or $(ONLY),$(basename $(notdir $(wildcard bench/engine/*.cpp)))); do \
	  ninja -C build/release -j$(JOBS) $$name; build/release/$$name $(ARGS); \
	done

wheel: build-packages ## build a manylinux wheel, with its libraries, into dist/
	PYTHON=$(PYTHON) scripts/build-wheel.sh
test-install: $(VENV)/.base ## install the last commit from git and as a wheel, and run the demo outside the checkout
	PYTHON=$(PYTHON) scripts/test-install.sh
portable: build/release/build.ninja ## dist/lamella/lamella.duckdb_extension, for DuckDB's shell; it compiles DuckDB
	$(CONFIGURE) -S cmake/duckdb_static -B build/duckdb -DCMAKE_C_COMPILER=clang-19 -DCMAKE_BUILD_TYPE=Release
	ninja -C build/duckdb -j$(JOBS) duckdb_static
	ninja -C build/release -j$(JOBS) lamella_extension lamella_portable
	cmake --install build/release --component libraries --prefix dist
	cp build/release/portable/lamella.duckdb_extension dist/lamella/

clean: ## remove what was built
	rm -rf build dist

extension: build/release/build.ninja
	ninja -C build/release -j$(JOBS) lamella_extension

build/release/build.ninja: | build-packages
	$(CONFIGURE) -S . -B build/release -DLAMELLA_TESTS=ON -DCMAKE_BUILD_TYPE=Release
# Asserts and sanitizers. clang-tidy reads this build's commands.
build/checked/build.ninja: | build-packages
	$(CONFIGURE) -S . -B build/checked -DLAMELLA_TESTS=ON -DLAMELLA_SANITIZE=address,undefined
build/tsan/build.ninja: | build-packages
	$(CONFIGURE) -S . -B build/tsan -DLAMELLA_TESTS=ON -DLAMELLA_EXTENSION=OFF -DLAMELLA_SANITIZE=thread
build/fuzz/build.ninja: | build-packages
	$(CONFIGURE) -S . -B build/fuzz -DLAMELLA_EXTENSION=OFF -DLAMELLA_SANITIZE=address,undefined,fuzzer-no-link

$(VENV)/.base: pyproject.toml | build-packages
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	touch $@
$(VENV)/.all: $(VENV)/.base
	$(INSTALL) '.[bench,dev]'
	touch $@
# dbt needs older releases of packages that the other tools use too.
$(VENV)/dbt/.installed: $(VENV)/.base
	$(PYTHON) -m venv $(@D)
	$(subst $(VENV)/bin,$(@D)/bin,$(INSTALL)) '.[dbt]'
	touch $@

build-packages: ## install the system packages that a build needs
	@scripts/install-packages.sh $(BUILD_PACKAGES)
lint-packages:
	@scripts/install-packages.sh $(LINT_PACKAGES)
test-packages:
	@scripts/install-packages.sh $(TEST_PACKAGES)
