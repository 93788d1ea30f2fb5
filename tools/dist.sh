#!/usr/bin/env bash
# Packs the plugin and the simulator for this machine's platform, each with a checksum.
# Usage: [PLUGIN_DOWNLOAD_URL=URL] dist.sh FOLDER_WITH_THE_BUILT_PROGRAMS OUTPUT_FOLDER
set -euo pipefail
# shellcheck source=tools/release.sh
. "$(dirname "$0")/release.sh"

built=$1
mkdir -p "$2"
output=$(cd "$2" && pwd)

host=$(rustc --print host-tuple)
case $host in
  *-linux-*) os=linux suffix= ;;
  *-apple-darwin) os=darwin suffix= ;;
  *-windows-*) os=windows suffix=.exe ;;
  *) fail "Pulumi has no plugins for the system of $host." ;;
esac
case $host in
  x86_64-*) arch=amd64 ;;
  aarch64-*) arch=arm64 ;;
  *) fail "Pulumi has no plugins for the processor of $host." ;;
esac

checksum() {
  if command -v sha256sum >/dev/null; then sha256sum "$1"; else shasum -a 256 "$1"; fi
}

pack() { # PROGRAM
  local archive=$1-v$version-$os-$arch.tar.gz
  cp "$tools/../LICENSE" "$scratch/$1"
  # The variable keeps macOS from adding a file of attributes for each member.
  (cd "$scratch/$1" && COPYFILE_DISABLE=1 tar -czf - -- *) >"$output/$archive"
  (cd "$output" && checksum "$archive" >"$archive.sha256")
  echo "$output/$archive"
}

stage_plugin "$built/pulumi-resource-mig$suffix" "$scratch/pulumi-resource-mig"
pack pulumi-resource-mig

mkdir "$scratch/mig-sim"
cp "$built/mig-sim$suffix" "$scratch/mig-sim"
pack mig-sim
