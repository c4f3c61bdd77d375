"""The report of a sweep: each figure against the first varied key."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from placebits_sim.report import charts, words
from placebits_sim.report.charts import Curve, axis
from placebits_sim.report.measures import GENERATED, MEASURES
from placebits_sim.report.page import Figure, Finding, Page, Section, Table
from placebits_sim.sweep.results import INTERVAL, Sweep

HEADLINES = ("queries_failed", "latency_p50_s", "latency_p99_s", "joules_per_query", "top1")
SECTIONS = {
    "Latency": ("latency_p50_s", "latency_p99_s"),
    "Throughput": ("throughput_qps", "queries_failed"),
    "Energy": ("joules_per_query", "battery_life_h"),
    "Traffic": ("uplink_bytes", "downlink_bytes"),
    "Accuracy": ("top1", "scored_share"),
}
MAX_NAMED, MAX_ROWS, MAX_DECIMALS = 3, 500, 4

Row = dict[str, Any]


class Change(NamedTuple):
    ratio: float
    in_words: str


def write_report(sweep: Sweep, path: Path) -> None:
    series, key = _series(sweep), next(iter(sweep.axes))
    sections = [
        Section(title, [_figure(sweep, series, name) for name in names])
        for title, names in SECTIONS.items()
    ]
    cautions = [GENERATED] if sweep.generated else []
    if sweep.replications == 1:
        cautions.append("With one replication there are no intervals: any change may be chance.")
    Page(
        f"{sweep.scenario.title or 'Sweep'}, by {words.listed(list(sweep.axes))}",
        [_scope(sweep), *(_finding(series, key, name) for name in HEADLINES)],
        [*sections, Section("Table", [table(sweep)])],
        series=list(series),
        subtitle=sweep.scenario.question,
        cautions=cautions + sweep.notes,
    ).write(path)


def table(sweep: Sweep) -> Table:
    """The main figures of each variant and fleet."""
    keys, names = [*sweep.axes, "fleet"], [*HEADLINES, "scored_share"]
    rows = [
        [*(row[key] for key in keys), *(_with_interval(row, name) for name in names)]
        for row in sweep.means.head(MAX_ROWS).to_dicts()
    ]
    header = [*keys, *(MEASURES[name].heading for name in names)]
    cut = f"The first {MAX_ROWS} rows. " if sweep.means.height > MAX_ROWS else ""
    return Table("", header, rows, f"{cut}means.csv has every figure.", text=len(keys))


def _series(sweep: Sweep) -> dict[str, list[Row]]:
    """A fleet under one choice of all the varied keys but the first."""
    series: dict[str, list[Row]] = {}
    for row in sweep.means.to_dicts():
        others = [f"{key}={row[key]}" for key in list(sweep.axes)[1:]]
        series.setdefault(", ".join([row["fleet"], *others]), []).append(row)
    return series


def _figure(sweep: Sweep, series: dict[str, list[Row]], name: str) -> Figure:
    key, values = next(iter(sweep.axes.items()))
    curves = {}
    for label, rows in series.items():
        mean, reach = np.array([(row[name], row[name + INTERVAL]) for row in rows], float).T
        low = np.maximum(mean - reach, 0)
        curves[label] = Curve([row[key] for row in rows], mean, low, mean + reach)
    measure = MEASURES[name]
    x = axis(key, type="category", categoryarray=values)
    y = axis(measure.unit, tickformat=".0%" if measure.unit == "Share" else "")
    return charts.points(measure.label, curves, x, y)


def _scope(sweep: Sweep) -> str:
    variants = sweep.means.n_unique(list(sweep.axes))
    shares = sweep.means["scored_share"].drop_nulls().to_list()
    scored = words.span(shares, words.percent) if shares else "none"
    return (
        f"{words.counted(variants, 'variant')}, each run with "
        f"{words.counted(sweep.replications, 'seed')}. Figures are means over the seeds, and "
        f"bars their 95% intervals. Of completed queries, {scored} were scored."
    )


def _finding(series: dict[str, list[Row]], key: str, name: str) -> Finding:
    changes = [change.in_words for change in sorted(_changes(series, key, name), reverse=True)]
    label = MEASURES[name].label
    if not changes:
        return Finding(f"{label}: no clear change with {key}.")
    detail = changes[1:MAX_NAMED]
    if len(changes) > MAX_NAMED:
        detail.append(f"It changes less for {len(changes) - MAX_NAMED} more.")
    if len(changes) < len(series):
        detail.append("No clear change for the rest.")
    return Finding(f"{label}: {changes[0]}", " ".join(detail))


def _changes(series: dict[str, list[Row]], key: str, name: str) -> Iterator[Change]:
    """Each series whose least and greatest means have intervals that do not overlap."""
    for label, rows in series.items():
        known = sorted((row for row in rows if row[name] is not None), key=lambda row: row[name])
        if not known:
            continue
        least, most = known[0], known[-1]
        before, after = (
            (MEASURES[name].in_words(row[name]), row[key])
            for row in sorted((least, most), key=rows.index)
        )
        reach = sum(row[name + INTERVAL] or 0 for row in (least, most))
        if most[name] - least[name] > reach and before[0] != after[0]:
            yield Change(
                1 - least[name] / most[name],
                f"{words.quoted(label)} goes from {before[0]} at {before[1]} to {after[0]} "
                f"at {after[1]}.",
            )


def _with_interval(row: Row, name: str) -> str:
    """To the second digit of the interval, or to three digits without one."""
    mean, reach = row[name], row[name + INTERVAL]
    if not reach:
        return words.number(mean)
    decimals = min(max(1 - math.floor(math.log10(reach)), 0), MAX_DECIMALS)
    return f"{mean:,.{decimals}f} ± {reach:,.{decimals}f}"
