"""A run's figures. Each is summed up first, so its size does not grow with the run's."""

from collections.abc import Callable, Mapping
from itertools import pairwise

import numpy as np
import polars as pl

from placebits_core.arrays import Floats
from placebits_sim.report import charts, words
from placebits_sim.report.charts import Curve, axis
from placebits_sim.report.page import Figure, Json
from placebits_sim.report.simulation.parts import ENERGY, FAILURES, STAGES, Part
from placebits_sim.simulation.results import QUERY_PARTS, FleetSummary, Run

MAX_BINS, MIN_BINS, QUERIES_A_BIN = 60, 6, 40
LONG_UNITS = ("Hours", 3600), ("Minutes", 60)
SHARES = np.unique([*np.linspace(0, 1, 201), 0.998, 0.999, 0.9999])


def latency_distribution(run: Run) -> Figure:
    curves = {}
    for name in run.fleets:
        if len(latencies_s := _column(run, name, "completed", "latency_s")):
            curves[name] = Curve(np.quantile(latencies_s, SHARES, method="inverted_cdf"), SHARES)
    x = axis("Seconds from shutter to answer", log=True)
    y = axis("Share answered by then", tickformat=".0%", hoverformat=".2~%")
    return charts.lines("Distribution", curves, x, y, "Of completed queries.")


def latency_over_time(run: Run) -> Figure:
    def curve(name: str) -> Curve:
        times_s, latencies_s = (
            _column(run, name, "completed", key) for key in ("time_s", "latency_s")
        )
        rows = [
            ((start_s + end_s) / 2, *np.percentile(within, [50, 95]))
            for start_s, end_s in pairwise(_bin_edges_s(run))
            if len(within := latencies_s[(start_s <= times_s) & (times_s < end_s)])
        ]
        middles_s, median, high = np.reshape(rows, (-1, 3)).T
        return Curve(middles_s, median, median, high)

    caption = "The median by time of the shutter, shaded up to the 95th percentile."
    return _over_time(run, "Over time", curve, axis("Seconds", log=True), caption)


def latency_stages(run: Run) -> Figure:
    x = axis("Mean seconds a completed query")
    return _stacks(run, "Where the time goes", lambda fleet: fleet.seconds_by_stage, STAGES, x)


def throughput(run: Run) -> Figure:
    def curve(name: str) -> Curve:
        times_s, latencies_s = (
            _column(run, name, "completed", key) for key in ("time_s", "latency_s")
        )
        return _rate(run, times_s + latencies_s)

    y = axis("Queries a second")
    return _over_time(run, "Completed queries", curve, y, "By time of the answer.")


def failures_over_time(run: Run) -> Figure:
    def curve(name: str) -> Curve:
        return _rate(run, _column(run, name, "failed", "time_s"))

    y = axis("Queries a second")
    return _over_time(run, "Failed queries", curve, y, "By time of the shutter.")


def failure_reasons(run: Run) -> Figure:
    def percents(fleet: FleetSummary) -> dict[str, float]:
        ended = fleet.queries_completed + fleet.queries_failed
        return {reason: 100 * count / ended for reason, count in fleet.failures.items() if count}

    return _stacks(run, "Failures by reason", percents, FAILURES, axis("% of queries that ended"))


def query_energy(run: Run) -> Figure:
    def joules(fleet: FleetSummary) -> dict[str, float]:
        count = fleet.queries_completed
        return {part: fleet.joules_by_part[part] / count for part in QUERY_PARTS if count}

    caption = "With its share of downloads and of failed queries."
    return _stacks(
        run, "What a query adds", joules, ENERGY, axis("Joules a completed query"), caption
    )


def phone_energy(run: Run) -> Figure:
    def joules(fleet: FleetSummary) -> dict[str, float]:
        return {part: amount / fleet.phones for part, amount in fleet.joules_by_part.items()}

    return _stacks(run, "The whole phone", joules, ENERGY, axis("Joules a phone, over the run"))


def battery_over_time(run: Run) -> Figure:
    level = pl.col("battery_pct")
    spread = {"y": level.mean(), "low": level.quantile(0.05), "high": level.quantile(0.95)}

    def curve(name: str) -> Curve:
        own = run.energy.lazy().filter(fleet=name).group_by("time_s").agg(**spread).sort("time_s")
        return Curve(*own.collect().to_numpy().T)

    y = axis("% of a full battery", rangemode="normal")
    caption = "The mean, shaded from the 5th to the 95th percentile of phones."
    return _over_time(run, "Battery over time", curve, y, caption)


def battery_life(run: Run) -> Figure:
    lives = {name: fleet.battery_life_h for name, fleet in run.fleets.items()}
    caption = "From full, at this run's mean drain."
    return charts.bars("Battery life", lives, axis("Hours"), words.hours, caption)


def traffic(run: Run) -> Figure:
    sizes = {
        name: fleet.uplink_bytes / fleet.queries_completed if fleet.queries_completed else None
        for name, fleet in run.fleets.items()
    }
    caption = "All bytes sent, with headers, handshakes and retries, over completed queries."
    return charts.bars("Uplink a query", sizes, axis("Bytes", tickformat="~s"), words.size, caption)


def downloads(run: Run) -> Figure:
    sizes = {name: fleet.download_bytes / fleet.phones for name, fleet in run.fleets.items()}
    caption = "Catalogs, models and codebooks, on the wire."
    x = axis("Bytes", tickformat="~s")
    return charts.bars("Downloads a phone", sizes, x, words.size, caption)


def accuracy(run: Run) -> Figure:
    right = {name: fleet.top1 for name, fleet in run.fleets.items()}
    x = axis("Share of scored queries whose best match is right", tickformat=".0%", range=[0, 1])
    bars = charts.bars("", right, x, words.percent)
    yardsticks = [
        {"name": name, "mode": "markers", "y": list(run.fleets), "hoverinfo": "x+name"}
        | {"x": [getattr(fleet, key) for fleet in run.fleets.values()], "cliponaxis": False}
        | {
            "marker": {
                "symbol": symbol,
                "size": 12,
                "color": fill,
                "line": {"width": 1.5, "color": "#1c2733"},
            }
        }
        for name, key, symbol, fill in [
            ("GPS alone", "top1_gps", "diamond", "#1c2733"),
            ("region alone", "top1_region_only", "circle", "white"),
        ]
    ]
    return Figure("Beside GPS alone", [*bars.traces, *yardsticks], bars.layout, wide=True)


def _stacks(
    run: Run,
    title: str,
    amounts: Callable[[FleetSummary], Mapping[str, float | None]],
    parts: Mapping[str, Part],
    x: Json,
    caption: str = "",
) -> Figure:
    values = {
        name: {parts[part].label: amount for part, amount in amounts(fleet).items()}
        for name, fleet in run.fleets.items()
    }
    colours = {part.label: part.colour for part in parts.values()}
    return charts.stacks(title, values, colours, x, caption)


def _column(run: Run, fleet: str, status: str, key: str) -> Floats:
    """A column at a time, since grouping the whole table takes several times the memory."""
    wanted = (run.queries["fleet"] == fleet) & (run.queries["status"] == status)
    return run.queries[key].filter(wanted).to_numpy()


def _bin_edges_s(run: Run) -> Floats:
    """Few enough that chance does not drown a small run's curves."""
    filled = run.queries.height // len(run.fleets) // QUERIES_A_BIN
    return np.linspace(0, run.scenario.duration_s, min(max(filled, MIN_BINS), MAX_BINS) + 1)


def _rate(run: Run, times_s: Floats) -> Curve:
    counts, edges_s = np.histogram(times_s, _bin_edges_s(run))
    return Curve((edges_s[:-1] + edges_s[1:]) / 2, counts / np.diff(edges_s))


def _over_time(
    run: Run, title: str, curve: Callable[[str], Curve], y: Json, caption: str
) -> Figure:
    """Each fleet's curve, with its seconds turned into a unit that suits the run."""
    duration_s = run.scenario.duration_s
    unit, unit_s = next((unit for unit in LONG_UNITS if 3 * unit[1] < duration_s), ("Seconds", 1))
    curves = {}
    for name in run.fleets:
        in_seconds = curve(name)
        curves[name] = in_seconds._replace(x=np.asarray(in_seconds.x) / unit_s)
    return charts.lines(title, curves, axis(unit, range=[0, duration_s / unit_s]), y, caption)
