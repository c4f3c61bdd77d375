"""What every part of the suite reports, and its Markdown."""

from collections.abc import Iterable
from dataclasses import dataclass

HEADINGS = ("What", "CPU time", "Beside", "Its CPU time", "Ratio", "Note")


@dataclass(frozen=True)
class Row:
    """CPU-seconds for the same work, ours and a peer's or a baseline's."""

    what: str
    ours_s: float
    peer: str
    peer_s: float
    note: str = ""

    @property
    def ratio(self) -> float:
        """Our speed over the peer's: above 1, we are faster."""
        return self.peer_s / self.ours_s

    def cells(self) -> tuple[str, ...]:
        ours, theirs = duration(self.ours_s), duration(self.peer_s)
        return self.what, ours, self.peer, theirs, figure(self.ratio), self.note


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.{1 if value >= 10 else 2}f}"


def duration(seconds: float) -> str:
    unit, per_s = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{figure(seconds * per_s)} {unit}"


def line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def table(rows: Iterable[Row]) -> str:
    rule = "|" + "---|" * len(HEADINGS)
    return "\n".join([line(HEADINGS), rule, *(line(row.cells()) for row in rows)])
