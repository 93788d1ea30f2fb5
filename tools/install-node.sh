#!/usr/bin/env bash
# Links .tools/node to the npm packages that the TypeScript programs are checked and run with.
set -euo pipefail
# shellcheck source=tools/cache.sh
. "$(dirname "$0")/cache.sh"

install_packages() { # FOLDER PINS
  mkdir -p "$1"
  cp "$tools/node/package.json" "$2" "$1"
  (cd "$1" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
}

link_program node "Install Node.js 20 or later, with npm."
provide node "$tools/node/package-lock.json" install_packages
