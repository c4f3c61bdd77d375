"""How much a codec's picture counts against the position. It is fitted when an index is built."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rule:
    sharpness: float = 1.0  # the log odds that one unit of score is worth
    baseline: float = 0.0  # the share of a query's mean score that says nothing
    doubt: float = -1.4  # the log odds of "not in the index" against a score at that baseline
    spread_m: float = 15.0  # how far apart, on each axis, photos of one thing are taken
