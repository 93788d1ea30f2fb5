"""Where the programs under measurement are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
RELEASE = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"
PROVIDER = RELEASE / "pulumi-resource-mig"
# The commit of release 0.1.0, against which the provider's growth is measured.
FIRST_RELEASE = "e16bdc8"
SIMULATOR = RELEASE / "mig-sim"
PEERS = (TOOLS / "peers").resolve()


def peer() -> Path:
    (program,) = PEERS.glob("plugins/*/hashicorp/google/*/*/terraform-provider-google*")
    return program
