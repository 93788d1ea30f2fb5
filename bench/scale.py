"""How the provider's time, memory and requests grow with the work, under the real `pulumi`."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from .cloud import REGION, Cloud, Json, group
from .engines import FLEET, REGIONAL, ZONAL, Stack
from .figures import Sample, number, print_table, verdict
from .usage import Usage

ROUNDS = 3
COMMANDS = [
    ["up", "--skip-preview"],
    ["preview", "--expect-no-changes"],
    ["refresh", "--skip-preview", "--expect-no-changes"],
    ["destroy", "--skip-preview"],
]
HEADINGS = ["Provider's CPU", "Its share of all CPU", "Its peak memory", "Requests", "Whole command"]

# With the requests that it sent.
Run = tuple[Usage, list[Json]]


def _figures(runs: list[Run]) -> list[Sample]:
    return [
        Sample([1000 * usage.provider_cpu_seconds for usage, _ in runs], "ms"),
        Sample([usage.provider_cpu_percent for usage, _ in runs], "%"),
        Sample([usage.provider_peak_mib for usage, _ in runs], "MiB"),
        Sample([len(requests) for _, requests in runs], ""),
        Sample([usage.seconds for usage, _ in runs], "s"),
    ]


def _growth(small: list[Run], large: list[Run], judges_cpu: bool = True) -> str:
    """For ten times the work."""
    (cpu, _, memory, requests, _) = (
        after.centre / before.centre if before.centre else after.centre
        for before, after in zip(_figures(small), _figures(large), strict=True)
    )
    is_met = max(memory, requests) <= 10 and (cpu <= 10 or not judges_cpu)
    remark = "" if judges_cpu else " (no target)"
    return f"CPU ×{number(cpu)}{remark}, memory ×{number(memory)}, requests ×{number(requests)}: {verdict(is_met)}"


def groups(cloud: Cloud) -> None:
    cloud.prepare("scale", {"web": 0.6})
    stack, runs = Stack(cloud, "scale"), dict[tuple[str, int], list[Run]]()
    for size in [100, 1000] * ROUNDS:
        stack.declare([group("scale", f"web-{index}", "web") for index in range(size)])
        for command in COMMANDS:
            cloud.take_requests()
            usage = stack.run(*command, "--parallel=64")
            runs.setdefault((command[0], size), []).append((usage, cloud.take_requests()))

    rows: list[list[object]] = []
    for name, *_ in COMMANDS:
        rows.append([f"`{name}`", 100, *_figures(runs[name, 100]), ""])
        growth = _growth(runs[name, 100], runs[name, 1000], judges_cpu=name != "destroy")
        rows.append(["", "1,000", *_figures(runs[name, 1000]), growth])
    print_table(["Command", "Groups", *HEADINGS, "Growth, at most ×10"], rows)
    _, _, _, requests, _ = _figures(runs["preview", 1000])
    print_table(
        ["A preview of 1,000 unchanged groups", "mig", "Target"],
        [["Requests", requests, f"none: {verdict(max(requests.values) == 0)}"]],
    )


def rollout(cloud: Cloud) -> None:
    """The surge is the same for both, so the larger group also takes about ten times as many rounds."""
    cloud.prepare("rollout", {f"release-{index}": 0.6 for index in range(1 + ROUNDS)})
    policy = {"type": "PROACTIVE", "minimalAction": "REPLACE", "maxSurgeFixed": 150, "maxUnavailableFixed": 0}
    stacks = {size: Stack(cloud, "rollout") for size in [400, 4000]}
    runs: dict[int, list[Run]] = {size: [] for size in stacks}
    for release in range(1 + ROUNDS):
        for size, stack in stacks.items():
            inputs = group("rollout", f"web-{size}", f"release-{release}", targetSize=size, updatePolicy=policy)
            del inputs["zone"]
            stages = {"stages": [{"percent": 5}, {"percent": 50}]}
            more = {"region": REGION, "listManagedInstancesResults": "PAGINATED", "waitForInstances": True}
            stack.declare([{**inputs, **more, "rollout": stages}], REGIONAL)
            cloud.take_requests()
            runs[size].append((stack.run("up", "--skip-preview"), cloud.take_requests()))
    small, large = (runs[size][1:] for size in stacks)
    print_table(
        ["VMs in a staged rollout", *HEADINGS, "Growth, at most ×10"],
        [[400, *_figures(small), ""], ["4,000", *_figures(large), _growth(small, large)]],
    )


def fleet(cloud: Cloud) -> None:
    """`measure` fails the benchmark if the release does."""
    policy = {"type": "PROACTIVE", "minimalAction": "REPLACE", "maxSurgeFixed": 50, "maxUnavailableFixed": 0}
    runs: dict[int, Run] = {}
    for size in [10, 100]:
        project = f"fleet-{size}"
        cloud.prepare(project, {"old": 5, "new": 5})
        stack, names = Stack(cloud, project), [f"web-{index}" for index in range(size)]
        releases = [f"${{{name}.release}}" for name in names]
        waves = [{"groups": releases[: size // 10]}, {"groups": releases[size // 10 :]}]
        settings = {"waves": waves, "rollout": {"stages": [{"instances": 1, "bakeSec": 30}]}}
        more = {"targetSize": 100, "updatePolicy": policy, "releasedByFleet": True, "waitForInstances": True}
        for template, limit in [("old", None), ("new", 1500)]:
            members = {name: {"type": ZONAL, "properties": group(project, name, template, **more)} for name in names}
            stack.declare_resources({**members, "release": {"type": FLEET, "properties": settings}})
            cloud.call("PATCH", "sim/settings", {"requestsPerMinute": limit})
            cloud.take_requests()
            runs[size] = (stack.run("up", "--skip-preview"), cloud.take_requests())
        cloud.call("PATCH", "sim/settings", {"requestsPerMinute": None})

    rows: list[list[object]] = []
    for size, (usage, requests) in runs.items():
        refused = sum(request["status"] == 403 for request in requests)
        rows.append([size, *_figures([(usage, requests)]), number(refused)])
    print_table(["Groups of 100 VMs in one release", *HEADINGS, "Refused for the quota"], rows)
    (small, few), (large, many) = runs.values()
    memory, growth = large.provider_peak_mib / small.provider_peak_mib, len(many) / len(few)
    print_table(
        ["A fleet of 100 groups", "mig", "Target"],
        [
            ["Peak memory", f"{number(large.provider_peak_mib)} MiB", f"64: {verdict(large.provider_peak_mib < 64)}"],
            ["Memory, against 10 groups", f"×{number(memory)}", f"×10: {verdict(memory <= 10)}"],
            ["Requests, against 10 groups", f"×{number(growth)}", f"×10: {verdict(growth <= 10)}"],
        ],
    )


def quota(cloud: Cloud) -> None:
    """`measure` fails the benchmark if one group does."""
    cloud.prepare("quota", {"web": 30})
    stack = Stack(cloud, "quota")
    stack.declare([group("quota", f"web-{index}", "web", waitForInstances=True) for index in range(1000)])
    cloud.call("PATCH", "sim/settings", {"requestsPerMinute": 1500})
    with _token_server() as (key, issued):
        del stack.environment["GOOGLE_OAUTH_ACCESS_TOKEN"]
        stack.environment["GOOGLE_CREDENTIALS"] = key
        usage = stack.run("up", "--skip-preview", "--parallel=1000")
    requests = cloud.take_requests()
    is_list = [request["method"] == "GET" and request["path"].endswith("Managers") for request in requests]
    print_table(
        ["1,000 groups at once, waiting for VMs that take 30 s, under 1,500 requests a minute", "mig"],
        [
            ["Resources created, with the stack", usage.output.split("Resources:")[-1].split()[1]],
            ["Whole command", f"{number(usage.seconds)} s"],
            ["Requests", number(len(requests))],
            ["Of those, refused for the quota", number(sum(request["status"] == 403 for request in requests))],
            ["Of those, shared lists", number(sum(is_list))],
            ["Connections", number(len({request["connection"] for request in requests}))],
            ["Tokens fetched", len(issued)],
            ["Provider's CPU", f"{number(usage.provider_cpu_seconds)} s"],
            ["Provider's peak memory", f"{number(usage.provider_peak_mib)} MiB"],
        ],
    )


@contextmanager
def _token_server() -> Iterator[tuple[str, list[str]]]:
    """A user's key that leads to a loopback server, and the tokens which that has issued."""
    issued: list[str] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            issued.append(f"token-{len(issued)}")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"access_token": issued[-1], "token_type": "Bearer", "expires_in": 3600}).encode()
            )

        def log_message(self, format: str, *args: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        secrets = dict.fromkeys(["client_id", "client_secret", "refresh_token"], "of-the-benchmark")
        yield (
            json.dumps({"type": "authorized_user", **secrets, "token_uri": f"http://127.0.0.1:{server.server_port}/"}),
            issued,
        )
        server.shutdown()
