"""The same groups as a Pulumi stack or an OpenTofu module, each in a new folder."""

import json
import re
import subprocess
from pathlib import Path
from tempfile import mkdtemp

from .cloud import Cloud, Json
from .places import PEERS, PROVIDER, TOOLS, peer
from .usage import Usage, measure

ZONAL = "mig:compute/instanceGroupManager:InstanceGroupManager"
REGIONAL = "mig:compute/regionInstanceGroupManager:RegionInstanceGroupManager"
FLEET = "mig:compute/fleetRollout:FleetRollout"
TERRAFORM_BLOCKS = {"versions": "version", "namedPorts": "named_port"}


class Stack:
    def __init__(self, cloud: Cloud, project: str, provider: Path = PROVIDER) -> None:
        self.folder = Path(mkdtemp())
        self.environment = {
            **cloud.environment(project, "beta"),
            "PATH": f"{TOOLS}/bin:/usr/bin:/bin",
            "HOME": str(self.folder),
            "PULUMI_HOME": str(self.folder / "home"),
            "PULUMI_BACKEND_URL": self.folder.as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": "benchmark",
            "PULUMI_SKIP_CONFIRMATIONS": "true",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            "PULUMI_DISABLE_REGISTRY_RESOLVE": "true",
            # Otherwise the engine rewrites all of state for each resource, which dwarfs everything else.
            "PULUMI_SKIP_CHECKPOINTS": "true",
        }
        (self.folder / "Pulumi.yaml").write_text("name: bench\nruntime: yaml\n")
        version = subprocess.check_output([provider, "--version"], text=True).split()[-1]
        self.run("plugin", "install", "resource", "mig", version, "--file", str(provider))
        self.run("stack", "init", "dev")

    def declare(self, groups: list[Json], token: str = ZONAL) -> None:
        self.declare_resources({inputs["name"]: {"type": token, "properties": inputs} for inputs in groups})

    def declare_resources(self, resources: Json) -> None:
        (self.folder / "Main.yaml").write_text(json.dumps({"resources": resources}, indent=1))

    def run(self, *arguments: str) -> Usage:
        return measure(["pulumi", "--non-interactive", *arguments], self.folder, self.environment)


class Module:
    def __init__(self, cloud: Cloud, project: str, groups: list[Json], poll_interval: str | None) -> None:
        self.folder = Path(mkdtemp())
        self.environment = {
            **cloud.environment(project, "v1"),
            "HOME": str(self.folder),
            "TF_CLI_CONFIG_FILE": "tofurc",
            "CHECKPOINT_DISABLE": "1",
        }
        # With an override there is no `tofu init`, and so no registry.
        override = f'dev_overrides {{ "hashicorp/google" = "{peer().parent}" }}'
        mirror = f'filesystem_mirror {{ path = "{PEERS}/plugins" }}'
        (self.folder / "tofurc").write_text(f"provider_installation {{\n{override}\n{mirror}\n}}\n")
        module = {
            "provider": {"google": {"poll_interval": poll_interval}},
            "resource": {"google_compute_instance_group_manager": {one["name"]: _respelt(one) for one in groups}},
        }
        (self.folder / "main.tf.json").write_text(json.dumps(module))

    def run(self, *arguments: str) -> Usage:
        return measure([PEERS / "bin/tofu", *arguments], self.folder, self.environment)


def _respelt(node: Json) -> Json:
    if isinstance(node, list):
        return [_respelt(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {TERRAFORM_BLOCKS.get(key, re.sub("[A-Z]", r"_\g<0>", key).lower()): _respelt(node[key]) for key in node}
