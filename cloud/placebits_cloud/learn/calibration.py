"""Fitting the rule that weighs picture against position, on references held out in turn.

Each rehearsal learns a codebook without some references, and sends those as queries through real
bytes. Near-copies leave together, or the picture would look better than it is. So do a few whole
landmarks, which show what a photo of something unknown looks like.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from placebits_cloud.index.references import SAME_PLACE_M, References
from placebits_cloud.learn.lesson import Learner, Lesson
from placebits_cloud.search.postings import Postings, pack_postings, visual_scores
from placebits_cloud.search.rule import Rule
from placebits_cloud.search.weighing import Spots, posterior, spots_of
from placebits_core.arrays import Bools, Floats, Ints
from placebits_core.codebooks.coder import Coder, Terms
from placebits_core.coding.position_grid import FAR_M, NOWHERE, Whereabouts

FOLDS = 3
UNKNOWN_EVERY = 6  # each fold leaves out one landmark in this many
UNKNOWN_SHARE = 0.2  # of users' photos, assumed
FIX_ERRORS_M = (10.0, 30.0)
# Where right means close, the fit would shrink the spread to nothing, as if a new photo were taken
# on the very spot of a reference. It may be anywhere that counts as close.
UNLABELLED_SPREAD_M = 0.8 * SAME_PLACE_M
DOUBT_WITHOUT_TRUTH = 0.7
UNHEEDED = 1e-6  # a sharpness at which the picture only breaks ties
LARGEST_STEP = 50.0  # of the search for a rule: no rule is near it, and its exponential is finite
MAX_TRIALS = 300  # in one rehearsal


class Trial(NamedTuple):
    scores: Floats
    spots: Spots
    where: Whereabouts
    # The right references. For an unknown photo, the place after the last; if nothing tells, none.
    right: Ints

    @property
    def unknown(self) -> bool:
        return bool(len(self.right) and self.right[0] == len(self.scores))


def rehearse(
    lesson: Lesson, learn: Learner, fold: int, transmit: Callable[[Coder, int], Terms | None]
) -> list[Trial]:
    """`transmit` gives what the cloud would decode of one of the lesson's photos."""
    photos, rng = lesson.photos, np.random.default_rng([lesson.seed, fold])
    held_out = _held_out(photos, fold, lesson.seed)
    kept = np.flatnonzero(~held_out)
    if not len(kept) or not held_out.any():
        return []
    training = photos.take(kept)
    learnt = learn(replace(lesson, photos=training))
    postings, spots = Postings.of(pack_postings(learnt.postings)), spots_of(training)
    trials = []
    for row in rng.permutation(np.flatnonzero(held_out))[:MAX_TRIALS].tolist():
        terms = transmit(learnt.coder, row)
        if terms is None:
            continue
        scores = visual_scores(postings, terms.ids, terms.weights, len(kept))
        right, stood_at = np.flatnonzero(np.isin(kept, photos.peers(row))), row
        if _is_far_outside(photos, row):
            if len(right):
                continue  # no phone there asks this region
            stood_at = rng.choice(np.flatnonzero(photos.own))  # but it can play a stranger's photo
        if not len(right) and (photos.landmarks[row] >= 0 or photos.located[row]):
            right = np.array([len(kept)])
        fixes = _fixes(training, photos, stood_at, rng)
        trials += [Trial(scores, spots, where, right) for where in fixes]
    return trials


def _is_far_outside(photos: References, row: int) -> bool:
    distances_m = np.linalg.norm(photos.points[photos.own] - photos.points[row], axis=1)
    return bool(photos.located[row] and distances_m.min() > FAR_M)


def _held_out(photos: References, fold: int, seed: int) -> Bools:
    """A third of the groups, spread evenly over the landmarks, and some landmarks altogether."""
    draw = np.random.default_rng(seed).permutation(len(photos))
    groups = np.unique(photos.groups)
    turn = np.empty(len(photos), int)
    turn[groups[np.lexsort((draw[groups], photos.landmarks[groups]))]] = np.arange(len(groups))
    landmark_turn = np.unique_inverse(draw[photos.landmarks]).inverse_indices
    unknown = (photos.landmarks >= 0) & (landmark_turn % UNKNOWN_EVERY == fold)
    # One landmark left alone would score everything alike, and make the picture look useless.
    unknown &= photos.take(np.flatnonzero(~unknown)).places_among() > 1
    held_out: Bools = (turn[photos.groups] % FOLDS == fold) | unknown
    return held_out


def _fixes(
    training: References, photos: References, row: int, rng: np.random.Generator
) -> list[Whereabouts]:
    if not (training.map and photos.located[row]):
        return [NOWHERE]
    x, y = training.map.to_metres(float(photos.lat[row]), float(photos.lon[row]))
    return [
        Whereabouts(rng.normal(x, error_m), rng.normal(y, error_m), error_m**2)
        for error_m in FIX_ERRORS_M
    ]


def fit_rule(trials: Sequence[Trial]) -> Rule:
    telling = [trial for trial in trials if len(trial.right)]
    if trials and all(trial.unknown for trial in telling):
        # No photo has a second view, so the trials show only chance. A match must stand out of it.
        chance = float(np.mean([trial.scores.std() for trial in trials]))
        return Rule(1 / chance, baseline=1, doubt=DOUBT_WITHOUT_TRUTH) if chance else Rule()
    if all(len(trial.right) == len(trial.scores) and not trial.unknown for trial in telling):
        # There is one place and nothing to tell it from, so the picture must not make us surer.
        return Rule(UNHEEDED)
    return _likeliest(telling)


def _likeliest(trials: Sequence[Trial]) -> Rule:
    """The rule under which the right answers were likeliest, near a cautious one where few say."""
    unknown = np.array([trial.unknown for trial in trials])
    # Each kind counts for its assumed share, but a handful must not speak for hundreds.
    each_known = min((1 - UNKNOWN_SHARE) / (~unknown).mean(), 3)
    all_unknown = each_known * (~unknown).sum() * UNKNOWN_SHARE / (1 - UNKNOWN_SHARE)
    weights = np.where(unknown, min(all_unknown / max(unknown.sum(), 1), 3), each_known)
    unit = float(np.mean([trial.scores.std() for trial in trials])) or 1.0
    cautious = Rule()
    start = np.array([0, 1, cautious.doubt, np.log(cautious.spread_m)])
    leeway = np.array([1.5, 0.5, 3, 0.5])

    def rule_at(point: Floats) -> tuple[float, ...]:
        log_sharpness, baseline, doubt, log_spread = np.minimum(point, LARGEST_STEP).tolist()
        return float(np.exp(log_sharpness)) / unit, baseline, doubt, float(np.exp(log_spread))

    def loss(point: Floats) -> float:
        rule = rule_at(point)
        chances = [sum(posterior(*trial[:3], rule)[trial.right].tolist()) for trial in trials]
        # The floor keeps a wrongly labelled photo from deciding the fit.
        surprise = -weights @ np.log(np.add(chances, 1e-4))
        return float(surprise + (((point - start) / leeway) ** 2).sum() / 2)

    labelled = all(trial.spots.landmarks for trial in trials)
    least_spread_m = 1.0 if labelled else UNLABELLED_SPREAD_M
    bounds = [(None, None), (0, 2), (None, None), (np.log(least_spread_m), None)]
    options = {"ftol": 1e-5, "eps": 1e-3}  # a finer step would measure float32's rounding
    best = minimize(loss, start, method="L-BFGS-B", bounds=bounds, options=options).x
    return Rule(*(float(f"{value:.4g}") for value in rule_at(best)))
