"""Prints the properties of resources and functions in a generated Pulumi SDK, from its type annotations.

Usage: sdk_surface.py PACKAGE_FOLDER MODULE/NAME...

The result maps each name that the SDK has to its properties at every depth, such as
{"input versions[].name": "optional string", "output versions": "required list of InstanceGroupManagerVersion"}.
"""

import ast
import json
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

SCALARS = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "Any": "any"}

# Each property's name on the wire, and its annotation.
Members = dict[str, ast.expr]


@cache
def definitions(file: Path) -> dict[str, str]:
    """The source of each top-level class and function. Parsing only those that are used saves many seconds."""
    blocks = re.split(r"^(?=(?:class|def) \w+[(:]|@)", file.read_text(encoding="utf-8"), flags=re.MULTILINE)
    return {found[1]: block for block in blocks if (found := re.match(r"(?:class|def) (\w+)", block))}


def class_members(file: Path, name: str) -> Members:
    members: Members = {}
    for method in ast.iter_child_nodes(ast.parse(definitions(file)[name]).body[0]):
        if isinstance(method, ast.FunctionDef) and method.returns:
            for decorator in method.decorator_list:
                match decorator:
                    case ast.Attribute(attr="getter"):
                        members[method.name] = method.returns
                    case ast.Call(ast.Attribute(attr="getter"), [], [ast.keyword("name", ast.Constant(str() as key))]):
                        members[key] = method.returns
    return members


def function_arguments(file: Path, name: str) -> Members:
    """The SDK declares every argument of a function as optional, whatever its schema said."""
    source = definitions(file)[name]
    annotations = {node.arg: node.annotation for node in ast.walk(ast.parse(source)) if isinstance(node, ast.arg)}
    passed = re.findall(r"__args__\['(\w+)'\] = (\w+)", source)
    return {key: annotation for key, argument in passed if (annotation := annotations[argument])}


def unwrap(annotation: ast.expr) -> tuple[ast.expr, bool]:
    """The annotation without Pulumi's wrappers, and whether it is optional."""
    match annotation:
        case ast.Constant(str() as quoted):
            return unwrap(ast.parse(quoted, mode="eval").body)
        case ast.Subscript(ast.Attribute(attr="Input" | "Output"), inner):
            return unwrap(inner)
        case ast.Subscript(ast.Name("Union"), ast.Tuple([first, *_])):
            return unwrap(first)
        case ast.Subscript(ast.Name("Optional"), inner):
            return unwrap(inner)[0], True
    return annotation, False


def shape(module: Path, annotation: ast.expr, path: str) -> tuple[str, dict[str, str]]:
    """The name of a type, and the properties within it."""
    match unwrap(annotation)[0]:
        case ast.Subscript(ast.Name("Sequence"), element):
            name, within = shape(module, element, f"{path}[]")
            return f"list of {name}", within
        case ast.Subscript(ast.Name("Mapping"), ast.Tuple([_, value])):
            name, within = shape(module, value, f"{path}[]")
            return f"map of {name}", within
        case ast.Attribute(attr=name) | ast.Name(name) if name in SCALARS:
            return SCALARS[name], {}
        case ast.Attribute(ast.Name("outputs"), name):
            members = class_members(module / "outputs.py", name)
            return name.removesuffix("Result"), dict(flatten(module, members, f"{path}."))
        case ast.Name(name):
            members = class_members(module / "_inputs.py", name)
            return name.removesuffix("Args"), dict(flatten(module, members, f"{path}."))
    raise ValueError(f"{path}: cannot read {ast.unparse(annotation)}")


def flatten(module: Path, members: Members, prefix: str) -> Iterator[tuple[str, str]]:
    for key, annotation in members.items():
        name, within = shape(module, annotation, prefix + key)
        yield prefix + key, f"{'optional' if unwrap(annotation)[1] else 'required'} {name}"
        yield from within.items()


def surface(package: Path, member: str) -> dict[str, str] | None:
    folder, name = member.split("/")
    module = package if folder == "index" else package / folder
    file = next((file for file in module.glob("*.py") if file.stem.replace("_", "") == name.lower()), None)
    if file is None:
        return None
    if name[0].isupper():
        inputs, outputs = class_members(file, f"{name}Args"), class_members(file, name)
    else:
        inputs, outputs = function_arguments(file, file.stem), class_members(file, f"{name[0].upper()}{name[1:]}Result")
    return dict(flatten(module, inputs, "input ")) | dict(flatten(module, outputs, "output "))


if __name__ == "__main__":
    surfaces = {member: surface(Path(sys.argv[1]), member) for member in sys.argv[2:]}
    json.dump({member: found for member, found in surfaces.items() if found is not None}, sys.stdout)
