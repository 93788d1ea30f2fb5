#!/usr/bin/env bash
# Takes the real `pulumi` through a deploy, a good release that an operator promotes, and a bad one, against the simulator.
# Usage: demo.sh FOLDER_WITH_THE_BUILT_PROGRAMS
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
built=$(cd "$1" && pwd)
# shellcheck source=tools/simulator.sh
. "$root/tools/simulator.sh"
start_simulator "$built/mig-sim"

# Nothing of the user's own Pulumi or Google set-up takes part, and no request can leave this machine.
contained() {
  env -i PATH="$root/.tools/bin:/usr/bin:/bin" TERM="${TERM:-dumb}" HOME="$scratch" PULUMI_HOME="$scratch/pulumi" \
    PULUMI_BACKEND_URL="file://$scratch" PULUMI_CONFIG_PASSPHRASE=demo PULUMI_SKIP_UPDATE_CHECK=true \
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true PULUMI_DISABLE_REGISTRY_RESOLVE=true \
    GOOGLE_PROJECT=demo GOOGLE_OAUTH_ACCESS_TOKEN=any-token GOOGLE_COMPUTE_CUSTOM_ENDPOINT="$url/compute/beta/" \
    GCE_METADATA_HOST="${url#http://}" HTTP_PROXY="$url" HTTPS_PROXY="$url" NO_PROXY=127.0.0.1 \
    "$@"
}

pulumi() { contained pulumi "$@"; }
rollout() { contained "$built/pulumi-resource-mig" rollout "$@"; }

until_second_bake() {
  until [[ $(rollout status web --json) == *'"phase":"BAKING"'*'"stage":2,'* ]]; do
    kill -0 "$release"
    sleep 0.5
  done
}

say() { printf '\n=== %s\n\n' "$*"; }

start_project() {
  mkdir "$scratch/$1"
  cd "$scratch/$1"
  printf 'name: %s\nruntime: yaml\n' "$1" >Pulumi.yaml
  echo 'resources: {}' >Main.yaml
  pulumi stack init dev >/dev/null 2>&1
}

write_program() { # RELEASE IMAGE [METADATA]
  cat >Main.yaml <<YAML
resources:
  alive:
    type: mig:compute:HealthCheck
    properties:
      httpHealthCheck: { port: 8080, requestPath: /healthz }
  template:
    type: mig:compute:InstanceTemplate
    properties:
      namePrefix: $1-
      machineType: e2-small
      disks: [{ sourceImage: $2 }]
      networkInterfaces: [{ network: default }]
      metadata: { ${3:-} }
  web:
    type: mig:compute:InstanceGroupManager
    properties:
      name: web
      zone: us-central1-a
      baseInstanceName: web
      targetSize: 8
      versions:
        - instanceTemplate: \${template.selfLinkUnique}
      autoHealingPolicies: { healthCheck: "\${alive.id}", initialDelaySec: 5 }
      updatePolicy: { type: PROACTIVE, minimalAction: REPLACE, maxSurgeFixed: 3, maxUnavailableFixed: 0 }
      waitForInstances: true
      rollout:
        stages:
          - { instances: 1, bakeSec: 3 }
          - { percent: 50, bakeSec: 1200 }
        rollbackWindow: 1
YAML
}

version=$("$built/pulumi-resource-mig" --version)
pulumi plugin install resource mig "${version##* }" --file "$built/pulumi-resource-mig" >/dev/null 2>&1
start_project shop

say "A fleet of eight VMs, and its preview"
write_program v1 debian-cloud/debian-11
cat Main.yaml
pulumi preview

say "Deploy it, and wait until the VMs are healthy"
pulumi up --yes --skip-preview

say "Release a good version: one VM, then half of them, then all"
write_program v2 debian-cloud/debian-12
pulumi up --yes &
release=$!
until_second_bake

say "From another terminal: see how it stands, and end the bake of 20 minutes"
rollout status web || [ $? -eq 3 ]
rollout promote web
wait "$release"

say "Release a bad version, and watch it: its VMs fail during the second bake, and it is rolled back"
write_program v3 debian-cloud/debian-12 'sim-behavior: "unhealthy-after:20"'
pulumi up --yes --skip-preview >"$scratch/bad-release" 2>&1 &
release=$!
until_second_bake
rollout status web --watch || [ $? -eq 5 ]
if wait "$release"; then
  echo "The bad release should have failed." >&2
  exit 1
fi

say "What pulumi printed meanwhile"
cat "$scratch/bad-release"

say "Revert the program: the VMs have that content already, so none is touched"
write_program v2 debian-cloud/debian-12
pulumi up --yes

say "Import the running group into another project, whose preview then has nothing to do"
start_project adopted
pulumi import --yes --skip-preview --protect=false --out generated \
  mig:compute/instanceGroupManager:InstanceGroupManager web demo/us-central1-a/web
tee Main.yaml <generated
pulumi preview --expect-no-changes

say "Destroy it all"
cd "$scratch/shop"
pulumi destroy --yes --skip-preview
