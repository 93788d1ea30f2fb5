"""A simulator of the benchmark's own, at speed 1."""

import json
import subprocess
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from .places import SIMULATOR

Json = Any

REGION = "us-central1"
ZONE = "us-central1-a"
OWN_TOKEN = "token-of-the-benchmark"


class Cloud:
    def __init__(self, url: str) -> None:
        self.url = url
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(self, method: str, path: str, body: Json = None) -> Json:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {OWN_TOKEN}", "Content-Type": "application/json"}
        with self._opener.open(urllib.request.Request(f"{self.url}/{path}", data, headers, method=method)) as reply:
            return json.load(reply)

    def environment(self, project: str, version: str) -> dict[str, str]:
        """All that a client gets: whatever it might aim elsewhere ends at the simulator."""
        metadata = ["GCE_METADATA_HOST", "GCE_METADATA_ROOT", "GCE_METADATA_IP"]
        return {
            **dict.fromkeys(metadata, self.url.removeprefix("http://")),
            **dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], self.url),
            **dict.fromkeys(["NO_PROXY", "no_proxy"], "127.0.0.1"),
            "GOOGLE_PROJECT": project,
            "GOOGLE_OAUTH_ACCESS_TOKEN": "token-of-the-client",
            "GOOGLE_COMPUTE_CUSTOM_ENDPOINT": f"{self.url}/compute/{version}/",
        }

    def add(self, project: str, collection: str, bodies: list[Json]) -> None:
        """Makes global objects, and waits for them."""
        base = f"compute/v1/projects/{project}/global"
        for operation in [self.call("POST", f"{base}/{collection}", body) for body in bodies]:
            ended = self.call("POST", f"{base}/operations/{operation['name']}/wait", {})
            if ended["status"] != "DONE" or "error" in ended:
                raise RuntimeError(f"could not prepare {collection}: {ended}")

    def prepare(self, project: str, creation_seconds: dict[str, float]) -> None:
        """Makes the health check `alive`, and templates whose VMs take the given time to create."""
        self.add(project, "healthChecks", [{"name": "alive", "type": "TCP", "tcpHealthCheck": {"port": 80}}])
        self.add_templates(project, creation_seconds)

    def add_templates(self, project: str, creation_seconds: dict[str, float]) -> None:
        self.add(project, "instanceTemplates", [_template(*entry) for entry in creation_seconds.items()])

    def origin(self) -> float:
        """The time from which the simulator counts `atMs`, to a millisecond: an operation is stamped on both clocks."""
        self.prepare("clock", {})
        insert = next(one for one in self.call("GET", "sim/requests")["requests"] if "/clock/" in one["path"])
        return epoch_seconds(insert["reply"]["insertTime"]) - float(insert["atMs"]) / 1000

    def take_requests(self) -> list[Json]:
        """What the clients have sent since the last call."""
        log = self.call("GET", "sim/requests")["requests"]
        self.call("DELETE", "sim/requests")
        return [request for request in log if request["headers"].get("authorization") != f"Bearer {OWN_TOKEN}"]


def _template(name: str, creation_seconds: float) -> Json:
    image = "projects/debian-cloud/global/images/family/debian-12"
    properties = {
        "machineType": "e2-small",
        "disks": [{"boot": True, "initializeParams": {"sourceImage": image}}],
        "networkInterfaces": [{"network": "global/networks/default"}],
        "metadata": {"items": [{"key": "sim-behavior", "value": f"slow:{creation_seconds}"}]},
    }
    return {"name": name, "properties": properties}


def epoch_seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def group(project: str, name: str, template: str, **more: Json) -> Json:
    """The inputs of an ordinary zonal group, in Pulumi's spelling."""
    base = f"https://www.googleapis.com/compute/v1/projects/{project}/global"
    return {
        "name": name,
        "project": project,
        "zone": ZONE,
        "baseInstanceName": name,
        "targetSize": 2,
        "versions": [{"instanceTemplate": f"{base}/instanceTemplates/{template}"}],
        "namedPorts": [{"name": "http", "port": 80}],
        "autoHealingPolicies": {"healthCheck": f"{base}/healthChecks/alive", "initialDelaySec": 300},
        "updatePolicy": {"type": "PROACTIVE", "minimalAction": "REPLACE", "maxSurgeFixed": 1, "maxUnavailableFixed": 0},
        **more,
    }


@contextmanager
def simulated() -> Iterator[Cloud]:
    with subprocess.Popen([SIMULATOR], stdout=subprocess.PIPE, text=True, env={}) as process:
        try:
            assert process.stdout is not None
            yield Cloud(process.stdout.readline().strip())
        finally:
            process.terminate()
