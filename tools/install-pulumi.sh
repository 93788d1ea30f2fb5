#!/usr/bin/env bash
# Links a Pulumi CLI and its YAML host into .tools/bin: those on PATH, or else
# the versions pinned beside this script, built once into a per-user cache.
set -euo pipefail
# shellcheck source=tools/cache.sh
. "$(dirname "$0")/cache.sh"

pinned_version() { # MODULE_FOLDER MODULE_PATH
  awk -v module="$2" '{ sub(/^require /, "") } $1 == module { print $2 }' "$tools/$1/go.mod"
}

build() { # MODULE_FOLDER PACKAGE OUTPUT [LDFLAGS]
  [ -x "$3" ] && return
  command -v go >/dev/null ||
    fail "Install the Pulumi CLI (https://www.pulumi.com/docs/install/), or Go 1.26.6 or later to build it."
  echo "Building $(basename "$3") once, into $(dirname "$3"). This takes several minutes." >&2
  (cd "$tools/$1" && CGO_ENABLED=0 go build -ldflags "-s -w ${4:-}" -o "$3.partial" "$2")
  mv "$3.partial" "$3"
}

if installed=$(command -v pulumi) && [ -x "$(dirname "$(realpath "$installed")")/pulumi-language-yaml" ]; then
  home=$(dirname "$(realpath "$installed")")
else
  cli=$(pinned_version pulumi-cli github.com/pulumi/pulumi/pkg/v3)
  yaml=$(pinned_version pulumi-hosts github.com/pulumi/pulumi-yaml)
  # The CLI looks for language hosts in its own folder.
  home=$cache/pulumi-$cli-yaml-$yaml
  mkdir -p "$home"
  build pulumi-cli github.com/pulumi/pulumi/pkg/v3/cmd/pulumi "$home/pulumi" \
    "-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$cli"
  build pulumi-hosts github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml "$home/pulumi-language-yaml"
fi

mkdir -p "$links/bin"
ln -sf "$home/pulumi" "$home/pulumi-language-yaml" "$links/bin/"
