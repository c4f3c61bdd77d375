"""The search for the highest rate that meets an objective."""

import math
from collections.abc import Sequence

from placebits_sim.loadtest.options import MAX_RATE_QPS
from placebits_sim.loadtest.results import Trial

PRECISION = 1.05  # the search ends when a rate that failed is within this of one that passed
MAX_HALVINGS = 6


def next_rate(trials: Sequence[Trial]) -> float | None:
    """Double or halve until one rate has passed and one has failed, then close in between them."""
    passed = max((trial.rate_qps for trial in trials if not trial.breaches), default=None)
    failed = min((trial.rate_qps for trial in trials if trial.breaches), default=None)
    if passed and failed:
        return float(f"{math.sqrt(passed * failed):.3g}") if failed > PRECISION * passed else None
    if passed:
        return min(2 * passed, MAX_RATE_QPS) if passed < MAX_RATE_QPS else None
    return failed / 2 if failed and len(trials) <= MAX_HALVINGS else None
