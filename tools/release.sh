# Sourced by the scripts that make what a team publishes. Sets `scratch` to a folder that lasts until the script ends.
# shellcheck shell=bash disable=SC2034

# shellcheck source=tools/cache.sh
. "$(dirname "${BASH_SOURCE[0]}")/cache.sh"

version=$(sed -n 's/^version = "\(.*\)".*/\1/p' "$tools/../Cargo.toml")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Fills a new folder with what Pulumi's plugin cache is to hold.
stage_plugin() { # EXECUTABLE FOLDER
  local url=${PLUGIN_DOWNLOAD_URL:-}
  [[ -z $url || $url =~ ^(https?|github|gitlab)://[^[:space:]]+$ ]] ||
    fail "PLUGIN_DOWNLOAD_URL must start with https://, http://, github:// or gitlab://, and hold no space."
  mkdir "$2"
  cp "$1" "$2"
  [ -z "$url" ] || echo "$url" >"$2/plugin-download-url"
}
