#!/usr/bin/env python3
"""Draws the demo's bad release as a terminal in SVG. Its argument is a file with the output of tools/demo.sh."""

import re
import sys
from html import escape
from pathlib import Path
from textwrap import wrap

COLUMNS = 108
CHARACTER_WIDTH = 7.9
LINE_HEIGHT = 17
MARGIN = 16
COLOURS = {
    r"^\$ .*": "#79c0ff",
    r"BAKING|▶|baking, .*": "#e3b341",
    r"ROLLING_BACK|✗|failed at stage \d+ of \d+|\d+ unhealthy": "#ff7b72",
    r"✓|●+|It was rolled back": "#7ee787",
}
COLOURED = re.compile("|".join(f"({pattern})" for pattern in COLOURS))


def first_with(texts: list[str], words: str) -> list[str]:
    """The lines of the first of `texts` that holds `words`."""
    for text in texts:
        if words in text:
            return text.strip().splitlines()
    sys.exit(f"the demo's output has no `{words}`")


def scene(demo: str) -> list[str]:
    sections = demo.split("\n=== ")
    watch = "\n".join(first_with(sections, "Release a bad version"))
    frames = re.split(r"^projects/.*\n", watch, flags=re.MULTILINE)
    printed = first_with(sections, "What pulumi printed")
    verdict = [line.strip(" \t*") for line in printed if re.search("could not update|It was rolled back", line)]
    return [
        "$ pulumi-resource-mig rollout status web --watch",
        *(line for line in first_with(frames, "BAKING") if line),
        "",
        *(line for line in first_with(frames, "ROLLING_BACK") if line),
        "",
        "$ pulumi up    # in another terminal",
        *verdict,
    ]


def coloured(line: str) -> str:
    def paint(found: re.Match[str]) -> str:
        colour = list(COLOURS.values())[(found.lastindex or 1) - 1]
        return f'<tspan fill="{colour}">{found[0]}</tspan>'

    return COLOURED.sub(paint, escape(line, quote=False))


def svg(lines: list[str]) -> str:
    rows = [row for line in lines for row in wrap(line, COLUMNS, subsequent_indent="  ") or [""]]
    width = round(COLUMNS * CHARACTER_WIDTH) + 2 * MARGIN
    height = len(rows) * LINE_HEIGHT + 2 * MARGIN
    texts = (
        f'<text x="{MARGIN}" y="{MARGIN + LINE_HEIGHT * number - 4}" xml:space="preserve">{coloured(row)}</text>'
        for number, row in enumerate(rows, start=1)
    )
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" viewBox="0 0 {width} {height}">',
            '<rect width="100%" height="100%" rx="8" fill="#0d1117"/>',
            '<g font-family="Menlo, Consolas, \'DejaVu Sans Mono\', monospace" font-size="13" fill="#e6edf3">',
            *texts,
            "</g></svg>",
        ]
    )


if __name__ == "__main__":
    print(svg(scene(Path(sys.argv[1]).read_text("utf-8"))))
