"""How long a release takes, on the virtual clock. tests/simulation/speed.rs measures it."""

import subprocess

from .cloud import Cloud
from .places import ROOT


def report(_cloud: Cloud) -> None:
    test = ["cargo", "test", "--locked", "--test", "simulation", "--", "--ignored", "--nocapture", "speed::table"]
    printed = subprocess.check_output(test, cwd=ROOT, text=True)
    rows = [line[line.index("|") :] for line in printed.splitlines() if "|" in line]
    if not rows:
        raise RuntimeError(f"the test printed no table:\n{printed}")
    print("\n".join(rows), end="\n\n", flush=True)
