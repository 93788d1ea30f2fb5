# Sourced by the installers: where tools are kept, and where the checkout links to them.
# shellcheck shell=bash disable=SC2034

tools=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
links=$tools/../.tools
cache=${MIG_TOOLS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pulumi-mig}

fail() {
  echo "$1" >&2
  exit 1
}

# Links .tools/NAME to a folder of the cache that INSTALLER fills. A change to the file of pins makes a new folder.
provide() { # NAME PINS INSTALLER
  local folder
  folder=$cache/$1-$(cksum <"$2" | cut -d ' ' -f 1)
  if [ ! -e "$folder/.complete" ]; then
    echo "Installing $(basename "$2") once, into $folder." >&2
    rm -rf "$folder"
    "$3" "$folder" "$2"
    touch "$folder/.complete"
  fi
  mkdir -p "$links"
  ln -sfn "$folder" "$links/$1"
}

install_from_conda_forge() { # FOLDER PINS
  command -v micromamba >/dev/null || fail "Install micromamba, which fetches $(basename "$2") from conda-forge."
  micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge --file "$2"
}

install_from_pypi() { # FOLDER PINS
  python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
    fail "Install Python 3.11 or later, with its venv module (python3-venv on Debian)."
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check --no-deps --no-compile --requirement "$2"
}

# Tests run programs with a bare PATH, on which only what is linked into .tools/bin is sure to be found.
link_program() { # NAME ADVICE_IF_MISSING
  local program
  program=$(command -v "$1") || fail "$2"
  mkdir -p "$links/bin"
  [ "$program" -ef "$links/bin/$1" ] || ln -sf "$program" "$links/bin/$1"
}

pinned_version() { # MODULE_FOLDER MODULE_PATH
  awk -v module="$2" '{ sub(/^require /, "") } $1 == module { print $2 }' "$tools/$1/go.mod"
}

build_with_go() { # MODULE_FOLDER PACKAGE OUTPUT [LDFLAGS]
  [ -x "$3" ] && return
  command -v go >/dev/null || fail "${advice_without_go:-Install Go 1.26.6 or later.}"
  echo "Building $(basename "$3") once, into $(dirname "$3"). This takes several minutes." >&2
  (cd "$tools/$1" && CGO_ENABLED=0 go build -ldflags "-s -w ${4:-}" -o "$3.partial" "$2")
  mv "$3.partial" "$3"
}
