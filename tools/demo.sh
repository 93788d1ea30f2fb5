#!/usr/bin/env bash
# Takes the real `pulumi` through a group's life against the simulator.
# Usage: demo.sh FOLDER_WITH_THE_BUILT_PROGRAMS
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
built=$(cd "$1" && pwd)
# shellcheck source=tools/simulator.sh
. "$root/tools/simulator.sh"
start_simulator "$built/mig-sim"

# Nothing of the user's own Pulumi or Google set-up takes part, and no request can leave this machine.
pulumi() {
  env -i PATH="$root/.tools/bin:/usr/bin:/bin" TERM="${TERM:-dumb}" HOME="$scratch" PULUMI_HOME="$scratch/pulumi" \
    PULUMI_BACKEND_URL="file://$scratch" PULUMI_CONFIG_PASSPHRASE=demo PULUMI_SKIP_UPDATE_CHECK=true \
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true PULUMI_DISABLE_REGISTRY_RESOLVE=true \
    GOOGLE_PROJECT=demo GOOGLE_OAUTH_ACCESS_TOKEN=any-token GOOGLE_COMPUTE_CUSTOM_ENDPOINT="$url/compute/beta/" \
    GCE_METADATA_HOST="${url#http://}" HTTP_PROXY="$url" HTTPS_PROXY="$url" NO_PROXY=127.0.0.1 \
    pulumi "$@"
}

say() { printf '\n=== %s\n\n' "$*"; }

make_template() {
  curl --silent --show-error --fail --noproxy '*' --output /dev/null --header 'Authorization: Bearer any-token' \
    --header 'Content-Type: application/json' "$url/compute/v1/projects/demo/global/instanceTemplates" --data @- <<JSON
{ "name": "$1", "properties": { "machineType": "e2-small", "metadata": { "items": [{ "key": "release", "value": "$1" }] },
  "disks": [{ "boot": true, "initializeParams": { "sourceImage": "projects/debian-cloud/global/images/family/debian-12" } }],
  "networkInterfaces": [{ "network": "global/networks/default" }] } }
JSON
}

start_project() {
  mkdir "$scratch/$1"
  cd "$scratch/$1"
  printf 'name: %s\nruntime: yaml\n' "$1" >Pulumi.yaml
  echo 'resources: {}' >Main.yaml
  pulumi stack init dev >/dev/null
}

write_program() { # TEMPLATE
  cat >Main.yaml <<YAML
resources:
  web:
    type: mig:compute:InstanceGroupManager
    properties:
      name: web
      zone: us-central1-a
      baseInstanceName: web
      targetSize: 6
      versions:
        - instanceTemplate: $1
      updatePolicy: { type: PROACTIVE, minimalAction: REPLACE, maxSurgeFixed: 2, maxUnavailableFixed: 0 }
      waitForInstances: true
YAML
}

version=$("$built/pulumi-resource-mig" --version)
pulumi plugin install resource mig "${version##* }" --file "$built/pulumi-resource-mig" >/dev/null
make_template web-v1
make_template web-v2
start_project shop

say "A program with one group, and its preview"
write_program web-v1
cat Main.yaml
pulumi preview

say "Deploy it, and wait for its six VMs"
pulumi up --yes --skip-preview

say "Move it to the next template"
write_program web-v2
pulumi up --yes --diff

say "Import the running group into another project, whose preview then has nothing to do"
start_project adopted
pulumi import --yes --skip-preview --protect=false --out generated \
  mig:compute/instanceGroupManager:InstanceGroupManager web demo/us-central1-a/web
tee Main.yaml <generated
pulumi preview --expect-no-changes

say "Destroy it"
cd "$scratch/shop"
pulumi destroy --yes --skip-preview
