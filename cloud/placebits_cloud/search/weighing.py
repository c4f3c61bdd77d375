"""Bayes' rule over "the photo shows what reference i shows" and "it shows nothing in the index".

The picture's evidence for a reference is exp(sharpness × score). The position's is the density of
the fix around the place where the reference was taken. A landmark's chance is the sum over its
photos. A photo with no landmark is right if the query was taken within SAME_PLACE_M of it.
"""

import math

import numpy as np
from numba import njit

from placebits_cloud.index.references import FEWEST_PLACES, SAME_PLACE_M, References
from placebits_core.arrays import Floats, Ints

X, Y, PRIOR, PRIOR_WITHOUT_FIX, LANDMARK, SHARE_OF_MEAN = range(6)  # the rows of a region's spots

MARGIN_PRIOR = 0.25  # a phone that only says "this region" is seldom at a landmark outside it
WILD_FIXES, WILD_M = 0.02, 300.0  # some fixes are far worse than they claim
ANYWHERE = 1 / 2000.0**2  # per m², the density of photos taken away from every reference
SHORTLIST = 32  # of unlabelled references, between which overlaps are worked out


def spots_of(references: References) -> Floats:
    """What the weighing needs of each reference, as one array, since each argument slows a call."""
    # A place with four times the photos is taken to be asked about twice as often.
    prior = references.peer_counts**-0.5
    inside = prior * np.where(references.table["in_margin"], MARGIN_PRIOR, 1)
    priors = prior / prior.sum(), inside / inside.sum()
    # Among very few places the right one would be most of the mean, so the missing ones count 0.
    share = min(references.places_among() / FEWEST_PLACES, 1) / len(references)
    rows = *references.xy.T, *priors, references.landmarks, np.full(len(references), share)
    return np.ascontiguousarray(rows)


@njit(cache=True, error_model="numpy")
def posterior(
    scores: Floats, spots: Floats, where: tuple[float, float, float], rule: tuple[float, ...]
) -> Floats:
    """The chance of each reference, and after them the chance of none."""
    sharpness, baseline, doubt, spread_m = rule
    count = len(scores)
    chances = np.empty(count + 1)
    chances[count] = _position_evidence(chances, spots, where, spread_m)
    best, mean = -np.inf, 0.0
    for row in range(count):
        best, mean = max(best, scores[row]), mean + scores[row] * spots[SHARE_OF_MEAN, row]
    nothing = doubt + sharpness * baseline * mean
    ceiling = max(sharpness * best, nothing)  # taken off every exponent, so that none overflows
    chances[count] *= math.exp(nothing - ceiling)
    total = chances[count]
    for row in range(count):
        chances[row] *= math.exp(sharpness * scores[row] - ceiling)
        total += chances[row]
    for row in range(count + 1):
        chances[row] /= total
    return chances


@njit(cache=True, error_model="numpy")
def _position_evidence(
    evidence: Floats, spots: Floats, where: tuple[float, float, float], spread_m: float
) -> float:
    """Fill in each reference's prior times the density of the fix, and return that of none."""
    x, y, variance = where
    count = spots.shape[1]
    if variance == np.inf:
        for row in range(count):
            evidence[row] = spots[PRIOR_WITHOUT_FIX, row]
        return 1.0
    variance += spread_m**2
    total = located = 0.0
    for row in range(count):
        squared = (spots[X, row] - x) ** 2 + (spots[Y, row] - y) ** 2
        if not math.isnan(squared):
            density = WILD_FIXES / (math.pi * WILD_M**2 * (1 + squared / WILD_M**2) ** 2)
            if squared < 50 * variance:  # beyond it the Gaussian adds nothing
                density += math.exp(-squared / (2 * variance)) / (2 * math.pi * variance)
            evidence[row] = spots[PRIOR, row] * density
            total, located = total + evidence[row], located + spots[PRIOR, row]
    mean = total / located
    for row in range(count):
        if math.isnan(spots[X, row]):  # the fix speaks neither for it nor against it
            evidence[row] = spots[PRIOR, row] * (mean + ANYWHERE)
    return mean + ANYWHERE


@njit(cache=True, error_model="numpy")
def best_matches(
    scores: Floats,
    spots: Floats,
    where: tuple[float, float, float],
    rule: tuple[float, ...],
    top: int,
) -> tuple[Floats, float]:
    """Rows of reference, score and probability, one a landmark; and the chance of none."""
    chances = posterior(scores, spots, where, rule)
    count = len(scores)
    right = np.full(count, -1.0)  # the chance that each reference is a right answer
    shown = np.arange(count)  # the photo that stands for its landmark
    unlabelled = False
    for row in range(count):
        first = int(spots[LANDMARK, row])
        if first < 0:
            right[row], unlabelled = chances[row], True
        else:
            right[first] = max(right[first], 0.0) + chances[row]
            if chances[row] > chances[shown[first]]:
                shown[first] = row
    if unlabelled:
        _credit_neighbours(right, chances, spots, where, rule[3])
    leaders = _largest(right, top)
    matches = np.empty((len(leaders), 3))
    for rank, leader in enumerate(leaders):
        row = shown[leader]
        matches[rank, 0], matches[rank, 1], matches[rank, 2] = row, scores[row], right[leader]
    return matches, chances[count]


@njit(cache=True, error_model="numpy")
def _credit_neighbours(
    right: Floats,
    chances: Floats,
    spots: Floats,
    where: tuple[float, float, float],
    spread_m: float,
) -> None:
    """Give each likely unlabelled reference the chance that the query was taken close to it."""
    x, y, variance = where
    # If reference i is the one, the camera stood between it and the fix, nearer the surer.
    pull = spread_m**2 / (spread_m**2 + variance)
    softness_m = 0.6 * spread_m * math.sqrt(1 - pull) + 1  # a logistic this wide is about Gaussian
    likely = _largest(right, SHORTLIST)
    placed = [row for row in likely if spots[LANDMARK, row] < 0 and not math.isnan(spots[X, row])]
    for answer in placed:
        total = 0.0
        for row in placed:
            east = spots[X, row] + pull * (x - spots[X, row]) - spots[X, answer]
            north = spots[Y, row] + pull * (y - spots[Y, row]) - spots[Y, answer]
            beyond = (math.sqrt(east * east + north * north) - SAME_PLACE_M) / softness_m
            if beyond < 12:
                total += chances[row] / (1 + math.exp(beyond))
        right[answer] = max(total, chances[answer] * 1e-6)
    for row in range(len(right)):  # and none that missed the shortlist may overtake them
        if spots[LANDMARK, row] < 0 and right[row] == chances[row] and len(placed):
            right[row] *= 1.0 if math.isnan(spots[X, row]) else 1e-6


@njit(cache=True)
def _largest(values: Floats, count: int) -> Ints:
    """The places of the largest values that are not negative, in falling order."""
    places, found = np.empty(count + 1, np.int64), 0
    for place in range(len(values)):
        if values[place] >= 0:
            slot = found
            while slot and values[places[slot - 1]] < values[place]:
                places[slot] = places[slot - 1]
                slot -= 1
            places[slot] = place
            found = min(found + 1, count)
    return places[:found]
