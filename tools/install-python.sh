#!/usr/bin/env bash
# Links .tools/python to an environment with the references that are Python packages, and the linters for Python.
set -euo pipefail
# shellcheck source=tools/cache.sh
. "$(dirname "$0")/cache.sh"

provide python "$tools/python-packages.txt" install_from_pypi
