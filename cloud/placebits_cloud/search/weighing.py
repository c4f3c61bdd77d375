"""Bayes' rule over "the photo shows what reference i shows" and "it shows nothing in the index".

The picture's evidence for a reference is exp(sharpness × score). The position's is the density of
the fix around the place where the reference was taken.

Every reference is weighed for every query. The loops are in float32 and have no branches or calls,
so that the processor takes 8 or 16 references at a step. numba makes float64 of any sum with a
Python number in it, hence the casts.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32

from placebits_cloud.index.references import FEWEST_PLACES, References
from placebits_core.arrays import Floats, Ints
from placebits_core.compiling.compiled import compiled

X, Y, PRIOR, PRIOR_WITHOUT_FIX = range(4)

MARGIN_PRIOR = 0.25  # a phone that only says "this region" is seldom at a landmark outside it
WILD_FIXES, WILD_M = 0.02, 300.0  # some fixes are far worse than they claim
ANYWHERE = 1 / 2000.0**2  # per m², the density of photos taken away from every reference
UNPLACED_M = 1e8  # the x and y of a reference with no position: no fix is near it

# The best picture's evidence is 2 to the LIFT, which leaves float32 room below it for ranking
# references that are 10⁵⁰ times less likely. No evidence falls below 2 to the FLOOR.
LIFT, FLOOR = 100, -70

Where = tuple[float, float, float]  # Whereabouts
RuleValues = tuple[float, ...]  # the fields of a Rule


class Spots(NamedTuple):
    """What the weighing needs of a region's references."""

    columns: Floats  # X, Y, PRIOR and PRIOR_WITHOUT_FIX, each a row with a number for each
    runs: Ints  # rows of a landmark's number, and the start and end of a run of its photos
    unlabelled: Ints
    landmarks: int
    share_of_mean: float  # that each reference has in a query's mean score
    placed_prior: float  # the sum over those with a position


def spots_of(references: References) -> Spots:
    # A place with four times the photos is taken to be asked about twice as often.
    prior = references.peer_counts**-0.5
    inside = prior * np.where(references.table["in_margin"].to_numpy(), MARGIN_PRIOR, 1)
    xy = np.where(references.located, references.xy.T, UNPLACED_M)
    columns = np.array([*xy, prior / prior.sum(), inside / inside.sum()], float32)
    firsts = references.landmarks
    starts = np.flatnonzero(np.diff(firsts, prepend=-2))
    labelled = firsts[starts] >= 0
    names, numbers = np.unique_inverse(firsts[starts[labelled]])
    runs = np.column_stack([numbers, starts[labelled], np.append(starts[1:], len(prior))[labelled]])
    return Spots(
        columns,
        runs.astype(np.uint32),
        np.flatnonzero(firsts < 0).astype(np.uint32),
        len(names),
        # Among very few places the right one would be most of the mean, so the missing count 0.
        min(references.places_among() / FEWEST_PLACES, 1) / len(references),
        float(1 - prior[~references.located].sum() / prior.sum()),
    )


def posterior(scores: Floats, spots: Spots, where: Where, rule: RuleValues) -> Floats:
    """The chance of each reference, and after them the chance of none."""
    odds = np.empty(len(scores) + 1, float32)
    total = weigh(scores, spots, where, rule, odds)
    chances: Floats = odds.astype(float) / total
    return chances


@compiled
def weigh(scores: Floats, spots: Spots, where: Where, rule: RuleValues, odds: Floats) -> float:
    """Fill in the odds of each reference and after them those of none, and return their sum."""
    sharpness, baseline, doubt, spread_m = rule
    count = len(scores)
    odds[count] = _position_evidence(odds, spots, where, spread_m)
    highest, summed = np.int32(-(2**31)), float32(0)
    for row in range(count):  # the maximum of floats does not vectorise, but that of integers does
        highest = max(highest, _sortable(float32(scores[row]).view(np.int32)))
        summed += scores[row]
    nothing = doubt + sharpness * baseline * summed * spots.share_of_mean
    # Taken off every exponent, so that none overflows.
    ceiling = max(sharpness * np.int32(_sortable(highest)).view(float32), nothing)
    odds[count] *= exp(float32(nothing - ceiling), LIFT)
    total = odds[count]
    for row in range(count):
        odds[row] *= exp(float32(sharpness) * scores[row] - float32(ceiling), LIFT)
        total += odds[row]
    return float(total)


@compiled
def _sortable(bits: np.int32) -> np.int32:
    """A float's bits as an integer that sorts as the float does, and back again."""
    return np.int32(bits ^ bits >> 31 & 2**31 - 1)


@compiled
def _position_evidence(evidence: Floats, spots: Spots, where: Where, spread_m: float) -> float:
    """Fill in each reference's prior times the density of the fix, and return that of none."""
    columns, variance = spots.columns, where[2] + spread_m * spread_m
    count = columns.shape[1]
    if variance == np.inf:
        for row in range(count):
            evidence[row] = columns[PRIOR_WITHOUT_FIX, row]
        return 1.0
    x, y, total = float32(where[0]), float32(where[1]), float32(0)
    peak, fall = float32(1 / (2 * math.pi * variance)), float32(-1 / (2 * variance))
    for row in range(count):
        east, north = columns[X, row] - x, columns[Y, row] - y
        squared = east * east + north * north
        tail = float32(WILD_M * WILD_M) + squared
        wild = float32(WILD_FIXES * WILD_M * WILD_M / math.pi) / (tail * tail)
        evidence[row] = columns[PRIOR, row] * (wild + peak * exp(fall * squared, 0))
        total += evidence[row]
    mean = total / spots.placed_prior + ANYWHERE
    if spots.placed_prior < 1:
        for row in range(count):
            if columns[X, row] == UNPLACED_M:  # the fix speaks neither for it nor against it
                evidence[row] = columns[PRIOR, row] * mean
    return float(mean)


@compiled
def exp(power: float32, lift: int) -> float32:
    """e to the power, times 2 to the lift, to float32's precision. math.exp does not vectorise."""
    twos = max(power * float32(1 / math.log(2)), float32(FLOOR - lift))
    whole = np.rint(twos)
    rest = (twos - whole) * float32(math.log(2))
    series = float32(1 / 24) + rest * (float32(1 / 120) + rest * float32(1 / 720))
    series = float32(1 / 2) + rest * (float32(1 / 6) + rest * series)
    scale: float32 = np.int32(np.int32(whole) + lift + 127 << 23).view(float32)  # 2 ** whole + lift
    return float32(scale * (float32(1) + rest * (float32(1) + rest * series)))
