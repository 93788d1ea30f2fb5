"""What a provider costs before it does any work, and while it holds 100 groups."""

import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path
from tempfile import mkdtemp

from .cloud import Cloud, group
from .engines import Module, Stack
from .figures import MIB, VERSUS_HEADINGS, Sample, number, print_table, verdict, versus
from .places import FIRST_RELEASE, PROVIDER, RELEASE, ROOT, peer
from .plugins import started

STARTS = 21
MEMORY_ROUNDS = 3
PULUMI_COMMANDS = [
    ["up", "--skip-preview"],
    ["preview", "--refresh", "--expect-no-changes"],
    ["destroy", "--skip-preview"],
]
TOFU_COMMANDS = [["apply", "-auto-approve"], ["plan", "-detailed-exitcode"], ["destroy", "-auto-approve"]]
MOST_GROWTH = 1.3


def report(cloud: Cloud) -> None:
    first = first_release()
    measures = [
        ("Start to first schema reply", start_up(cloud, first), 25),
        ("Peak memory, 100 groups", memory(cloud, first), 10),
        ("Stripped binary", [stripped(program) for program in (PROVIDER, first, peer())], 10),
    ]
    rows = []
    for name, (ours, at_first, theirs), factor in measures:
        growth = ours.centre / at_first.centre
        against_first = f"{at_first}; ×{number(growth)}, of at most ×{MOST_GROWTH}: {verdict(growth <= MOST_GROWTH)}"
        rows.append([*versus(name, ours, theirs, factor), against_first])
    print_table([*VERSUS_HEADINGS, "Release 0.1.0"], rows)
    print_table(VERSUS_HEADINGS, [python_sdk()])


def first_release() -> Path:
    """Builds it from the history, once."""
    folder = RELEASE.parent / FIRST_RELEASE
    program = folder / "target/release" / PROVIDER.name
    if not program.exists():
        folder.mkdir(exist_ok=True)
        source = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=source, cwd=folder, check=True)
        build = ["cargo", "build", "--locked", "--release", "--target-dir", "target", "--bin", PROVIDER.name]
        subprocess.run(build, cwd=folder, check=True)
    return program


def start_up(cloud: Cloud, first: Path) -> list[Sample]:
    """Of the provider, its first release and the peer."""

    def milliseconds(program: Path, method: str) -> float:
        began = time.perf_counter()
        with started(program, cloud) as channel:
            schema = channel.unary_unary(method)(b"")
            elapsed = time.perf_counter() - began
        if b"ersions" not in schema:
            raise RuntimeError(f"{program} sent no schema")
        return 1000 * elapsed

    ours = "/pulumirpc.ResourceProvider/GetSchema"
    calls = [(PROVIDER, ours), (first, ours), (peer(), "/tfplugin5.Provider/GetSchema")]
    _warm_up, *rounds = ([milliseconds(*call) for call in calls] for _ in range(1 + STARTS))
    return [Sample(values, "ms") for values in zip(*rounds, strict=True)]


def memory(cloud: Cloud, first: Path) -> list[Sample]:
    """Of the same three: the highest peak of three commands, each engine working on ten groups at a time."""
    cloud.prepare("memory", {"web": 0.6})
    groups = [group("memory", f"web-{index}", "web") for index in range(100)]
    stacks = [Stack(cloud, "memory", provider) for provider in (PROVIDER, first)]
    module = Module(cloud, "memory", groups, "250ms")

    def peak_under_pulumi(stack: Stack) -> float:
        stack.declare(groups)
        return max(stack.run(*command, "--parallel=10").provider_peak_mib for command in PULUMI_COMMANDS)

    def peak_under_tofu() -> float:
        return max(module.run(*command, "-parallelism=10").provider_peak_mib for command in TOFU_COMMANDS)

    rounds = [[*map(peak_under_pulumi, stacks), peak_under_tofu()] for _ in range(MEMORY_ROUNDS)]
    return [Sample(values, "MiB") for values in zip(*rounds, strict=True)]


def stripped(program: Path) -> Sample:
    copy = Path(mkdtemp()) / "stripped"
    subprocess.run(["strip", "-o", copy, program], check=True)
    return Sample([copy.stat().st_size / 1e6], "MB")


def python_sdk() -> list[str]:
    """The peer here is pulumi-gcp's SDK. Sizes are without bytecode."""
    scratch = Path(mkdtemp())
    built = scratch / "built"
    subprocess.run([ROOT / "tools/build-sdks.sh", PROVIDER, scratch, "python"], check=True, stdout=subprocess.DEVNULL)
    (wheel,) = scratch.glob("python/*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--root-user-action=ignore", "--no-compile", "--target", built, wheel], check=True)

    def size(package: str) -> Sample:
        (installed,) = metadata.distributions(name=package, path=[str(built), *sys.path])
        return Sample([sum(file.size or 0 for file in installed.files or []) / MIB], "MiB")

    return versus("Python SDK, installed", size("pulumi_mig"), size("pulumi_gcp"), 30)
