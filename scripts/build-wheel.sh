#!/usr/bin/env bash
# Builds a wheel into dist/. auditwheel puts the libraries in, and gives it the oldest manylinux tag that is true.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"${PYTHON:-python3}" -m venv "$scratch/tools"
PATH=$scratch/tools/bin:$PATH
pip install --quiet --disable-pip-version-check auditwheel patchelf wheel

pip wheel --no-deps --wheel-dir "$scratch/plain" --config-settings=install.components=extension \
  --config-settings=build-dir=build/wheel .
auditwheel repair --wheel-dir "$scratch/repaired" "$scratch"/plain/*.whl

# DuckDB reads the last 512 bytes of an extension, and patchelf has added to its end.
wheel unpack --dest "$scratch/unpacked" "$scratch"/repaired/*.whl
extension=$(echo "$scratch"/unpacked/*/lamella/lamella.duckdb_extension)
tail -c 512 build/wheel/lamella.duckdb_extension >>"$extension"
mkdir -p dist
wheel pack --dest-dir dist "$scratch"/unpacked/*
