#!/usr/bin/env bash
# Builds .tools/bin/sdkgen, and fetches the modules that the Go example is built with.
set -euo pipefail
# shellcheck source=tools/cache.sh
. "$(dirname "$0")/cache.sh"

command -v go >/dev/null || fail "Install Go 1.26.6 or later."
mkdir -p "$links/bin"
cd "$tools/pulumi-cli"
# Without cgo, as the CLI is built, so that both use the same entries of Go's build cache.
export CGO_ENABLED=0
go build -ldflags '-s -w' -o "$links/bin/sdkgen" ./sdkgen
go list -deps github.com/pulumi/pulumi/sdk/v3/go/auto >/dev/null
