"""Retrieval measures, and 95% intervals over queries."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from placebits_core.arrays import Floats

RANKED = 10
DEEPEST = 20  # the paper measures precision down to here
Z_95 = 1.959964
CALIBRATION_BINS = 10

Interval = tuple[float, float]


def ratio_of(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def precision(hits: Sequence[bool], depth: int) -> float:
    return sum(hits[:depth]) / depth


def average_precision(hits: Sequence[bool], relevant: int, depth: int = RANKED) -> float:
    """One query's term of mAP at N (Ji et al. 2011, equation 40)."""
    found = enumerate(accumulate(hits[:depth]), start=1)
    total = sum(so_far / rank for rank, so_far in found if hits[rank - 1])
    return total / min(depth, relevant) if relevant else 0.0


def share_interval(share: float, count: int) -> Interval:
    """Wilson's interval, which stays honest near 0 and 1."""
    prior = Z_95**2 / count
    reach = Z_95 * math.sqrt(share * (1 - share) / count + prior / (4 * count))
    low, high = ((share + prior / 2 + side) / (1 + prior) for side in (-reach, reach))
    return max(low, 0.0), min(high, 1.0)


def mean_interval(values: Floats, least: float = 0.0) -> Interval:
    """The normal interval, for values from `least` to 1."""
    if len(values) < 2:
        return least, 1.0
    mean, reach = float(values.mean()), Z_95 * float(values.std(ddof=1)) / math.sqrt(len(values))
    return max(mean - reach, least), min(mean + reach, 1.0)


def ratio_interval(values: Floats, paired: Floats) -> Interval:
    """For the mean of `values` over the mean of `paired`, by the delta method. Two or more."""
    ratio = float(values.mean() / paired.mean())
    spread = float((values - ratio * paired).std(ddof=1) / paired.mean())
    reach = Z_95 * spread / math.sqrt(len(values))
    return max(ratio - reach, 0.0), ratio + reach


def calibration_error(probabilities: Floats, right: Floats) -> float:
    """The mean gap between the probability stated and the share right, over bins of the former."""
    bins = np.minimum(probabilities * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, probabilities - right)).sum() / len(right))
