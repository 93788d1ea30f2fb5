#!/usr/bin/env bash
# Links a Pulumi CLI and its YAML host into .tools/bin: those on PATH, or else
# the versions pinned beside this script, built once into a per-user cache.
set -euo pipefail
# shellcheck source=tools/cache.sh
. "$(dirname "$0")/cache.sh"

if installed=$(command -v pulumi) && [ -x "$(dirname "$(realpath "$installed")")/pulumi-language-yaml" ]; then
  home=$(dirname "$(realpath "$installed")")
else
  cli=$(pinned_version pulumi-cli github.com/pulumi/pulumi/pkg/v3)
  yaml=$(pinned_version pulumi-hosts github.com/pulumi/pulumi-yaml)
  # The CLI looks for language hosts in its own folder.
  home=$cache/pulumi-$cli-yaml-$yaml
  mkdir -p "$home"
  advice_without_go="Install the Pulumi CLI (https://www.pulumi.com/docs/install/), or Go 1.26.6 or later to build it."
  build_with_go pulumi-cli github.com/pulumi/pulumi/pkg/v3/cmd/pulumi "$home/pulumi" \
    "-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$cli"
  build_with_go pulumi-hosts github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml "$home/pulumi-language-yaml"
fi

mkdir -p "$links/bin"
ln -sf "$home/pulumi" "$home/pulumi-language-yaml" "$links/bin/"
