#!/usr/bin/env bash
# Builds and runs the product outside the checkout, as a user gets it. `./dev installs` calls this.
# usage: installs.sh CHECKOUT ARCHIVES OLDEST_RUST
set -euo pipefail
checkout=$1 archives=$2 oldest_rust=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CARGO_TARGET_DIR=$work/target CUDA_LIBRARY_PATH=$checkout/.cargo/cuda

fail() { echo "$*" >&2 && exit 1; }

# at_most MEGABYTES BYTES WHAT
at_most() {
    echo "$3 has $2 bytes"
    (($2 <= $1 * 1000000)) || fail "that is more than $1 MB"
}

stripped_bytes() { strip -o "$work/stripped" "$1" && wc -c <"$work/stripped"; }

# assert_finds_the_driver_at_run_time FILE
assert_finds_the_driver_at_run_time() {
    [[ $(readelf --dynamic "$1") != *libcuda* ]] || fail "$1 is linked against libcuda"
    [[ ! $(nm --dynamic "$1") =~ \ cu[A-Z] ]] || fail "$1 imports or exports a function of the driver"
}

for features in "" cuda; do
    echo "== cargo install from git, with features: ${features:-none}"
    cargo install --locked --git "file://$checkout" --root "$work" --features "$features" tensorkem-cli
    flags=(--scheme ml-kem-768 --format pem --force)
    bin/tensorkem keygen "${flags[@]}" --count 100 --public-keys pk --secret-keys sk
    bin/tensorkem encaps "${flags[@]}" --public-keys pk --ciphertexts ct --shared-secrets sent
    bin/tensorkem decaps "${flags[@]}" --secret-keys sk --ciphertexts ct --shared-secrets received
    cmp sent received
done
at_most 20 "$(stripped_bytes bin/tensorkem)" "the command line"
assert_finds_the_driver_at_run_time bin/tensorkem

echo "== a program and a shared library on a vendored copy, with features: cuda, ml-kem"
cargo new --quiet --vcs none vendored
(
    cd vendored
    cargo build --quiet --release
    empty=$(stripped_bytes "$CARGO_TARGET_DIR/release/vendored")
    sed s/Saber/MlKem768/g "$checkout/examples/million.rs" >src/main.rs
    echo '#[unsafe(no_mangle)] extern "C" fn opens() -> bool { tensorkem::Engine::new(Default::default()).is_ok() }' >src/lib.rs
    cargo add --quiet --git "file://$checkout" --no-default-features --features cuda,ml-kem tensorkem
    printf '\n[lib]\ncrate-type = ["cdylib"]\n' >>Cargo.toml
    mkdir .cargo
    sources=$(cargo vendor --respect-source-config 2>/dev/null)
    echo "$sources" >.cargo/config.toml
    cargo build --release --frozen
    cargo run --release --frozen
    at_most 3 $(($(stripped_bytes "$CARGO_TARGET_DIR/release/vendored") - empty)) "what ML-KEM adds to a program"
    assert_finds_the_driver_at_run_time "$CARGO_TARGET_DIR/release/libvendored.so"
)

echo "== a C program on the C archive, through pkg-config"
tar --extract --file "$archives"/tensorkem-c-*.tar.xz
read -ra flags < <(pkg-config --cflags --libs tensorkem-c/lib/pkgconfig/tensorkem.pc)
cc "$checkout/capi/examples/round_trip.c" "${flags[@]}" -Wl,-rpath,"$work/tensorkem-c/lib" -o round_trip
env --ignore-environment ./round_trip
assert_finds_the_driver_at_run_time tensorkem-c/lib/libtensorkem.so

# pip_install NAME SOURCE [VARIABLE=VALUE...]: into a new environment, with none of this script's variables.
pip_install() {
    python3 -m venv "$1"
    env --unset={CARGO_TARGET_DIR,CUDA_LIBRARY_PATH,RUST_SRC_PATH} "${@:3}" "$1/bin/pip" install --quiet "$2"
    env --ignore-environment "$1/bin/python" "$checkout/python/examples/round_trip.py" 2>warnings
}

wheel=$(echo "$archives"/tensorkem-*-abi3-*.whl) source="git+file://$checkout#subdirectory=python"
at_most 15 "$(wc -c <"$wheel")" "the wheel"
for package in "$wheel" "$source"; do
    echo "== pip install $package"
    pip_install with-kernels "$package"
    with-kernels/bin/python -c 'import tensorkem; assert tensorkem.HAS_GPU_KERNELS'
    [[ ! -s warnings ]] || fail "$(cat warnings)"
    assert_finds_the_driver_at_run_time with-kernels/lib/*/site-packages/tensorkem/_native.abi3.so
    rm -r with-kernels
done

echo "== pip install from git, where the kernels cannot be built"
mkdir other-system
printf '#!/bin/sh\necho Plan9\n' >other-system/uname && chmod +x other-system/uname
pip_install without-kernels "$source" "PATH=$work/other-system:$PATH"
grep "built without its GPU kernels" warnings || fail "it passes for a GPU build"

# This toolchain has no rust-src.
export PATH=$oldest_rust/bin:$PATH
unset RUST_SRC_PATH

cargo new --quiet --vcs none consumer
cd consumer
for archive in "$archives"/*.crate; do tar --extract --file "$archive"; done
library=$(echo tensorkem-[0-9]*)
cp "$library/examples/million.rs" src/main.rs
cat >>Cargo.toml <<TOML
tensorkem = "${library#tensorkem-}"

[patch.crates-io]
tensorkem.path = "$library"
tensorkem-device.path = "$(echo tensorkem-device-*)"
TOML
for features in "" "$(echo tensorkem/{cuda,emulator,hpke,kem,pkcs8,tokio})"; do
    echo "== a new crate on the archives, by $(rustc --version), with features: ${features:-none}"
    cargo run --release --features "$features"
done
# Each module is a Zstandard frame, which starts with these bytes.
frames=$(LC_ALL=C grep --text --only-matching $'\x28\xb5\x2f\xfd' "$CARGO_TARGET_DIR/release/consumer" | wc -l)
((frames > 30)) || fail "it has no kernels"
echo "== every install works"
