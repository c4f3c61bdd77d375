"""From the odds of each reference to the likeliest answers.

A landmark's chance is the sum over its photos. A photo with no landmark is right if the query was
taken within SAME_PLACE_M of it. The candidates are the landmarks, and after them those photos.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy import float32

from placebits_cloud.index.references import SAME_PLACE_M
from placebits_cloud.search.weighing import UNPLACED_M, RuleValues, Spots, Where, X, Y, exp, weigh
from placebits_core.arrays import Floats, Ints
from placebits_core.compiling.compiled import compiled, int64
from placebits_core.limits import MAX_TOP

SHORTLIST = 32  # of unlabelled references, between which overlaps are worked out
OUT_OF_THE_RUNNING = 1e-6
LAST_PLACE = 2**32 - 1


class Tally(NamedTuple):
    """Room to work in, for one thread and any region up to some size."""

    odds: Floats  # of each reference
    right: Floats  # the odds that each candidate is right
    shown: Ints  # the key of the photo that stands for each landmark
    cameras: Floats  # for the shortlist: their odds, then their x, then their y
    rows: Ints  # of the likeliest answers
    chances: Floats

    @classmethod
    def up_to(cls, references: int) -> Self:
        return cls(
            np.empty(references + 1, float32),
            np.empty(references, float32),
            np.empty(references, np.int64),
            np.empty(3 * SHORTLIST, float32),
            np.empty(max(MAX_TOP, SHORTLIST), np.int64),
            np.empty(MAX_TOP, float32),
        )


@compiled
def best_matches(
    scores: Floats, spots: Spots, where: Where, rule: RuleValues, top: int, tally: Tally
) -> tuple[int, float]:
    """Fill in the tally's rows and chances. Returns how many, and the chance of none."""
    odds, right, shown, _, rows, chances = tally
    landmarks, runs, unlabelled = spots.landmarks, spots.runs, spots.unlabelled
    total = weigh(scores, spots, where, rule, odds)
    for landmark in range(landmarks):
        right[landmark] = shown[landmark] = 0
    for run in range(len(runs)):
        landmark = runs[run, 0]
        summed, best = right[landmark], shown[landmark]
        for row in range(runs[run, 1], runs[run, 2]):
            summed, best = summed + odds[row], max(best, _key(odds[row], int64(row)))
        right[landmark], shown[landmark] = summed, best
    for number in range(len(unlabelled)):
        right[landmarks + number] = odds[unlabelled[number]]
    if len(unlabelled):
        _credit_neighbours(spots, where, rule[3], tally)
    found = _largest(right, landmarks + len(unlabelled), top, rows)
    for rank in range(found):
        leader = rows[rank]
        rows[rank] = _place(shown[leader]) if leader < landmarks else unlabelled[leader - landmarks]
        chances[rank] = right[leader] / total
    return found, odds[len(scores)] / total


@compiled
def _credit_neighbours(spots: Spots, where: Where, spread_m: float, tally: Tally) -> None:
    """Give each likely unlabelled reference the odds that the query was taken close to it."""
    columns, landmarks, unlabelled = spots.columns, spots.landmarks, spots.unlabelled
    right, cameras, likely, count = tally.right, tally.cameras, tally.rows, 0
    # If reference i is the one, the camera stood between it and the fix, nearer the surer.
    pull = spread_m * spread_m / (spread_m * spread_m + where[2])
    softness_m = 0.6 * spread_m * math.sqrt(1 - pull) + 1  # a logistic this wide is about Gaussian
    for place in range(len(cameras)):
        cameras[place] = 0
    for rank in range(_largest(right, landmarks + len(unlabelled), int64(SHORTLIST), likely)):
        candidate = likely[rank]
        if candidate >= landmarks and columns[X, unlabelled[candidate - landmarks]] != UNPLACED_M:
            row = unlabelled[candidate - landmarks]
            likely[count], cameras[count] = candidate, right[candidate]
            cameras[SHORTLIST + count] = columns[X, row] + pull * (where[0] - columns[X, row])
            cameras[2 * SHORTLIST + count] = columns[Y, row] + pull * (where[1] - columns[Y, row])
            count += 1
    for number in range(len(unlabelled) if count else 0):  # none off the shortlist may overtake
        if columns[X, unlabelled[number]] != UNPLACED_M:
            right[landmarks + number] *= float32(OUT_OF_THE_RUNNING)
    for answer in range(count):
        row, total = unlabelled[likely[answer] - landmarks], float32(0)
        x, y = columns[X, row], columns[Y, row]
        for other in range(SHORTLIST):  # a fixed length vectorises best
            east, north = cameras[SHORTLIST + other] - x, cameras[2 * SHORTLIST + other] - y
            beyond_m = np.sqrt(east * east + north * north) - float32(SAME_PLACE_M)
            within = exp(beyond_m * float32(-1 / softness_m), 0)
            near = beyond_m < float32(12 * softness_m)
            total += cameras[other] * (within / (float32(1) + within) if near else float32(0))
        right[likely[answer]] = max(total, right[likely[answer]])


@compiled
def _largest(values: Floats, among: int, wanted: int, best: Ints) -> int:
    """Fill in the places of the largest values, the earlier of equals first, and count them."""
    found = min(wanted, among)
    for rank in range(found):
        best[rank] = 0
    for place in range(among):
        key, slot = _key(values[place], place), found - 1
        if key > best[slot]:
            while slot > 0 and best[slot - 1] < key:
                best[slot], slot = best[slot - 1], slot - 1
            best[slot] = key
    for rank in range(found):
        best[rank] = _place(best[rank])
    return found


@compiled
def _key(value: float32, place: int) -> int:
    """One number that sorts by value and carries its place. Positive floats sort as their bits."""
    return int(float32(value).view(np.int32)) << 32 | LAST_PLACE - place


@compiled
def _place(key: int) -> int:
    return LAST_PLACE - (key & LAST_PLACE)
