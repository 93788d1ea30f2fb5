"""Samples, and the Markdown in which they are reported."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

MIB = 1 << 20


def number(value: float) -> str:
    """Three significant digits, and more only before the decimal point."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Sample:
    values: Sequence[float]
    unit: str
    by_mean: bool = False

    @property
    def centre(self) -> float:
        return statistics.mean(self.values) if self.by_mean else statistics.median(self.values)

    def __str__(self) -> str:
        text = f"{number(self.centre)} {self.unit}".strip()
        if self.by_mean:
            text = f"mean {text}, median {number(statistics.median(self.values))}"
        low, high = number(min(self.values)), number(max(self.values))
        return text if low == high else f"{text} [{low} to {high}]"


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def versus(measure: str, ours: Sample, peer: Sample, factor: int) -> list[str]:
    """A row for a target of at most 1/`factor` of the peer's figure."""
    ratio = peer.centre / ours.centre
    return [measure, str(ours), str(peer), f"1/{number(ratio)}", f"1/{factor}: {verdict(ratio >= factor)}"]


VERSUS_HEADINGS = ["Measure", "mig", "Peer", "Ratio", "Target"]


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [f"| {' | '.join(map(str, row))} |" for row in [headings, *rows]]
    lines.insert(1, "|---" * len(headings) + "|")
    print("\n".join(lines), end="\n\n", flush=True)
