"""Prints the serialized protobuf files of the `pulumi` package, as a JSON list of lists of bytes.

Usage: descriptors.py PACKAGE_FOLDER
"""

import ast
import json
import sys
from pathlib import Path


def serialized_file(module: Path) -> bytes:
    for node in ast.walk(ast.parse(module.read_bytes())):
        match node:
            case ast.Call(ast.Attribute(attr="AddSerializedFile"), [ast.Constant(bytes() as descriptor)]):
                return descriptor
    raise ValueError(f"{module} holds no descriptor")


if __name__ == "__main__":
    modules = sorted(Path(sys.argv[1], "runtime", "proto").glob("*_pb2.py"))
    json.dump([list(serialized_file(module)) for module in modules], sys.stdout)
