"""Holds logged exchanges against the protobuf descriptors in the `yandexcloud` package.

Usage: yandex_api.py PACKAGE_FOLDER FILE_WITH_A_JSON_LIST_OF_EXCHANGES

Prints {"problems": [the problems of each exchange], "enums": [the values of each enum of an instance group]}.
"""

import json
import re
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

Exchange = dict[str, Any]

# Imported by name, since protobuf comes without type annotations.
annotations = import_module("google.api.annotations_pb2")
json_format = import_module("google.protobuf.json_format")
message_factory = import_module("google.protobuf.message_factory")
status = import_module("google.rpc.status_pb2")
groups = import_module("yandex.cloud.compute.v1.instancegroup.instance_group_pb2")
SERVICES = [
    *import_module(
        "yandex.cloud.compute.v1.instancegroup.instance_group_service_pb2"
    ).DESCRIPTOR.services_by_name.values(),
    *import_module("yandex.cloud.iam.v1.iam_token_service_pb2").DESCRIPTOR.services_by_name.values(),
]


def method_of(exchange: Exchange) -> Any:
    for method in (method for service in SERVICES for method in service.methods):
        rule = method.GetOptions().Extensions[annotations.http]
        pattern = re.sub(r"\{\w+\}", "[^/:]+", getattr(rule, exchange["method"].lower(), ""))
        if pattern and re.fullmatch(f"/yandex{pattern}", exchange["path"]):
            return method
    return None


def departures(what: str, given: Any, descriptor: Any, *, exactly: bool) -> Iterator[str]:
    """With `exactly`, it must also be what protobuf would write: no zeros, and 64-bit integers as strings."""
    try:
        message = json_format.ParseDict(given, message_factory.GetMessageClass(descriptor)())
    except (json_format.ParseError, TypeError) as error:
        yield f"{what}: {error}"
        return
    if exactly and json_format.MessageToDict(message) != given:
        yield f"{what} is not as protobuf writes it: {json.dumps(given)[:300]}"


def problems_of(exchange: Exchange) -> Iterator[str]:
    """The tests send bad requests of their own on purpose, so of those only the reply is judged."""
    is_from_the_provider = exchange["headers"].get("user-agent", "").startswith("pulumi-resource-mig/")
    code = None if exchange["corrupted"] else exchange["status"]
    if code not in (None, 200):
        yield from departures("error", exchange["reply"], status.Status.DESCRIPTOR, exactly=True)
    method = method_of(exchange)
    if method is None:
        if is_from_the_provider or code == 200:
            yield f"{exchange['method']} {exchange['path']} is not a method"
        return
    if is_from_the_provider:
        fields = exchange["query"] | (exchange.get("body") or {})
        yield from departures("request", fields, method.input_type, exactly=False)
    if code == 200:
        yield from departures("reply", exchange["reply"], method.output_type, exactly=True)


def enums(scope: Any, messages: Any) -> Iterator[list[str]]:
    yield from (list(enum.values_by_name) for enum in scope.enum_types_by_name.values())
    for message in messages:
        yield from enums(message, message.nested_types)


if __name__ == "__main__":
    exchanges = json.loads(Path(sys.argv[2]).read_bytes())
    found = {
        "problems": [list(problems_of(exchange)) for exchange in exchanges],
        "enums": list(enums(groups.DESCRIPTOR, groups.DESCRIPTOR.message_types_by_name.values())),
    }
    json.dump(found, sys.stdout)
