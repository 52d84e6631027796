#!/usr/bin/env bash
# Installs the last commit from git into an empty environment, and the wheel that this built into another.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH

# pip keeps the wheel that it builds from a commit, which saves compiling twice.
source="git+file://$checkout@$(git -C "$checkout" rev-parse HEAD)"
for environment in from-git from-wheel; do
  "${PYTHON:-python3}" -m venv "$environment"
  env -u PIP_NO_CACHE_DIR "$environment/bin/pip" install --quiet --cache-dir cache "$source"
  "$environment/bin/lamella" demo --rows 200000 | tail -n 1
  source=$(find cache -name 'lamella-*.whl')
done
echo "Both ran the demo; the wheel was $(basename "$source")."
