"""What a benchmark hands back, and the table that it is printed in."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from statistics import median
from typing import Any

HEADER = "| What | Figure | Target | Measured |\n|---|---|---|---|"


@dataclass(frozen=True, slots=True)
class Figure:
    """`measured` says in words what `value` came from. `details` appear only in the JSON."""

    what: str
    value: float
    unit: str
    measured: str
    at_most: float | None = None
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def met(self) -> bool | None:
        return None if self.at_most is None else self.value <= self.at_most

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"met": self.met}

    def as_row(self) -> str:
        target = "" if self.at_most is None else f"{self.at_most:g}{self.unit}"
        target += ", **missed**" if self.met is False else ""
        return f"| {self.what} | {rounded(self.value)}{self.unit} | {target} | {self.measured} |"


def rounded(value: float) -> str:
    """Three significant digits, and never an exponent."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.3g}" if abs(value) >= 0.001 else "0"


def ratio(measured: Iterable[float], baseline: Iterable[float]) -> float:
    """The median over rounds, each against the baseline's round next to it in time."""
    return median(a / b for a, b in zip(measured, baseline, strict=True))


def alternating(items: Sequence[Any], round: int) -> Sequence[Any]:
    return items[::-1] if round % 2 else items
