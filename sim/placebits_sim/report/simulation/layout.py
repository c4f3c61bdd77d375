"""Which sections a run's report has, and in what order."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from placebits_sim.report import words
from placebits_sim.report.measures import MEASURES
from placebits_sim.report.page import Listing, Page, Section, Table
from placebits_sim.report.simulation import figures
from placebits_sim.report.simulation.city_map import city_map
from placebits_sim.report.simulation.findings import cautions, effective_photos, findings
from placebits_sim.simulation.results import Run


def write_report(run: Run, path: Path | str) -> None:
    """Write one HTML file that opens offline."""
    Page(
        run.scenario.title or "Simulation",
        findings(run),
        list(_sections(run)),
        series=list(run.fleets),
        subtitle=run.scenario.question,
        cautions=list(cautions(run)),
        footer=", ".join(f"{name} {version}" for name, version in run.versions.items()),
    ).write(path)


def _sections(run: Run) -> Iterator[Section]:
    completed = any(fleet.queries_completed for fleet in run.fleets.values())
    yield Section("Fleets", [_side_by_side(run)], _world(run))
    if drawn := city_map(run):
        yield Section("Map", [drawn])
    if completed:
        latency = figures.latency_distribution(run), figures.latency_over_time(run)
        yield Section("Latency", [*latency, replace(figures.latency_stages(run), wide=True)])
        yield Section("Throughput", [figures.throughput(run)])
    if any(fleet.queries_failed for fleet in run.fleets.values()):
        yield Section("Failures", [figures.failure_reasons(run), figures.failures_over_time(run)])
    of_queries = [figures.query_energy(run)] if completed else []
    yield Section("Energy", [*of_queries, figures.phone_energy(run)])
    yield Section("Battery", [figures.battery_over_time(run), figures.battery_life(run)])
    if completed:
        yield Section("Traffic", [figures.traffic(run), figures.downloads(run)])
    if any(fleet.queries_scored for fleet in run.fleets.values()):
        yield Section("Accuracy", [figures.accuracy(run)], _scoring(run))
    written = run.scenario.as_yaml()
    yield Section("Scenario", [Listing("Every setting, and each profile's source", written)])


def _side_by_side(run: Run) -> Table:
    fleets = run.fleets.values()
    rows = [
        ["Codec", *(fleet.codec for fleet in fleets)],
        ["Phones", *(f"{fleet.phones:,}" for fleet in fleets)],
    ]
    rows += [
        [measure.label, *(measure.in_words(getattr(fleet, key)) for fleet in fleets)]
        for key, measure in MEASURES.items()
    ]
    return Table("", ["", *run.fleets], rows)


def _world(run: Run) -> str:
    if len(run.fleets) == 1:
        return ""
    if run.scenario.world == "shared":
        return "The fleets share one world: they compete for the same cells and cloud."
    return (
        "The fleets are alternatives: each has its own cells and cloud, and the same random draws."
    )


def _scoring(run: Run) -> str:
    return (
        "Queries send the same photos many times. These shares are about as exact as if they "
        f"were taken over {words.counted(effective_photos(run), 'photo')}. GPS alone and the "
        "region alone answer the same queries without the photo."
    )
