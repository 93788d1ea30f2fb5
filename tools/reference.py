#!/usr/bin/env python3
"""Writes docs/reference from schema.json or, with --check, fails if the pages there are stale."""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

Spec = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
NOTICE = "<!-- Generated from schema.json by `make schema`. Do not edit. -->"
LEGEND = (
    "`a.b` is a member of an object, and `a[].b` one of each element of a list. A member is required only where its "
    "object is given. Names are spelled as in YAML and TypeScript."
)


class Row(NamedTuple):
    path: str
    kind: str
    marks: str
    description: str


class Reference:
    def __init__(self, schema: Spec) -> None:
        self.schema = schema

    def pages(self) -> dict[str, str]:
        """The text of each page, by file name."""
        resources, functions = by_family(self.schema["resources"]), by_family(self.schema["functions"])
        pages, index = {}, ["| Page | Holds |", "|---|---|"]

        def add(title: str, holds: list[str], blocks: list[str]) -> None:
            file = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", title).lower() + ".md"
            pages[file] = page(title, blocks)
            index.append(f"| [{title}]({file}) | {', '.join(holds)} |")

        for family, twins in resources.items():
            lookups = functions.pop(f"get{family}", {})
            blocks = [*self.resource(twins), *(self.function(lookups, twins) if lookups else [])]
            add(family, codes({**twins, **lookups}), blocks)
        yandex = functions.pop("getComputeInstanceGroup")
        add("Yandex", codes(yandex), list(self.function(yandex, {})))
        others = [block for twins in functions.values() for block in self.function(twins, {})]
        add("Functions", [name for twins in functions.values() for name in codes(twins)], others)
        settings = self.rows({"properties": self.schema["config"]["variables"]})
        usage = (
            "Set a key with `pulumi config set mig:KEY VALUE`, or as a property of a `pulumi:providers:mig` resource."
        )
        add("Configuration", ["every key of the provider"], [usage, table({"Provider": list(settings)})])
        return {**pages, "README.md": page("Reference", [LEGEND, "\n".join(index)])}

    def resource(self, twins: dict[str, Spec]) -> Iterator[str]:
        for token, spec in twins.items():
            yield f"**`{token}`**"
            yield spec["description"]
        inputs, outputs, queries = {}, {}, {}
        for token, spec in twins.items():
            given = spec["inputProperties"]
            inputs[token] = list(self.rows({"properties": given, "required": spec.get("requiredInputs", [])}))
            added = {name: one for name, one in spec["properties"].items() if name not in given}
            outputs[token] = list(self.rows({"properties": added}, is_input=False))
            queries[token] = list(self.rows(spec.get("listInputs", {})))
        yield from ["## Inputs", table(inputs), "## Outputs", "Every input is an output too.", table(outputs)]
        if any(queries.values()):
            yield from ["## List query", table(queries)]

    def function(self, twins: dict[str, Spec], resources: dict[str, Spec]) -> Iterator[str]:
        """A result does not repeat what the page already says of `resources`."""
        yield f"## {', '.join(codes(twins))}"
        yield "\n".join(f"- `{token}`: {spec['description']}" for token, spec in twins.items())
        yield from ["### Arguments", table({token: list(self.rows(spec["inputs"])) for token, spec in twins.items()})]
        known = {stem(row.path): row.kind for spec in resources.values() for row in self.rows(spec, is_input=False)}
        results = {token: list(self.rows(spec["outputs"], is_input=False)) for token, spec in twins.items()}
        shared = {row for rows in results.values() for row in rows if stem(row.path) in known}
        yield "### Result"
        yield listing(
            "With the meaning that the resource gives them", {row.path for row in shared if "." not in row.path}
        )
        reshaped = {row for row in shared if row.kind != known[stem(row.path)]}
        for kind in sorted({row.kind for row in reshaped}):
            yield listing(
                f"Unlike in the resource, each of these is a *{kind}*",
                {row.path for row in reshaped if row.kind == kind},
            )
        yield table({token: [row for row in rows if row not in shared] for token, rows in results.items()})

    def rows(self, spec: Spec, prefix: str = "", *, is_input: bool = True) -> Iterator[Row]:
        """Each property of an object type, followed by its members."""
        for name, member in spec.get("properties", {}).items():
            is_required = is_input and name in spec.get("required", [])
            marks = ", required" * is_required + ", secret" * member.get("secret", False)
            yield Row(prefix + name, kind_of(member), marks, member["description"])
            if reference := member.get("items", member).get("$ref"):
                inner = self.schema["types"][reference.removeprefix("#/types/")]
                yield from self.rows(inner, f"{prefix}{name}{'[]' * ('items' in member)}.", is_input=is_input)


def name_of(token: str) -> str:
    return token.rsplit(":", 1)[-1]


def bare(path: str) -> str:
    return path.replace("[]", "")


def stem(path: str) -> str:
    """As in pulumi-gcp, a lookup gives an object as a list of one, under a plural name."""
    return re.sub(r"[iesy]+\b", "", bare(path))


def listing(label: str, paths: set[str]) -> str:
    return f"{label}: `{'`, `'.join(sorted(paths))}`." if paths else ""


def codes(members: dict[str, Spec]) -> list[str]:
    return [f"`{name_of(token)}`" for token in members]


def by_family(members: dict[str, Spec]) -> dict[str, dict[str, Spec]]:
    """Puts each regional resource or function after its zonal or global twin."""
    families: dict[str, dict[str, Spec]] = {}
    for token in sorted(members, key=len):
        families.setdefault(re.sub(r"^(get)?Region(?=[A-Z])", r"\1", name_of(token)), {})[token] = members[token]
    return dict(sorted(families.items()))


def kind_of(spec: Spec) -> str:
    if "items" in spec:
        return f"list of {kind_of(spec['items'])}s"
    if "additionalProperties" in spec:
        return f"map of {kind_of(spec['additionalProperties'])}s"
    return str(spec.get("type", "object"))


def table(rows_by_token: dict[str, list[Row]]) -> str:
    """One table for twins. A row that they do not share says whose it is, unless its parent's row does."""
    distinct = dict.fromkeys(row for rows in rows_by_token.values() for row in rows)
    lines = []
    for row in sorted(distinct, key=lambda row: bare(row.path).split(".")):
        owners = [token for token, rows in rows_by_token.items() if row in rows]
        parent = row.path.rpartition(".")[0].removesuffix("[]")
        could_have = [rows for rows in rows_by_token.values() if not parent or any(one.path == parent for one in rows)]
        whose = f"*{name_of(owners[0])} only.* " if len(owners) < len(could_have) else ""
        description = " ".join(row.description.split()).replace("|", "\\|")
        lines.append(f"| `{row.path}` | {row.kind}{row.marks} | {whose}{description} |")
    return "\n".join(["| Property | Type | Description |", "|---|---|---|", *lines]) if lines else ""


def page(title: str, blocks: list[str]) -> str:
    return "\n\n".join([NOTICE, f"# {title}", *filter(None, blocks)]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if a page is stale")
    checks = parser.parse_args().check
    folder = ROOT / "docs" / "reference"
    wanted = Reference(json.loads((ROOT / "schema.json").read_text("utf-8"))).pages()
    present = {path.name: path.read_text("utf-8") for path in folder.glob("*.md")}
    stale = sorted(name for name in wanted.keys() | present.keys() if wanted.get(name) != present.get(name))
    if checks and stale:
        sys.exit(f"docs/reference is stale ({', '.join(stale)}): run `make schema`")
    for name in stale:
        if name in wanted:
            folder.mkdir(exist_ok=True)
            (folder / name).write_text(wanted[name], "utf-8", newline="\n")
        else:
            (folder / name).unlink()


if __name__ == "__main__":
    main()
