#!/usr/bin/env bash
# Builds and runs the product outside the checkout, as a user gets it. `./dev installs` calls this.
# usage: installs.sh CHECKOUT ARCHIVES OLDEST_RUST
set -euo pipefail
checkout=$1 archives=$2 oldest_rust=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CARGO_TARGET_DIR=$work/target

for features in "" cuda; do
    echo "== cargo install from git, with features: ${features:-none}"
    cargo install --locked --git "file://$checkout" --root "$work" --features "$features" tensorkem-cli
    flags=(--scheme ml-kem-768 --format pem --force)
    bin/tensorkem keygen "${flags[@]}" --count 100 --public-keys pk --secret-keys sk
    bin/tensorkem encaps "${flags[@]}" --public-keys pk --ciphertexts ct --shared-secrets sent
    bin/tensorkem decaps "${flags[@]}" --secret-keys sk --ciphertexts ct --shared-secrets received
    cmp sent received
done

echo "== a new crate on a vendored copy, with features: cuda"
cargo new --quiet --vcs none vendored
cp "$checkout/examples/million.rs" vendored/src/main.rs
(
    cd vendored
    cargo add --quiet --git "file://$checkout" --features cuda tensorkem
    mkdir .cargo
    sources=$(cargo vendor --respect-source-config 2>/dev/null)
    echo "$sources" >.cargo/config.toml
    cargo run --release --frozen
)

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
for features in "" "$(echo tensorkem/{cuda,emulator,kem,pkcs8,rustls})"; do
    echo "== a new crate on the archives, by $(rustc --version), with features: ${features:-none}"
    cargo run --release --features "$features"
done
# Each module is a Zstandard frame, which starts with these bytes.
frames=$(LC_ALL=C grep --text --only-matching $'\x28\xb5\x2f\xfd' "$CARGO_TARGET_DIR/release/consumer" | wc -l)
((frames > 30)) || { echo "it has no kernels" >&2 && exit 1; }
echo "== every install works"
