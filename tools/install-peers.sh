#!/usr/bin/env bash
# Links .tools/peers to an environment with gcloud, OpenTofu and the Terraform provider for Google Cloud.
set -euo pipefail
# shellcheck source=tools/cache.sh
. "$(dirname "$0")/cache.sh"

install_packages() { # FOLDER PINS
  command -v micromamba >/dev/null || fail "Install micromamba, which fetches gcloud and OpenTofu from conda-forge."
  micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge --file "$2"
}

provide peers "$tools/peer-packages.txt" install_packages
