#!/usr/bin/env bash
# Links .tools/java-host to Pulumi's host for Java, and .tools/maven to a repository that lets Maven build offline.
set -euo pipefail
# shellcheck source=tools/cache.sh
. "$(dirname "$0")/cache.sh"

# Building a project that has no sources yet fetches every plugin and library that it names.
fetch_packages() { # FOLDER PINS
  mkdir -p "$1/empty"
  cp "$2" "$1/empty"
  mvn --batch-mode --quiet -Dmaven.repo.local="$1" --file "$1/empty/pom.xml" package
  rm -r "$1/empty"
}

link_program java "Install a JDK, version 17 or later."
command -v mvn >/dev/null || fail "Install Maven."

# The CLI does not come with this host: it downloads it as a plugin, and warns of one that it finds on PATH.
host=$cache/java-host-$(pinned_version pulumi-hosts github.com/pulumi/pulumi-java)
mkdir -p "$host"
build_with_go pulumi-hosts github.com/pulumi/pulumi-java/pkg/cmd/pulumi-language-java "$host/pulumi-language-java"
ln -sfn "$host" "$links/java-host"

provide maven "$tools/../examples/java/pom.xml" fetch_packages
