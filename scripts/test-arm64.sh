#!/usr/bin/env bash
# Cross-compiles the engine's tests for arm64, and runs them under qemu. Debian's arm64 packages are only unpacked, into
# build/arm64, so the system's own stay as they are.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/arm64
root=$work/root
if [[ ! -e $root/.complete ]]; then
  mkdir -p "$work"/apt/{lists,archives}/partial "$root"
  touch "$work/apt/status"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
    -o "Dir::State=$work/apt" -o "Dir::State::status=$work/apt/status" -o "Dir::Cache=$work/apt")
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends libstdc++-12-dev "$@"
  for package in "$work"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
  find "$root" -lname '/*' -exec bash -c 'for link; do ln -sfn "$0$(readlink "$link")" "$link"; done' "$root" {} +
  touch "$root/.complete"
fi

export PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$root/usr/lib/aarch64-linux-gnu/pkgconfig
cmake -G Ninja -S . -B "$work" -DCMAKE_BUILD_TYPE=Release -DLAMELLA_TESTS=ON -DLAMELLA_EXTENSION=OFF \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_SYSROOT="$root" \
  -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_COMPILER_TARGET=aarch64-linux-gnu \
  -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld-19 -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-L;$root"
ninja -C "$work" engine_tests
# qemu itself crashes when a forked child starts a thread.
export GTEST_FILTER='-Fork.AChildFindsLocksFree*:KillTest.*:ExitTest.AProcessCanExit*'
ctest --test-dir "$work" -j"$(nproc)" --output-on-failure --no-tests=error
