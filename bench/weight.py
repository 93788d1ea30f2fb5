"""What a provider costs before it does any work, and while it holds 100 groups."""

import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path
from tempfile import mkdtemp

from .cloud import Cloud, group
from .engines import Module, Stack
from .figures import MIB, VERSUS_HEADINGS, Sample, print_table, versus
from .places import PROVIDER, ROOT, TOOLS, peer
from .plugins import started

STARTS = 21
IMPORTS = 11
MEMORY_ROUNDS = 3
IMPORT_TIMER = """
import pulumi, time
began = time.perf_counter()
__import__({package!r}).compute.InstanceGroupManager
print(time.perf_counter() - began)
"""


def report(cloud: Cloud) -> None:
    print_table(VERSUS_HEADINGS, [start_up(cloud), memory(cloud), binary(), *python_sdk()])


def start_up(cloud: Cloud) -> list[str]:
    def milliseconds(program: Path, method: str) -> float:
        began = time.perf_counter()
        with started(program, cloud) as channel:
            schema = channel.unary_unary(method)(b"")
            elapsed = time.perf_counter() - began
        if b"ersions" not in schema:
            raise RuntimeError(f"{program} sent no schema")
        return 1000 * elapsed

    calls = [(PROVIDER, "/pulumirpc.ResourceProvider/GetSchema"), (peer(), "/tfplugin5.Provider/GetSchema")]
    _warm_up, *rounds = ([milliseconds(*call) for call in calls] for _ in range(1 + STARTS))
    ours, theirs = (Sample(values, "ms") for values in zip(*rounds, strict=True))
    return versus("Start to first schema reply", ours, theirs, 25)


def memory(cloud: Cloud) -> list[str]:
    """The highest peak of three commands, both engines working on ten groups at a time."""
    cloud.prepare("memory", {"web": 0.6})
    groups = [group("memory", f"web-{index}", "web") for index in range(100)]
    stack, module = Stack(cloud, "memory"), Module(cloud, "memory", groups, "250ms")
    stack.declare(groups)
    pulumi = [["up", "--skip-preview"], ["preview", "--refresh", "--expect-no-changes"], ["destroy", "--skip-preview"]]
    tofu = [["apply", "-auto-approve"], ["plan", "-detailed-exitcode"], ["destroy", "-auto-approve"]]
    ours, theirs = [], []
    for _ in range(MEMORY_ROUNDS):
        ours.append(max(stack.run(*command, "--parallel=10").provider_peak_mib for command in pulumi))
        theirs.append(max(module.run(*command, "-parallelism=10").provider_peak_mib for command in tofu))
    return versus("Peak memory, 100 groups", Sample(ours, "MiB"), Sample(theirs, "MiB"), 10)


def binary() -> list[str]:
    def stripped(program: Path) -> Sample:
        copy = Path(mkdtemp()) / "stripped"
        subprocess.run(["strip", "-o", copy, program], check=True)
        return Sample([copy.stat().st_size / 1e6], "MB")

    return versus("Stripped binary", stripped(PROVIDER), stripped(peer()), 10)


def python_sdk() -> list[list[str]]:
    """The peer here is pulumi-gcp's SDK. Sizes are without bytecode, and imports with it."""
    scratch = Path(mkdtemp())
    built, generated = scratch / "built", scratch / "generated"
    subprocess.run([ROOT / "tools/build-sdks.sh", PROVIDER, scratch, "python"], check=True, stdout=subprocess.DEVNULL)
    (wheel,) = scratch.glob("python/*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--root-user-action=ignore", "--no-compile", "--target", built, wheel], check=True)
    subprocess.run([TOOLS / "bin/sdkgen", ROOT / "schema.json", "python", generated], check=True)
    # An SDK reads its version from there.
    (record,) = built.glob("*.dist-info")
    (generated / record.name).symlink_to(record)

    def size(package: str) -> Sample:
        (installed,) = metadata.distributions(name=package, path=[str(built), *sys.path])
        return Sample([sum(file.size or 0 for file in installed.files or []) / MIB], "MiB")

    def import_milliseconds(package: str, folder: Path) -> float:
        command = [sys.executable, "-c", IMPORT_TIMER.format(package=package)]
        environment = {"PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
        return 1000 * float(subprocess.check_output(command, env=environment, cwd=folder))

    imports = [("pulumi_mig", built), ("pulumi_mig", generated), ("pulumi_gcp", scratch)]
    _compiling, *rounds = ([import_milliseconds(*one) for one in imports] for _ in range(1 + IMPORTS))
    of_built, of_generated, theirs = (Sample(values, "ms") for values in zip(*rounds, strict=True))
    return [
        versus("Python SDK, installed", size("pulumi_mig"), size("pulumi_gcp"), 30),
        versus("Its import beyond `pulumi`, from `make sdks`", of_built, theirs, 10),
        versus("The same, as Pulumi's generator leaves it", of_generated, theirs, 10),
    ]
