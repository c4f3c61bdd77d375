"""A study's results in words. A difference is called one only if its interval leaves out zero."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from placebits_cloud.learn.registry import DEFAULT_METHOD
from placebits_core.stages import Stage
from placebits_sim.report import words
from placebits_sim.report.page import Finding
from placebits_sim.study.experiments import (
    ALL_QUERIES,
    CITY,
    PICTURE,
    POSITION,
    REGION_RERANKED,
    UNLABELLED,
    VISUAL,
    WRONG_REGION,
)
from placebits_sim.study.results import CLAIMED_SHARE, Estimate, Result, Study

USUAL_BITS = 48
TELLING_ERROR_M = 100


def findings(study: Study) -> list[Finding]:
    run = dict.fromkeys(result.experiment for result in study.results)
    return [finding for experiment in run for finding in FINDERS[experiment](study)]


def _bits(study: Study) -> Iterator[Finding]:
    for variant, opening in [(PICTURE, "From the picture"), (POSITION, "With the position too")]:
        if not (results := study.at_default_budgets(variant)):
            continue
        small = [result for result in results.values() if result.budget_bits == USUAL_BITS]
        best, *others = sorted(small, key=lambda result: -result.top1.value)
        full, blind = results["bow"], results.get("gps") or results["region-only"]
        yield Finding(
            f"{opening}, no codec within {USUAL_BITS} bits beats {best.codec}: top-1 "
            f"{best.top1.value:.0%}, against {full.top1.value:.0%} for the full histogram (bow) "
            f"at {words.number(full.mean_bits)} bits and {blind.top1.value:.0%} with no photo "
            f"({blind.codec}).",
            f"From bow to {_change(best, best.top1, best.top1_gain)}. The others: "
            + ", ".join(f"{result.codec} {result.top1.value:.0%}" for result in others)
            + ".",
        )
    yield _traffic(study.at_default_budgets(PICTURE))


def _traffic(results: dict[str, Result]) -> Finding:
    lossless, clauses = results["thc"], []
    for result in (results["boost"], results[DEFAULT_METHOD]):
        saved_bytes = (lossless.mean_bits - result.mean_bits) / 8
        extra_bytes = result.codebook_bytes - lossless.codebook_bytes
        queries = max(math.ceil(extra_bytes / saved_bytes), 1) if saved_bytes > 0 else 0
        repaid = f"after {words.counted(queries, 'query', 'queries')}" if queries else "never"
        clauses.append(f"{repaid} for {result.codec} ({words.size(result.codebook_bytes)})")
    return Finding(
        f"A region's codebook pays for its download {words.listed(clauses)}.",
        f"That is against thc, which sends the whole histogram in "
        f"{words.size(lossless.mean_bits / 8)} and needs next to no codebook.",
    )


def _boosting(study: Study) -> Iterator[Finding]:
    for variant, reached in study.boosting_reaches_claim().items():
        results = study.where("boosting", variant=variant)
        if not results[0].map_share:
            yield Finding("The claim for boosting cannot be tested: bow gives no mAP to keep.")
            return
        best = reached or max(results, key=lambda result: result.map_share or ())
        usual = next(result for result in results if result.budget_bits == USUAL_BITS)
        claim = f"{CLAIMED_SHARE:.0%} of bow's mAP"
        verdict = f"does not keep {claim} at any budget up to {results[-1].budget_bits:,} bits"
        verdict += f", sending at most {words.number(max(r.mean_bits for r in results))} on average"
        if reached:
            verdict = f"first keeps {claim} at a budget of {reached.budget_bits:,} bits"
            verdict += ", the smallest tried" if reached is results[0] else ""
        close = best.map_share and best.map_share.low < CLAIMED_SHARE < best.map_share.high
        yield Finding(
            f"{variant.capitalize()}, boost {verdict}."
            + (" The margin is within chance." if close else ""),
            " ".join(map(_kept, [usual] if best is usual else [best, usual])),
        )


def _kept(result: Result) -> str:
    return (
        f"Within {result.budget_bits:,} bits (mean {words.number(result.mean_bits)}) it keeps "
        f"{with_interval(result.map_share)} of the mAP and {with_interval(result.top1_share)} "
        "of the top-1."
    )


def _effect(experiment: str, cause: str, study: Study, **values: object) -> Iterator[Finding]:
    """What a change does to each codec's mAP."""
    results = [result for result in study.where(experiment, **values) if result.map_gain]
    yield Finding(
        f"{cause} {_verdict(results)}.",
        "; ".join(_change(r, r.map_at_10, r.map_gain) for r in results) + ".",
    )


def _each_variant(experiment: str, cause: str, study: Study) -> Iterator[Finding]:
    """One finding for several changes, since their figures are all in the chart."""
    results = [result for result in study.where(experiment) if result.map_gain]
    alike = defaultdict(list)
    for variant in dict.fromkeys(result.variant for result in results):
        alike[_verdict(study.where(experiment, variant=variant))].append(variant)
    changes = [
        f"{'each of ' if variants[1:] else ''}{words.listed(variants)} {verdict}"
        for verdict, variants in alike.items()
    ]
    worst = min(results, key=lambda result: result.map_gain or ())
    yield Finding(
        f"{cause}, {'; '.join(changes)}.",
        f"The worst is {worst.variant} for {_change(worst, worst.map_at_10, worst.map_gain)}.",
    )


def _reranking(study: Study) -> Iterator[Finding]:
    yield from _effect("reranking", "GPS re-ranking in a region", study, variant=REGION_RERANKED)
    yield from _effect("reranking", "Searching the whole city at once", study, variant=CITY)


def _regions(study: Study) -> Iterator[Finding]:
    visual = study.where("regions", variant=VISUAL)
    boost = [result for result in visual if result.codec == "boost"]
    signs = [_sign(result.map_gain) for result in visual if result.regions > 1]
    effect = "makes a clear difference in none"
    if any(signs):
        effect = f"clearly helps in {signs.count(1)} and harms in {signs.count(-1)}"
    yield Finding(
        f"The mAP of boost goes from {boost[0].map_at_10.value:.0%} with one region to "
        f"{boost[-1].map_at_10.value:.0%} with {boost[-1].regions}. Drawing them by looks as well "
        f"as position {effect} of {len(signs)} comparisons.",
        "A smaller region also leaves fewer wrong answers to choose from, which helps any codec.",
    )


def _other_city(study: Study) -> Iterator[Finding]:
    sizes = [result.words for result in study.where("other-city", codec="bow")]
    cause = f"The vocabulary of {study.other_city} ({sizes[1]:,} words, not {sizes[0]:,})"
    return _effect("other-city", cause, study)


def _patterns(study: Study) -> Iterator[Finding]:
    cbop, *rivals = study.where("patterns", variant=ALL_QUERIES)
    ahead, behind = ([r.codec for r in rivals if _sign(r.map_gain) == sign] for sign in (-1, 1))
    verdicts = [
        f"{side} {words.listed(codecs)}"
        for side, codecs in [("above", ahead), ("below", behind)]
        if codecs
    ]
    yield Finding(
        f"Within {cbop.budget_bits} bits, cbop has top-1 {cbop.top1.value:.0%}. Its mAP is "
        + (
            f"clearly {', and '.join(verdicts)}." if verdicts else "not clearly unlike any rival's."
        ),
        "From cbop to " + "; ".join(_change(r, r.map_at_10, r.map_gain) for r in rivals) + ".",
    )


def _least(experiment: str, cause: str, study: Study) -> Iterator[Finding]:
    """The effect of an experiment's lowest setting, which `cause` has a place for."""
    setting = study.where(experiment)[0].setting
    return _effect(experiment, cause.format(setting), study, setting=setting)


def _costs(study: Study) -> Iterator[Finding]:
    extract = next(cost for cost in study.costs if cost.stage == Stage.EXTRACT)
    boost = [cost for cost in study.costs if cost.subject == "boost"]
    yield Finding(
        f"Extracting {extract.subject} takes {words.seconds(extract.cpu_s)} of CPU a photo here.",
        "Then, for boost: "
        + ", ".join(f"{cost.stage} {words.seconds(cost.cpu_s)}" for cost in boost)
        + ".",
    )


def _verdict(results: Sequence[Result]) -> str:
    clauses = []
    for verb, sign in [("raises", 1), ("lowers", -1)]:
        if codecs := [result.codec for result in results if _sign(result.map_gain) == sign]:
            named = "every codec tried" if len(codecs) == len(results) > 2 else words.listed(codecs)
            clauses.append(f"{verb} the mAP of {named}")
    return ", but ".join(clauses) or "makes no clear difference to mAP"


def _sign(gain: Estimate | None) -> int:
    return (gain.low > 0) - (gain.high < 0) if gain else 0


def _change(result: Result, after: Estimate, gain: Estimate | None) -> str:
    assert gain, "the result has a baseline"
    reach = max(gain.high - gain.value, gain.value - gain.low)
    before = after.value - gain.value
    points = f"{100 * gain.value:+z.1f} ± {100 * reach:.1f}".replace("-", "−")
    return f"{result.codec}: {before:z.0%} → {after.value:.0%} ({points} points)"


def with_interval(share: Estimate | None) -> str:
    if not share:
        return words.NOTHING
    return f"{share.value:.0%} ({100 * share.low:.0f} to {100 * share.high:.0f})"


FINDERS: dict[str, Callable[[Study], Iterator[Finding]]] = {
    "bits": _bits,
    "boosting": _boosting,
    "labels": partial(_effect, "labels", "Learning without labels", variant=UNLABELLED),
    "ranking": partial(
        _effect, "ranking", f"Within {USUAL_BITS} bits, the ranking loss", setting=USUAL_BITS
    ),
    "hits": partial(_effect, "hits", "Sending hits in place of counts"),
    "geo-idf": partial(
        _effect, "geo-idf", f"Within {USUAL_BITS} bits, Geo-IDF in place of IDF", setting=USUAL_BITS
    ),
    "reranking": _reranking,
    "regions": _regions,
    "query-gps": partial(
        _effect, "query-gps", f"{TELLING_ERROR_M} m of error in the fix", setting=TELLING_ERROR_M
    ),
    "reference-gps": partial(
        _effect,
        "reference-gps",
        f"{TELLING_ERROR_M} m of error in the references' positions",
        setting=TELLING_ERROR_M,
    ),
    "wrong-region": partial(_effect, "wrong-region", "The wrong region", variant=WRONG_REGION),
    "other-city": _other_city,
    "features": partial(_each_variant, "features", "Against detected SIFT"),
    "hard": partial(_each_variant, "hard", "Against the photos as taken"),
    "patterns": _patterns,
    "distance": partial(_effect, "distance", "The Euclidean distance in place of gravity"),
    "pattern-order": partial(_effect, "pattern-order", "Sending single words only", setting=1),
    "vocabulary-size": partial(_least, "vocabulary-size", "Pruning to {:,} words"),
    "thinning": partial(_least, "thinning", "Keeping {:.0f}% of each cloud"),
    "costs": _costs,
}
