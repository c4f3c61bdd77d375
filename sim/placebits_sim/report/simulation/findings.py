"""What a run shows, in sentences."""

from collections.abc import Callable, Iterator, Mapping

import polars as pl

from placebits_sim.report import words
from placebits_sim.report.measures import GENERATED, MEASURES
from placebits_sim.report.page import Finding
from placebits_sim.report.simulation.parts import ENERGY, FAILURES, STAGES, largest
from placebits_sim.report.words import counted, percent, quoted
from placebits_sim.simulation.results import QUERY_PARTS, FleetSummary, Run

Fleets = Mapping[str, FleetSummary]
FEW_SCORED, FEW_PHOTOS = 0.8, 20
NOT_COMPARED = "Latency, energy, accuracy and traffic below are of the other fleets."
MAX_NAMED = 4  # fleets in a sentence; of more, only the extremes are named


def findings(run: Run) -> list[Finding]:
    served = {name: fleet for name, fleet in run.fleets.items() if fleet.queries_completed}
    found = [_outcome(run), *_failures(run.fleets)]
    if served:
        found += [_latency(served), _energy(served), _accuracy(served), _traffic(served)]
    if served and (left_out := [quoted(name) for name in run.fleets if name not in served]):
        found.insert(1, Finding(f"No query was completed by {_some_of(left_out)}.", NOT_COMPARED))
    return [*found, *_battery(run.fleets)]


def cautions(run: Run) -> Iterator[str]:
    if run.generated:
        yield GENERATED
    shares = [fleet.scored_share for fleet in run.fleets.values() if fleet.queries_completed]
    if any((share or 0) < FEW_SCORED for share in shares):
        yield (
            "Many queries are unscored: no query photo with a known answer was taken within "
            f"{run.scenario.photo_radius_m:,.0f} m of the phone. They count towards time and "
            "energy, but not accuracy. A larger photo_radius, or longer stays at landmarks, "
            "would score more."
        )
    if 0 < (photos := effective_photos(run)) < FEW_PHOTOS:
        yield (
            f"Accuracy rests on the equivalent of only {counted(photos, 'photo')}, each sent many "
            "times, so differences in it may be chance."
        )
    yield from run.notes


def effective_photos(run: Run) -> int:
    """Kish's effective sample size: how many photos, sent equally often, would tell as much."""
    uses = run.queries.lazy().filter("scored").group_by("photo").len().collect()["len"]
    weights = uses.cast(pl.Float64).to_numpy()
    return round(weights.sum() ** 2 / (weights @ weights)) if len(weights) else 0


def _outcome(run: Run) -> Finding:
    def total(key: str) -> int:
        return sum(getattr(fleet, key) for fleet in run.fleets.values())

    completed, in_flight = total("queries_completed"), total("queries_in_flight")
    scored = "None was"
    if completed:
        scored = f"{percent(total('queries_scored') / completed)} of those completed were"
    return Finding(
        f"In {words.seconds(run.scenario.duration_s)}, {counted(total('phones'), 'phone')} "
        f"completed {counted(completed, 'query', 'queries')}, and {total('queries_failed'):,} "
        "failed.",
        f"{scored} scored for accuracy."
        + (f" The run ended with {in_flight:,} under way." if in_flight else ""),
    )


def _failures(fleets: Fleets) -> Iterator[Finding]:
    shares = {
        name: fleet.queries_failed / (fleet.queries_failed + fleet.queries_completed or 1)
        for name, fleet in fleets.items()
    }
    worst = max(shares, key=shares.__getitem__)
    if shares[worst]:
        reason, share = largest(fleets[worst].failures)
        because = f"{percent(share)} of failures are because {FAILURES[reason].phrase}"
        yield Finding(
            f"The share of queries that fail is {_spread(shares, percent)}.",
            _about(worst, because, fleets),
        )


def _latency(fleets: Fleets) -> Finding:
    def why(fleet: FleetSummary) -> str:
        stage, share = largest(fleet.seconds_by_stage)
        return (
            f"99 answers in 100 come within {words.seconds(fleet.latency_p99_s)}, and "
            f"{percent(share)} of all the time goes to {STAGES[stage].phrase}"
        )

    return _compared("The median answer takes", "latency_p50_s", fleets, why)


def _energy(fleets: Fleets) -> Finding:
    def why(fleet: FleetSummary) -> str:
        part, share = largest({part: fleet.joules_by_part[part] for part in QUERY_PARTS})
        return f"{percent(share)} goes to {ENERGY[part].phrase}"

    return _compared("A completed query costs", "joules_per_query", fleets, why)


def _accuracy(fleets: Fleets) -> Finding:
    right = {name: fleet.top1 for name, fleet in fleets.items() if fleet.top1 is not None}
    if not right:
        return Finding("Accuracy is unknown, since no query was scored.")
    by_gps = [fleet.top1_gps for fleet in fleets.values() if fleet.top1_gps is not None]
    detail = []
    if by_gps:
        detail.append(f"GPS alone gets {words.span(by_gps, percent)} of the same queries right.")
    if unscored := [quoted(name) for name in fleets if name not in right]:
        detail.append(f"No query of {_some_of(unscored)} was scored.")
    return Finding(f"Top-1 accuracy is {_spread(right, percent)}.", " ".join(detail))


def _traffic(fleets: Fleets) -> Finding:
    sent = {name: fleet.uplink_bytes / fleet.queries_completed for name, fleet in fleets.items()}
    fetched = {name: fleet.download_bytes / fleet.phones for name, fleet in fleets.items()}
    bits = {name: fleet.mean_bits or 0 for name, fleet in fleets.items()}
    return Finding(
        f"With all overheads, a completed query sends {_spread(sent, words.size)}.",
        f"Its payload alone is {_spread(bits, lambda count: f'{count:,.0f} bits')}. "
        f"In codebooks and models, a phone downloads {_spread(fetched, words.size)}.",
    )


def _battery(fleets: Fleets) -> Iterator[Finding]:
    def why(fleet: FleetSummary) -> str:
        for_queries = sum(fleet.joules_by_part[part] for part in QUERY_PARTS)
        return (
            f"queries and downloads cause {percent(for_queries / fleet.joules_total)} of the drain"
        )

    if draining := {name: fleet for name, fleet in fleets.items() if fleet.battery_life_h}:
        yield _compared("At this rate a full battery lasts", "battery_life_h", draining, why)
    if emptied := sum(fleet.phones_emptied for fleet in fleets.values()):
        yield Finding(f"{counted(emptied, 'phone')} ran out of battery during the run.")


def _compared(
    opening: str, key: str, fleets: Fleets, why: Callable[[FleetSummary], str]
) -> Finding:
    """One figure across the fleets, and what lies behind it at each extreme."""
    values = {name: getattr(fleet, key) for name, fleet in fleets.items()}
    ordered = sorted(values, key=values.__getitem__)
    reasons = {why(fleets[name]): name for name in (ordered[0], ordered[-1])}
    return Finding(
        f"{opening} {_spread(values, MEASURES[key].in_words)}.",
        " ".join(_about(name, reason, fleets) for reason, name in reasons.items()),
    )


def _about(name: str, remark: str, fleets: Fleets) -> str:
    if len(fleets) == 1:
        return f"{remark[0].upper()}{remark[1:]}."
    return f"For {quoted(name)}, {remark}."


def _spread(values: Mapping[str, float], in_words: Callable[[float], str]) -> str:
    """Least first. Fleets whose figures read the same are named together."""
    alike: dict[str, list[str]] = {}
    for name in sorted(values, key=values.__getitem__):
        alike.setdefault(in_words(values[name]), []).append(quoted(name))
    if len(alike) == 1:
        return next(iter(alike)) + (f" for each of {len(values)} fleets" if len(values) > 1 else "")
    each = [f"{figure} for {_some_of(names)}" for figure, names in alike.items()]
    if len(values) > MAX_NAMED:
        return f"from {each[0]} to {each[-1]}"
    return words.listed(each) if len(each) == len(values) else "; ".join(each)


def _some_of(names: list[str]) -> str:
    rest = len(names) - MAX_NAMED + 1
    return words.listed(names if rest <= 1 else [*names[: MAX_NAMED - 1], f"{rest} more"])
