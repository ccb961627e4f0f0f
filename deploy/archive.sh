#!/usr/bin/env bash
# Builds a release archive for Linux in FOLDER, and prints its path: deploy/archive.sh FOLDER
# The name states the oldest glibc that the binary runs on, as read from the binary.
set -euo pipefail

mkdir -p "${1:?usage: archive.sh FOLDER}"
out=$(realpath "$1")
cd "$(dirname "$0")/.."
cargo build --release --locked --package archipel --bin archipel
binary=${CARGO_TARGET_DIR:-target}/release/archipel

version=$("$binary" --version | cut -d ' ' -f 2)
glibc=$(readelf --version-info "$binary" | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)
name=archipel-$version-$(uname -m)-linux-glibc${glibc#GLIBC_}

staging=$(mktemp -d)
trap 'rm -r "$staging"' EXIT
mkdir "$staging/$name"
strip -o "$staging/$name/archipel" "$binary"
git archive HEAD README.md 'LICENSE-*' docs examples proto/archipel | tar -C "$staging/$name" -x
tar -C "$staging" --owner 0 --group 0 --sort name -czf "$out/$name.tar.gz" "$name"
cd "$out"
sha256sum "$name.tar.gz" >"$name.tar.gz.sha256"
echo "$out/$name.tar.gz"
