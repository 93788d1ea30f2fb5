#!/usr/bin/env bash
# Links .tools/peers to an environment with gcloud, OpenTofu, the Terraform provider for Google Cloud and Prometheus.
set -euo pipefail
# shellcheck source=tools/cache.sh
. "$(dirname "$0")/cache.sh"

provide peers "$tools/peer-packages.txt" install_from_conda_forge
