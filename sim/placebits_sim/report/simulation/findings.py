"""What a run shows, in sentences."""

from collections.abc import Callable, Iterator, Mapping

from placebits_sim.report import words
from placebits_sim.report.measures import GENERATED, MEASURES
from placebits_sim.report.simulation.parts import ENERGY, FAILURES, STAGES, largest
from placebits_sim.report.words import counted, percent, quoted
from placebits_sim.simulation.results import QUERY_PARTS, FleetSummary, Run

Fleets = Mapping[str, FleetSummary]
ALIKE = 1.03  # figures within this ratio are called the same
FEW_SCORED = 0.8
MAX_NAMED = 3


def findings(run: Run) -> list[str]:
    served = {name: fleet for name, fleet in run.fleets.items() if fleet.queries_completed}
    found = [_outcome(run), *_failures(run.fleets)]
    if served:
        found += [_latency(served), _energy(served), _payload(served), _accuracy(served)]
    return [*found, *_downloads(run.fleets), *_battery(run.fleets)]


def cautions(run: Run) -> Iterator[str]:
    if run.generated:
        yield GENERATED
    shares = [fleet.scored_share for fleet in run.fleets.values() if fleet.queries_completed]
    if any((share or 0) < FEW_SCORED for share in shares):
        yield (
            "Many queries are unscored: no query photo with a known answer was taken within "
            f"{run.scenario.photo_radius_m:,.0f} m of the phone. They count towards time and "
            "energy, but not accuracy. Raise photo_radius, or leave out traces so that phones "
            "walk between the photos."
        )


def _outcome(run: Run) -> str:
    phones, completed, failed, in_flight, scored = (
        sum(getattr(fleet, key) for fleet in run.fleets.values())
        for key in (
            "phones",
            *("queries_completed", "queries_failed", "queries_in_flight", "queries_scored"),
        )
    )
    rest = [f"{failed or 'none':{',' if failed else ''}} failed"]
    rest += [f"{in_flight:,} had not ended"] if in_flight else []
    return (
        f"In {words.seconds(run.scenario.duration_s)}, {counted(phones, 'phone')} completed "
        f"{counted(completed, 'query', 'queries')}; {words.listed(rest)}. "
        + (f"{percent(scored / completed)} of those completed were" if completed else "None was")
        + " scored for accuracy."
    )


def _failures(fleets: Fleets) -> Iterator[str]:
    shares = {
        name: fleet.queries_failed / (fleet.queries_failed + fleet.queries_completed)
        for name, fleet in fleets.items()
        if fleet.queries_failed
    }
    if not shares:
        return
    worst, *others = sorted(shares, key=shares.__getitem__, reverse=True)
    reason, share = largest(fleets[worst].failures)
    rest = [f"{quoted(name)} {percent(shares[name])}" for name in others[:MAX_NAMED]]
    yield (
        f"{quoted(worst)} lost {percent(shares[worst])} of its queries, "
        f"{'all' if share == 1 else percent(share) + ' of them'} because {FAILURES[reason].phrase}."
        + (f" Next worst: {words.listed(rest)}." if rest else "")
    )


def _latency(fleets: Fleets) -> str:
    def why(fleet: FleetSummary) -> str:
        stage, share = largest(fleet.seconds_by_stage)
        return (
            f"{percent(share)} of the time goes to {STAGES[stage].phrase}, and 99 answers in 100 "
            f"come within {words.seconds(fleet.latency_p99_s)}"
        )

    return _compared("The median answer takes", "latency_p50_s", fleets, why)


def _energy(fleets: Fleets) -> str:
    def why(fleet: FleetSummary) -> str:
        part, share = largest({part: fleet.joules_by_part[part] for part in QUERY_PARTS})
        return f"{percent(share)} goes to {ENERGY[part].phrase}"

    return _compared("A completed query costs", "joules_per_query", fleets, why)


def _payload(fleets: Fleets) -> str:
    return _compared("The mean payload, in bits, is", "mean_bits", fleets)


def _accuracy(fleets: Fleets) -> str:
    def beside_gps(fleet: FleetSummary) -> str:
        if fleet.top1_gps is None:
            return "there are no fixes to compare with"
        return f"GPS alone gets {percent(fleet.top1_gps)} of the same queries right"

    scored = {name: fleet for name, fleet in fleets.items() if fleet.top1 is not None}
    if not scored:
        return "Accuracy is unknown, since no query was scored."
    return _compared("The share of scored answers that are right is", "top1", scored, beside_gps)


def _downloads(fleets: Fleets) -> Iterator[str]:
    each = {name: fleet.download_bytes / fleet.phones for name, fleet in fleets.items()}
    if any(each.values()):
        spread = _spread(each, words.size)
        yield f"In codebooks and models, a phone downloads {spread}."


def _battery(fleets: Fleets) -> Iterator[str]:
    def why(fleet: FleetSummary) -> str:
        for_queries = sum(fleet.joules_by_part[part] for part in QUERY_PARTS)
        return f"queries cause {percent(for_queries / fleet.joules_total)} of the drain"

    if draining := {name: fleet for name, fleet in fleets.items() if fleet.battery_life_h}:
        emptied = sum(fleet.phones_emptied for fleet in fleets.values())
        yield _compared("At this rate a full battery lasts", "battery_life_h", draining, why) + (
            f" {counted(emptied, 'phone')} ran out during the run." if emptied else ""
        )


def _compared(
    opening: str, key: str, fleets: Fleets, why: Callable[[FleetSummary], str] | None = None
) -> str:
    """One figure across the fleets, and what lies behind it at each extreme."""
    values = {name: getattr(fleet, key) for name, fleet in fleets.items()}
    reasons = {name: why(fleets[name]) for name in _extremes(values)} if why else {}
    if len(set(reasons.values())) == 1 and len(reasons) == 2:
        behind = [f"For both, {reasons.popitem()[1]}."]
    else:
        behind = [f"For {quoted(name)}, {reason}." for name, reason in reasons.items()]
    return " ".join([f"{opening} {_spread(values, MEASURES[key].in_words)}.", *behind])


def _spread(values: Mapping[str, float], in_words: Callable[[float], str]) -> str:
    extremes = _extremes(values)
    if len(extremes) == 1 and len(values) > 1:
        return f"about {in_words(values[extremes[0]])} for every fleet compared"
    names = sorted(values, key=values.__getitem__) if len(values) <= MAX_NAMED else extremes
    each = [f"{in_words(values[name])} for {quoted(name)}" for name in names]
    return words.listed(each) if len(values) <= MAX_NAMED else "from {} to {}".format(*each)


def _extremes(values: Mapping[str, float]) -> list[str]:
    """The least and the greatest, or just the first if they are alike."""
    least, most = min(values, key=values.__getitem__), max(values, key=values.__getitem__)
    return [next(iter(values))] if values[most] <= ALIKE * values[least] else [least, most]
