"""A run's figures. Each is summed up in polars first, so its size does not grow with the run's."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from placebits_sim.report import charts, words
from placebits_sim.report.charts import Curve, axis
from placebits_sim.report.page import Figure, Json
from placebits_sim.report.simulation.parts import ENERGY, FAILURES, STAGES, Part
from placebits_sim.simulation.results import QUERY_PARTS, FleetSummary, Run

MAX_BINS, MIN_BINS, QUERIES_A_BIN = 60, 6, 40
SHARES = np.unique([*np.linspace(0, 1, 201), 0.998, 0.999, 0.9999])


def latency_distribution(run: Run) -> Figure:
    curves = {}
    for name, fleet in run.fleets.items():
        if fleet.queries_completed:
            own = run.queries.lazy().filter(fleet=name).select(pl.col("latency_s").drop_nulls())
            ordered = own.collect().to_series().sort().to_numpy()
            ranks = np.maximum(np.ceil(SHARES * len(ordered)).astype(int) - 1, 0)
            curves[name] = Curve(ordered[ranks], SHARES)
    x = axis("Seconds from shutter to answer", log=True)
    y = axis("Share answered by then", tickformat=".0%", hoverformat=".2~%")
    return charts.lines("Distribution", curves, x, y, "Of completed queries.")


def latency_over_time(run: Run) -> Figure:
    latency = pl.col("latency_s")
    spread = latency.median().alias("y"), latency.quantile(0.95).alias("high")
    table = _binned(run, pl.col("time_s"), "completed", *spread).with_columns(low="y")
    caption = "The median by time of the shutter, shaded up to the 95th percentile."
    return _over_time(run, "Over time", table, axis("Seconds"), caption)


def latency_stages(run: Run) -> Figure:
    x = axis("Mean seconds a completed query")
    return _stacks(run, "Where the time goes", lambda fleet: fleet.seconds_by_stage, STAGES, x)


def throughput(run: Run) -> Figure:
    table = _rates(run, pl.col("time_s") + pl.col("latency_s"), "completed")
    return _over_time(run, "Completed queries", table, axis("A second"), "By time of the answer.")


def failures_over_time(run: Run) -> Figure:
    table = _rates(run, pl.col("time_s"), "failed")
    return _over_time(run, "Failed queries", table, axis("A second"), "By time of the shutter.")


def failure_reasons(run: Run) -> Figure:
    def percents(fleet: FleetSummary) -> dict[str, float]:
        ended = fleet.queries_completed + fleet.queries_failed
        return {reason: 100 * count / ended for reason, count in fleet.failures.items() if count}

    return _stacks(run, "Failures by reason", percents, FAILURES, axis("% of queries that ended"))


def query_energy(run: Run) -> Figure:
    def joules(fleet: FleetSummary) -> dict[str, float]:
        count = fleet.queries_completed
        return {part: fleet.joules_by_part[part] / count for part in QUERY_PARTS if count}

    caption = "What queries add to a phone that makes none, downloads and failed queries included."
    return _stacks(run, "A query", joules, ENERGY, axis("Joules a completed query"), caption)


def phone_energy(run: Run) -> Figure:
    def joules(fleet: FleetSummary) -> dict[str, float]:
        return {part: amount / fleet.phones for part, amount in fleet.joules_by_part.items()}

    return _stacks(run, "The whole phone", joules, ENERGY, axis("Joules a phone, over the run"))


def battery_over_time(run: Run) -> Figure:
    level = pl.col("battery_pct")
    spread = {"y": level.mean(), "low": level.quantile(0.05), "high": level.quantile(0.95)}
    table = run.energy.lazy().group_by("fleet", "time_s").agg(**spread).collect()
    y = axis("% of a full battery", rangemode="normal")
    caption = "The mean, shaded from the 5th to the 95th percentile of phones."
    return _over_time(run, "Battery over time", table, y, caption)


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


def _bins(run: Run) -> int:
    """Few enough that chance does not drown a small run's curves."""
    filled = run.queries.height // len(run.fleets) // QUERIES_A_BIN
    return min(max(filled, MIN_BINS), MAX_BINS)


def _binned(run: Run, when: pl.Expr, status: str, *sums: pl.Expr) -> pl.DataFrame:
    """A row for every fleet and stretch of time, null where it has no query of this status."""
    bins = _bins(run)
    width_s = run.scenario.duration_s / bins
    stretch = (when / width_s).cast(pl.Int32).clip(0, bins - 1)
    found = run.queries.lazy().filter(status=status).group_by("fleet", bin=stretch).agg(*sums)
    fleets = pl.LazyFrame({"fleet": list(run.fleets)}, {"fleet": run.queries.schema["fleet"]})
    grid = fleets.join(pl.LazyFrame({"bin": range(bins)}, {"bin": pl.Int32}), how="cross")
    table = grid.join(found, ["fleet", "bin"], how="left").collect()
    return table.with_columns(time_s=(pl.col("bin") + 0.5) * width_s)


def _rates(run: Run, when: pl.Expr, status: str) -> pl.DataFrame:
    table = _binned(run, when, status, pl.len())
    return table.with_columns(y=pl.col("len").fill_null(0) * _bins(run) / run.scenario.duration_s)


def _over_time(run: Run, title: str, table: pl.DataFrame, y: Json, caption: str) -> Figure:
    """From a table of fleet, time_s and y, and perhaps low and high."""
    duration_s = run.scenario.duration_s
    unit, unit_s = next(
        (unit, unit_s)
        for unit, unit_s in [("Hours", 3600), ("Minutes", 60), ("Seconds", 1)]
        if duration_s > 3 * unit_s or unit_s == 1
    )
    curves = {}
    for name in run.fleets:
        own = table.filter(fleet=name).drop_nulls("y").sort("time_s")
        heights = [own[key].to_numpy() for key in ("y", "low", "high") if key in own]
        curves[name] = Curve(own["time_s"].to_numpy() / unit_s, *heights)
    return charts.lines(title, curves, axis(unit, range=[0, duration_s / unit_s]), y, caption)
