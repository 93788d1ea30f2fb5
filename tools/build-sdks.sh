#!/usr/bin/env bash
# Generates SDKs from the plugin's schema, and builds each as its registry takes it, into OUTPUT_FOLDER/LANGUAGE.
# Usage: [PLUGIN_DOWNLOAD_URL=URL] [NPM_PACKAGE=NAME] [GO_MODULE=PATH] [MAVEN_GROUP=ID] \
#          build-sdks.sh PLUGIN OUTPUT_FOLDER nodejs|python|go|java...
set -euo pipefail
# shellcheck source=tools/release.sh
. "$(dirname "$0")/release.sh"

PATH=$links/bin:$PATH
schema=$scratch/schema.json

# Each of these runs in an empty folder, and is given the one for its result.

build_nodejs() {
  sdkgen "$schema" nodejs .
  ln -s "$links/node/node_modules" node_modules
  node_modules/.bin/tsc
  cp package.json "$tools/../LICENSE" bin
  cd bin
  [ -z "${NPM_PACKAGE:-}" ] || npm pkg set name="$NPM_PACKAGE"
  npm pack --offline --no-update-notifier --loglevel=error --pack-destination "$1" >/dev/null
}

build_python() {
  sdkgen "$schema" python .
  # Evaluating its annotations takes half of the SDK's import time, and Pulumi resolves those that it needs by itself.
  find . -name '*.py' -exec perl -0pi -e 's/^(?=import builtins )/from __future__ import annotations\n/m' {} +
  cp "$tools/../LICENSE" .
  echo "The Python SDK of mig, a Pulumi provider for Compute Engine managed instance groups." >README.md
  "$links/python/bin/pip" wheel --quiet --disable-pip-version-check --no-cache-dir --no-index --no-deps \
    --no-build-isolation --wheel-dir "$1" .
}

# A Go module is published as its source.
build_go() {
  sdkgen -go-module "${GO_MODULE:-}" "$schema" go "$1"
  cp "$tools/../LICENSE" "$1"
}

build_java() {
  export PULUMI_HOME=$scratch/pulumi PULUMI_BACKEND_URL=file://$scratch PULUMI_SKIP_UPDATE_CHECK=true \
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true
  pulumi plugin install language java "$(pinned_version pulumi-hosts github.com/pulumi/pulumi-java)" \
    --file "$links/java-host/pulumi-language-java"
  pulumi package gen-sdk "$schema" --language java --local --out . >/dev/null
  # The host learns from this file which plugin to install. The generator leaves it to a Gradle build.
  local server=${PLUGIN_DOWNLOAD_URL:+, \"server\": \"$PLUGIN_DOWNLOAD_URL\"}
  echo "{\"resource\": true, \"name\": \"mig\", \"version\": \"$version\"$server}" \
    >java/src/main/resources/com/pulumi/mig/plugin.json
  sed "s/@GROUP@/${MAVEN_GROUP:-com.example}/; s/@VERSION@/$version/" "$tools/java-sdk/pom.xml" >java/pom.xml
  mvn --batch-mode --quiet --offline -Dmaven.repo.local="$links/maven" --file java/pom.xml package
  cp "java/target/pulumi-mig-$version.jar" "$1"
  cp java/pom.xml "$1/pulumi-mig-$version.pom"
}

stage_plugin "$1" "$scratch/plugin"
"$scratch/plugin/pulumi-resource-mig" --schema >"$schema"
mkdir -p "$2"
output=$(cd "$2" && pwd)

for language in "${@:3}"; do
  declare -F "build_$language" >/dev/null || fail "There is no SDK for $language. Choose nodejs, python, go or java."
  rm -rf "${output:?}/$language"
  mkdir "$output/$language" "$scratch/$language"
  cd "$scratch/$language"
  "build_$language" "$output/$language"
  echo "$output/$language"
done
