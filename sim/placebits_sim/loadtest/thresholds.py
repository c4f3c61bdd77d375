"""Bounds on a run's figures, which decide its exit status and guide a search."""

import math
from dataclasses import dataclass
from typing import Self

from placebits_core.errors import PlacebitsError, unknown_name
from placebits_sim.loadtest.results import Figures

BOUNDED = (
    *("latency_p50_ms", "latency_p90_ms", "latency_p99_ms", "latency_p999_ms", "latency_max_ms"),
    *("errors", "error_share", "achieved_qps", "top1", "changed_answers"),
    *("download_errors", "download_p99_ms"),
)
SHARES = ("error_share", "top1")


@dataclass(frozen=True)
class Threshold:
    key: str
    bound: float
    at_most: bool = True

    def __post_init__(self) -> None:
        if self.key not in BOUNDED:
            raise unknown_name("figure", self.key, BOUNDED)
        if self.key in SHARES and self.bound > 1:
            raise PlacebitsError(f"{self.key} is a share from 0 to 1. For 5%, write 0.05.")

    @classmethod
    def parse(cls, text: str, at_most: bool) -> Self:
        key, _, written = text.partition("=")
        try:
            bound = float(written)
        except ValueError:
            bound = math.nan
        if not 0 <= bound < math.inf:
            raise PlacebitsError(
                f"{text!r} is not a threshold. Write a figure and a plain number, as in "
                "latency_p99_ms=50."
            )
        return cls(key.strip().lower(), bound, at_most)

    def breach(self, figures: Figures) -> str | None:
        """A figure that could not be measured meets no threshold."""
        value = getattr(figures, self.key)
        if value is None:
            return f"{self.key} could not be measured."
        if value > self.bound if self.at_most else value < self.bound:
            side = "over" if self.at_most else "under"
            return f"{self.key} is {value:,.6g}, which is {side} {self.bound:,.6g}."
        return None


def breaches_of(figures: Figures, thresholds: tuple[Threshold, ...]) -> list[str]:
    """A run with no answer at all fails, whatever was asked of it."""
    breaches = [breach for each in thresholds if (breach := each.breach(figures))]
    return breaches if figures.ok else ["No query was answered.", *breaches]
