"""Either provider as a child process, spoken to over gRPC with no engine in between."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import grpc

from .cloud import Cloud

OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
# Terraform's plugins start only if they find this published constant.
TERRAFORM_HANDSHAKE = {
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5",
}


@contextmanager
def started(program: Path, cloud: Cloud) -> Iterator[grpc.Channel]:
    environment = {**cloud.environment("none", "beta"), **TERRAFORM_HANDSHAKE, "TMPDIR": tempfile.gettempdir()}
    with subprocess.Popen(
        [program], env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            assert process.stdout is not None
            # Pulumi's plugins print a port, and Terraform's `1|5|unix|PATH|grpc|`.
            fields = process.stdout.readline().strip().split("|")
            address = f"127.0.0.1:{fields[0]}" if len(fields) == 1 else f"unix:{fields[3]}"
            with grpc.insecure_channel(address, OPTIONS) as channel:
                yield channel
        finally:
            process.kill()
