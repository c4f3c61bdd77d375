"""A load test in words and figures. The terminal shows the same findings and tables."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from placebits_sim.loadtest.results import Figures, LoadTest, Spell
from placebits_sim.report.charts import Curve, axis, lines, points
from placebits_sim.report.measures import GENERATED
from placebits_sim.report.page import Block, Figure, Listing, Page, Section, Table
from placebits_sim.report.words import counted, number, percent, seconds

SERIES = ("answered", "offered", "p50", "errors", "p99", "latency")
RATE = "Queries a second"
ERRORS_COUNT = "From when each query was due. An error counts as at least the timeout."
TAIL_MARKS = (50, 90, 99, 99.9, 99.99)


def write_report(test: LoadTest, path: Path | str) -> None:
    figures, pool = test.figures, test.pool
    details: list[Block] = [*tables(test)]
    if test.cloud_profile:
        details.append(Listing("cloud.yaml", yaml.safe_dump(test.cloud_profile, sort_keys=False)))
    Page(
        title=f"Load test of {test.target}",
        subtitle=(
            f"{test.mode.capitalize()} mode, for {seconds(figures.duration_s)}. "
            f"{counted(pool.queries, 'query', 'queries')} in turn, of {number(pool.mean_bits)} "
            f"bits under {pool.codec}, from {counted(pool.photos, 'photo')} in "
            f"{counted(pool.regions, 'region')}."
        ),
        findings=findings(test),
        cautions=([GENERATED] if test.generated else []) + test.cautions,
        sections=[Section("Load and latency", _figures(test)), Section("In numbers", details)],
        series=SERIES,
    ).write(path)


def findings(test: LoadTest) -> list[str]:
    figures = test.figures
    found = [f"Stopped early, after {seconds(figures.duration_s)}."] if test.interrupted else []
    if test.max_rate_qps:
        rate = number(test.max_rate_qps)
        found.append(f"The highest rate that met the objective was {rate} queries a second.")
    elif test.trials:
        found.append("No rate that was tried met the objective.")
    found.append(
        f"Answered {figures.ok:,} of {counted(figures.sent, 'query', 'queries')}, at "
        f"{number(figures.achieved_qps)} a second, with {counted(figures.errors, 'error')}."
    )
    if figures.errors and figures.ok:
        found.append(
            f"Answers alone had a p50 of {_ms(figures.answered_p50_ms)} and a p99 of "
            f"{_ms(figures.answered_p99_ms)}. Elsewhere an error counts as at least the timeout."
        )
    if figures.top1 is not None:
        found.append(
            f"Top-1 was {percent(figures.top1)}, and {percent(figures.top1_at_rest)} at rest."
        )
    if figures.ok:
        found.append(f"Answers unlike those at rest: {figures.changed_answers:,}.")
    if figures.stale_retries:
        retried = counted(figures.stale_retries, "query", "queries")
        found.append(f"{retried} met a stale codebook and went again.")
    if figures.downloads:
        found.append(
            f"{counted(figures.downloads, 'codebook download')} had a p99 of "
            f"{_ms(figures.download_p99_ms)}, with {counted(figures.download_errors, 'error')}."
        )
    return found + [f"Failed: {breach}" for breach in test.breaches]


def tables(test: LoadTest) -> list[Table]:
    figures = test.figures
    tail = [figures.latency_p50_ms, figures.latency_p90_ms, figures.latency_p99_ms]
    tail += [figures.latency_p999_ms, figures.latency_max_ms]
    rates = ["Offered /s", "Answered /s", "Errors", "p50", "p99"]
    steps = [[seconds(step.start_s), *_cells(step)] for step in figures.steps]
    trials = [["fail" if t.breaches else "pass", *_cells(t.figures)] for t in test.trials]
    errors = [
        [cause, figures.error_examples[cause], f"{count:,}"]
        for cause, count in figures.errors_by_cause.items()
    ]
    every = [
        Table(
            "Latency", ["p50", "p90", "p99", "p99.9", "Max"], [[*map(_ms, tail)]], ERRORS_COUNT, 0
        ),
        Table("Steps", ["From", *rates], steps if len(steps) > 1 else []),
        Table("Trials", ["Trial", *rates], trials),
        Table("Errors", ["Cause", "For example", "Count"], errors, text=2),
    ]
    return [table for table in every if table.rows]


def _cells(spell: Spell | Figures) -> list[str]:
    rates = number(spell.offered_qps), number(spell.achieved_qps)
    return [*rates, f"{spell.errors:,}", _ms(spell.latency_p50_ms), _ms(spell.latency_p99_ms)]


def _ms(milliseconds: float | None) -> str:
    return seconds(milliseconds and milliseconds / 1000)


def _figures(test: LoadTest) -> list[Figure]:
    figures, timeline = test.figures, test.figures.timeline
    times_s = [moment.start_s + moment.duration_s for moment in timeline]
    rates = {
        "offered": Curve(times_s, [moment.offered_qps for moment in timeline]),
        "answered": Curve(times_s, [moment.achieved_qps for moment in timeline]),
        "errors": Curve(times_s, [moment.errors / moment.duration_s for moment in timeline]),
    }
    time, latency = axis("Seconds"), axis("Milliseconds", log=True)
    drawn = [
        lines("Throughput", rates, time, axis(RATE), "By when each query ended."),
        lines("Latency over time", _percentiles(times_s, timeline), time, latency, ERRORS_COUNT),
        _tail(figures),
    ]
    spells: Sequence[Spell | Figures] = [trial.figures for trial in test.trials] or figures.steps
    if len(spells) > 1:
        spells = sorted(spells, key=lambda spell: spell.offered_qps)
        curves = _percentiles([spell.offered_qps for spell in spells], spells)
        drawn.append(points("Latency against load", curves, axis(f"{RATE} offered"), latency))
    return drawn


def _percentiles(x: Sequence[float], spells: Sequence[Spell | Figures]) -> dict[str, Curve]:
    return {
        "p50": Curve(x, [spell.latency_p50_ms for spell in spells]),
        "p99": Curve(x, [spell.latency_p99_ms for spell in spells]),
    }


def _tail(figures: Figures) -> Figure:
    """Each further nine gets the same width, as far as there were queries enough to tell."""
    known = [(_one_in(p), ms) for p, ms in figures.percentiles_ms if p < 100]
    known = [(one_in, ms) for one_in, ms in known if one_in <= figures.sent]
    marks = {"tickvals": [*map(_one_in, TAIL_MARKS)], "ticktext": [f"p{p}" for p in TAIL_MARKS]}
    curve = Curve([one_in for one_in, _ in known], [ms for _, ms in known])
    x, y = axis("Percentile", log=True, **marks), axis("Milliseconds", log=True)
    return points("Latency by percentile", {"latency": curve}, x, y, ERRORS_COUNT)


def _one_in(percentile: float) -> float:
    return 100 / (100 - percentile)
