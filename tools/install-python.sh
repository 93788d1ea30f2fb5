#!/usr/bin/env bash
# Links .tools/python to an environment with the references that are Python packages, and the linters for Python.
set -euo pipefail
# shellcheck source=tools/cache.sh
. "$(dirname "$0")/cache.sh"

install_packages() { # FOLDER PINS
  python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
    fail "Install Python 3.11 or later, with its venv module (python3-venv on Debian)."
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check --no-deps --no-compile --requirement "$2"
}

provide python "$tools/python-packages.txt" install_packages
