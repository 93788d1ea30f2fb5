"""Dead time: from when Google has finished until the provider says so.

Every contestant creates the same groups with the same durations, at once and in one simulator.
"""

import json
import random
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from google.protobuf.struct_pb2 import Struct
from pulumi.runtime.proto import provider_pb2, provider_pb2_grpc

from .cloud import ZONE, Cloud, Json, epoch_seconds, group
from .engines import ZONAL, Module
from .figures import Sample, number, print_table, verdict
from .places import PROVIDER
from .plugins import started

GROUPS = 24
SEED = 1

# When each group's create returned, by name.
Replies = dict[str, float]


@dataclass(frozen=True)
class Contestant:
    label: str
    create: Callable[[Cloud, list[Json]], Replies]
    # In one project each, groups have nothing to share.
    is_scattered: bool = False


def create_with_mig(cloud: Cloud, groups: list[Json]) -> Replies:
    with started(PROVIDER, cloud) as channel, ThreadPoolExecutor(len(groups)) as pool:
        provider = provider_pb2_grpc.ResourceProviderStub(channel)
        provider.Configure(provider_pb2.ConfigureRequest())

        def create(inputs: Json) -> tuple[str, float]:
            urn, news = f"urn:pulumi:dev::bench::{ZONAL}::{inputs['name']}", Struct()
            news.update(inputs)
            checked = provider.Check(provider_pb2.CheckRequest(urn=urn, news=news))
            provider.Create(provider_pb2.CreateRequest(urn=urn, properties=checked.inputs))
            return inputs["name"], time.time()

        return dict(pool.map(create, groups))


def peer_with(poll_interval: str | None) -> Contestant:
    def create(cloud: Cloud, groups: list[Json]) -> Replies:
        module = Module(cloud, groups[0]["project"], groups, poll_interval)
        events = map(
            json.loads, module.run("apply", "-auto-approve", "-json", f"-parallelism={GROUPS}").output.splitlines()
        )
        created = (event for event in events if event["type"] == "apply_complete")
        return {event["hook"]["resource"]["resource_name"]: epoch_seconds(event["@timestamp"]) for event in created}

    return Contestant(f"Peer, `poll_interval` {poll_interval}" if poll_interval else "Peer", create)


@dataclass(frozen=True)
class Trace:
    """One group's create, with times in seconds since the epoch."""

    operation_ended: float
    stable: float
    replied: float


@dataclass(frozen=True)
class Result:
    label: str
    traces: list[Trace]
    requests: list[Json]


def race(
    cloud: Cloud, title: str, contestants: list[Contestant], plan: Callable[[str, str, int], Json]
) -> list[Result]:
    """`plan` sets the stage for a group, given its project, name and index, and returns its inputs."""
    origin, fleets = cloud.origin(), []
    for lane, contestant in enumerate(contestants):
        projects = [f"{title}-{lane}-{index if contestant.is_scattered else 0}" for index in range(GROUPS)]
        for project in set(projects):
            cloud.prepare(project, {})
        fleets.append([plan(project, f"web-{index}", index) for index, project in enumerate(projects)])
    cloud.take_requests()

    with ThreadPoolExecutor(len(contestants)) as pool:
        running: list[Future[Replies]] = []
        # OpenTofu's start takes both cores, so ours go last, and each waits for the one before to be under way.
        for contestant, fleet in reversed(list(zip(contestants, fleets, strict=True))):
            running.insert(0, pool.submit(contestant.create, cloud, fleet))
            while not (running[0].done() or _operations(cloud, fleet[0]["project"])):
                time.sleep(0.2)
        replies = [future.result() for future in running]

    log, results = cloud.take_requests(), []
    for lane, contestant in enumerate(contestants):
        requests = [request for request in log if f"/projects/{title}-{lane}-" in request["path"]]
        traces = [_trace(cloud, origin, inputs, replies[lane][inputs["name"]]) for inputs in fleets[lane]]
        results.append(Result(contestant.label, traces, requests))
    return results


def _operations(cloud: Cloud, project: str) -> list[Json]:
    return list(cloud.call("GET", f"compute/v1/projects/{project}/zones/{ZONE}/operations").get("items", []))


def _trace(cloud: Cloud, origin: float, inputs: Json, replied: float) -> Trace:
    path = f"projects/{inputs['project']}/zones/{ZONE}/instanceGroupManagers/{inputs['name']}"
    (operation,) = (one for one in _operations(cloud, inputs["project"]) if one["targetLink"].endswith(path))
    events = cloud.call("GET", f"sim/history/{path}")["events"]
    available = [origin + event["atMs"] / 1000 for event in events if event["event"] == "available"]
    return Trace(epoch_seconds(operation["endTime"]), max(available, default=0), replied)


def _durations(longest: int) -> list[float]:
    dice = random.Random(SEED)
    return [round(dice.uniform(1, longest), 3) for _ in range(GROUPS)]


def operations(cloud: Cloud) -> None:
    durations = _durations(30)

    def plan(project: str, name: str, index: int) -> Json:
        if index == 0:
            cloud.add_templates(project, {"web": 0.6})
        slow = {"kind": "operation-slow", "seconds": durations[index]}
        cloud.call("POST", "sim/faults", {"path": f"/{project}/zones/", "fault": slow})
        return group(project, name, "web")

    contestants = [Contestant("mig", create_with_mig), peer_with(None), peer_with("1s"), peer_with("100ms")]
    results = race(cloud, "operation", contestants, plan)
    lags = [Sample([1000 * (t.replied - t.operation_ended) for t in one.traces], "ms", by_mean=True) for one in results]
    ratio = lags[1].centre / lags[0].centre
    targets = [f"1/{number(ratio)} of the peer's; 1/100: {verdict(ratio >= 100)}", "", "", ""]
    print_table(
        ["After an operation of 1 to 30 s", "Lag", "Requests for a create", "Target"],
        [
            [result.label, lag, number(len(result.requests) / GROUPS), target]
            for result, lag, target in zip(results, lags, targets, strict=True)
        ],
    )


def stability(cloud: Cloud) -> None:
    durations = _durations(59)

    def plan(project: str, name: str, index: int) -> Json:
        cloud.add_templates(project, {name: durations[index]})
        return group(project, name, name, waitForInstances=True)

    ours = [Contestant("mig, each group alone", create_with_mig, True), Contestant("mig, in one zone", create_with_mig)]
    results = race(cloud, "stability", [*ours, peer_with(None), peer_with("1s")], plan)
    lags = [Sample([t.replied - t.stable for t in one.traces], "s", by_mean=True) for one in results]
    rows = []
    for lane, (result, lag) in enumerate(zip(results, lags, strict=True)):
        rate, ratio = _polling_rate(result), lags[len(ours)].centre / lag.centre
        target = f"1/{number(ratio)} of the peer's; 1/2 at 1 a second: {verdict(ratio >= 2 and rate <= 1)}"
        requests = number(len(result.requests) / GROUPS)
        rows.append([result.label, lag, requests, number(rate), target if lane < len(ours) else ""])
    print_table(["After a wait of 1 to 60 s", "Lag", "Requests for a create", "A second, per group", "Target"], rows)


def _polling_rate(result: Result) -> float:
    """Every request after a create's own, which are the insert, those for its operation and one read."""
    of_creates = sum(request["method"] == "POST" and request["body"] is not None for request in result.requests)
    of_operations = sum("/operations/" in request["path"] for request in result.requests)
    polls = len(result.requests) - of_creates - of_operations - GROUPS
    return polls / sum(trace.replied - trace.operation_ended for trace in result.traces)
