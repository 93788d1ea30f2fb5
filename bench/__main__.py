"""Prints the tables of docs/performance.md. A missed target is reported, and is no failure."""

import argparse
import os
import tempfile
from pathlib import Path

from . import go_sdk, lag, releases, scale, weight
from .cloud import simulated

PARTS = {
    "release": releases.report,
    "weight": weight.report,
    "go": go_sdk.report,
    "operations": lag.operations,
    "stability": lag.stability,
    "groups": scale.groups,
    "rollout": scale.rollout,
    "fleet": scale.fleet,
    "quota": scale.quota,
}


def hardware() -> str:
    models = (line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name"))
    model = next(models, os.uname().machine).split(":")[-1].strip()
    gib = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / (1 << 30)
    return f"{len(os.sched_getaffinity(0))} cores of {model}, {gib:.0f} GiB, at a load of {os.getloadavg()[0]:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
    print(hardware(), end="\n\n", flush=True)
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch, simulated() as cloud:
            tempfile.tempdir = scratch
            PARTS[part](cloud)
        tempfile.tempdir = None


main()
