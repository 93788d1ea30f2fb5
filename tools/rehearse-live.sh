#!/usr/bin/env bash
# Runs `make live` and `make live-clean` against a simulator, and checks that they leave nothing behind.
# Usage: rehearse-live.sh FOLDER_WITH_THE_BUILT_PROGRAMS [VARIABLE_FOR_MAKE=VALUE...]
set -euo pipefail
# shellcheck source=tools/simulator.sh
. "$(dirname "$0")/simulator.sh"

start_simulator "$1/mig-sim" --speed 100
export GOOGLE_COMPUTE_CUSTOM_ENDPOINT=$url/compute/beta/ GOOGLE_OAUTH_ACCESS_TOKEN=any-token
export GOOGLE_CONTAINER_CUSTOM_ENDPOINT=$url/container/v1/
export GCE_METADATA_HOST=${url#http://} NO_PROXY=127.0.0.1 no_proxy=127.0.0.1
export HTTP_PROXY=$url HTTPS_PROXY=$url http_proxy=$url https_proxy=$url
unset MAKEFLAGS MIG_LIVE_PROJECT MIG_LIVE_ZONE MIG_LIVE_SUBNETWORK MIG_LIVE_SKIP MIG_LIVE_CLUSTER

fail() {
  echo "rehearse-live: $1" >&2
  exit 1
}

api() { # PATH [CURL_OPTION...]
  curl --silent --show-error --fail --header 'Authorization: Bearer any-token' \
    "$url/compute/beta/projects/rehearsal/$1" "${@:2}"
}

clusters() { # PATH [CURL_OPTION...]
  curl --silent --show-error --fail --header 'Authorization: Bearer any-token' \
    "${GOOGLE_CONTAINER_CUSTOM_ENDPOINT}projects/rehearsal/locations/europe-west1-b/clusters$1" "${@:2}"
}

# Every operation names its target, so this covers collections that the clean-up does not know of.
assert_nothing_is_left() {
  local targets target
  targets=$(for scope in global regions/us-central1 zones/us-central1-a; do api "$scope/operations"; done |
    grep -o '"targetLink":"[^"]*' | sed 's|.*/projects/rehearsal/||' | sort -u) || fail "nothing was made"
  for target in $targets; do
    if api "$target" >/dev/null 2>&1; then fail "$target was left behind"; fi
  done
  [[ $(clusters /lent/nodePools | grep -o '"name":"[^"]*"') == '"name":"default-pool"' ]] || fail "the cluster's pools have changed"
}

if make live >/dev/null 2>&1; then fail "make live ran without a project"; fi

clusters "" --output /dev/null --data '{"cluster": {"name": "lent", "initialNodeCount": 1}}'
make live MIG_LIVE_PROJECT=rehearsal "${@:2}"
assert_nothing_is_left

api global/instanceTemplates --output /dev/null --data '{
  "name": "mig-live-of-a-killed-run",
  "properties": {
    "machineType": "e2-micro",
    "disks": [{"boot": true, "initializeParams": {"sourceImage": "projects/debian-cloud/global/images/family/debian-12"}}],
    "networkInterfaces": [{}]
  }
}'
clusters /lent/nodePools --output /dev/null --data '{"nodePool": {"name": "mig-live-of-a-killed-run"}}'
make live-clean MIG_LIVE_PROJECT=rehearsal MIG_LIVE_CLUSTER=europe-west1-b/lent
assert_nothing_is_left
