#!/usr/bin/env bash
# Links .tools/lint to an environment with actionlint.
set -euo pipefail
# shellcheck source=tools/cache.sh
. "$(dirname "$0")/cache.sh"

provide lint "$tools/lint-packages.txt" install_from_conda_forge
