"""What it costs to compile the Go example against the SDK, from an empty build cache."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import mkdtemp

from .cloud import Cloud
from .figures import number, print_table
from .places import PROVIDER, ROOT
from .usage import measure

SDK = "example.com/pulumi-mig/sdk/go"
STEPS = [
    ("Pulumi's own SDK, which every Go program needs", ["github.com/pulumi/pulumi/sdk/v3/go/pulumi"]),
    ("Then our SDK and the program, with linking", ["-o", "program", "."]),
]


def report(_cloud: Cloud) -> None:
    folder = Path(mkdtemp())
    subprocess.run([ROOT / "tools/build-sdks.sh", PROVIDER, folder, "go"], check=True, stdout=subprocess.DEVNULL)
    for file in ["examples/go/main.go", "tools/pulumi-cli/go.mod", "tools/pulumi-cli/go.sum"]:
        shutil.copy(ROOT / file, folder)
    environment = {**os.environ, "GOCACHE": mkdtemp(), "GOPROXY": "off", "GOWORK": "off", "CGO_ENABLED": "0"}
    measure(["go", "mod", "edit", f"-require={SDK}@v0.0.0", f"-replace={SDK}=./go"], folder, environment)

    rows = []
    for name, arguments in STEPS:
        usage = measure(["go", "build", *arguments], folder, environment)
        peak = max(process.peak_mib for process in usage.processes)
        rows.append([name, f"{number(usage.seconds)} s", f"{number(peak)} MiB"])
    print_table(["Compiling a Go program", "Time", "Peak memory of the largest process"], rows)
