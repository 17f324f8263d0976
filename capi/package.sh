#!/usr/bin/env bash
# Lays out the C library for Linux as it is installed: include/, lib/ and lib/pkgconfig/. The folder can be moved.
# usage: package.sh FOLDER_WITH_THE_BUILT_LIBRARIES PREFIX
set -euo pipefail
built=$1 prefix=$2 source=$(dirname "${BASH_SOURCE[0]}")
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$source/../Cargo.toml")
mkdir -p "$prefix/include" "$prefix/lib/pkgconfig" "$prefix/share/doc/tensorkem"
cp "$source/include/tensorkem.h" "$prefix/include"
cp "$source"/../LICENSE-* "$prefix/share/doc/tensorkem"
strip --strip-unneeded -o "$prefix/lib/libtensorkem.so.0" "$built/libtensorkem_c.so"
ln -sf libtensorkem.so.0 "$prefix/lib/libtensorkem.so"

# A Rust archive exports the standard library and every dependency. Linking it into one object lets all but our own
# functions become local, so that it clashes with no other Rust library, Zstandard or CUDA driver in a program.
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
mapfile -t roots < <(nm --dynamic --defined-only --format=just-symbols "$built/libtensorkem_c.so" | sed 's/^/--undefined=/')
ld --relocatable --gc-sections --force-group-allocation --strip-debug "${roots[@]}" -o "$work/tensorkem.o" "$built/libtensorkem_c.a"
objcopy --wildcard --keep-global-symbol='tensorkem_*' --remove-section='.llvm*' "$work/tensorkem.o"
rm -f "$prefix/lib/libtensorkem.a"
ar rcs "$prefix/lib/libtensorkem.a" "$work/tensorkem.o"

cat >"$prefix/lib/pkgconfig/tensorkem.pc" <<PC
prefix=\${pcfiledir}/../..

Name: tensorkem
Description: Post-quantum key encapsulation in batches on NVIDIA GPUs
Version: $version
Cflags: -I\${prefix}/include
Libs: -L\${prefix}/lib -ltensorkem
Libs.private: -ldl -lm -lpthread
PC
