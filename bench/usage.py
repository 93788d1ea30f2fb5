"""The CPU time and peak memory of each process that a command starts, read from Linux's /proc while it runs."""

import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .figures import MIB

SAMPLE_EVERY_SECONDS = 0.01
PROVIDERS = ("pulumi-resource", "terraform-provi")  # As Linux shortens them.


@dataclass(frozen=True)
class Process:
    name: str
    cpu_seconds: float
    peak_mib: float


@dataclass(frozen=True)
class Usage:
    output: str
    seconds: float
    processes: Sequence[Process]

    @property
    def providers(self) -> list[Process]:
        found = [process for process in self.processes if process.name in PROVIDERS]
        if not found:
            raise RuntimeError(f"the command started no provider:\n{self.output}")
        return found

    @property
    def provider_cpu_seconds(self) -> float:
        return sum(process.cpu_seconds for process in self.providers)

    @property
    def provider_peak_mib(self) -> float:
        return max(process.peak_mib for process in self.providers)

    @property
    def provider_cpu_percent(self) -> float:
        return 100 * self.provider_cpu_seconds / sum(process.cpu_seconds for process in self.processes)


def _sample_tree(pid: int, seen: dict[int, Process]) -> None:
    # A process may end between any two of these reads, and its last sample then stands.
    with suppress(OSError, KeyError):
        status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        cpu_clock = (~pid << 3) | 2  # What clock_getcpuclockid(3) returns.
        peak_mib = int(status["VmHWM"].split()[0]) * 1024 / MIB
        seen[pid] = Process(status["Name"].strip(), time.clock_gettime(cpu_clock), peak_mib)
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                _sample_tree(int(child), seen)


def measure(command: Sequence[str | Path], folder: Path, environment: dict[str, str]) -> Usage:
    """Runs a command that must succeed."""
    seen: dict[int, Process] = {}
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        with subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        ) as process:
            while process.poll() is None:
                _sample_tree(process.pid, seen)
                time.sleep(SAMPLE_EVERY_SECONDS)
        seconds = time.perf_counter() - began
        output.seek(0)
        text = output.read()
    if process.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{text[-4000:]}")
    return Usage(text, seconds, list(seen.values()))
