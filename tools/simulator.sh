# Sourced by scripts that need a simulator of their own.
# shellcheck shell=bash disable=SC2034

# Sets `url`, and `scratch` to a temporary folder. Both last until the script ends.
start_simulator() { # PROGRAM [ARGUMENT...]
  scratch=$(mktemp -d)
  "$@" >"$scratch/address" &
  simulator=$!
  trap 'kill "$simulator"; wait "$simulator" || true; rm -rf "$scratch"' EXIT
  until [ -s "$scratch/address" ]; do
    kill -0 "$simulator"
    sleep 0.05
  done
  url=$(head -n 1 "$scratch/address")
}
