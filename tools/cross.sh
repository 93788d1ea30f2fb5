#!/usr/bin/env bash
# Compiles both programs on Linux for the other targets of the release workflow.
# Usage: cross.sh TARGET_FOLDER [TARGET...]
set -euo pipefail
# shellcheck source=tools/cache.sh
. "$(dirname "$0")/cache.sh"

provide cross "$tools/cross-packages.txt" install_from_conda_forge
provide zig "$tools/zig-packages.txt" install_from_pypi
export PATH="$links/zig/bin:$links/cross/bin:$PATH" CARGO_TARGET_DIR=$1 CARGO_PROFILE_DEV_OPT_LEVEL=0
shift
[ $# -gt 0 ] || set -- aarch64-apple-darwin x86_64-apple-darwin aarch64-unknown-linux-gnu x86_64-pc-windows-msvc

no_linker="-C linker=true"
for target in "$@"; do
  # conda-forge has all of these targets only for a Rust that is older than ours.
  options=(--locked --ignore-rust-version --target "$target")
  case $target in
    *-linux-*)
      cargo zigbuild "${options[@]}"
      echo "$target: compiled and linked"
      ;;
    *-apple-*)
      # Linking needs Apple's SDK, which may be used only on a Mac.
      RUSTFLAGS=$no_linker cargo zigbuild "${options[@]}"
      echo "$target: compiled, not linked"
      ;;
    *)
      # The C of aws-lc needs Microsoft's headers, so its build script is replaced by nothing.
      library=$(cargo metadata --locked --format-version 1 | jq -r '.packages[] | select(.name == "aws-lc-sys") | .links')
      RUSTFLAGS=$no_linker cargo build "${options[@]}" \
        --config "target.$target.$library.rustc-cfg=['universal', 'aws_lc_has_native_private_seed']" \
        --config "target.$target.$library.include='.'"
      echo "$target: compiled without its C, not linked"
      ;;
  esac
done
