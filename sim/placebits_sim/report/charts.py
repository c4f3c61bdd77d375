"""The usual figures. Each takes its series by name, so the page can colour them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from placebits_core.arrays import Floats
from placebits_sim.report.page import Figure, Json

Numbers = Sequence[float | None] | Floats
MAX_LABEL = 25  # characters beside a bar


class Curve(NamedTuple):
    """`low` and `high` bound a band or an error bar at each point."""

    x: Numbers | Sequence[str]
    y: Numbers
    low: Numbers | None = None
    high: Numbers | None = None


def axis(title: str, log: bool = False, **more: Any) -> Json:
    scale = (
        {"type": "log", "minorloglabels": "complete", "nticks": 6}
        if log
        else {"rangemode": "tozero"}
    )
    return {"title": {"text": title}} | scale | more


def lines(title: str, curves: Mapping[str, Curve], x: Json, y: Json, caption: str = "") -> Figure:
    """Lines through many points, each in its band."""
    bands = [_band(name, curve) for name, curve in curves.items() if curve.low is not None]
    # Each is thinner than the one below it, so that lines that coincide all show.
    widths = np.linspace(min(1 + 0.7 * len(curves), 3.5), 1.5, len(curves))
    drawn = [
        _scatter(name, curve) | {"mode": "lines", "line": {"width": width}}
        for (name, curve), width in zip(curves.items(), widths, strict=True)
    ]
    return Figure(title, bands + drawn, {"xaxis": x, "yaxis": y}, caption)


def points(title: str, curves: Mapping[str, Curve], x: Json, y: Json, caption: str = "") -> Figure:
    """A few joined points, each with its error bar."""
    traces = [
        _scatter(name, curve) | {"mode": "lines+markers", "error_y": _error_bars(curve)}
        for name, curve in curves.items()
    ]
    return Figure(title, traces, {"xaxis": x, "yaxis": y}, caption)


def bars(
    title: str,
    values: Mapping[str, float | None],
    x: Json,
    in_words: Callable[[float | None], str],
    caption: str = "",
) -> Figure:
    """One labelled bar for each series."""
    traces = [
        _bar(name, [name], [value or 0])
        | {"legendgroup": name, "text": [in_words(value)], "textposition": "outside"}
        | {"cliponaxis": False, "showlegend": False, "hoverinfo": "skip"}
        for name, value in values.items()
    ]
    return Figure(title, traces, _rows(list(values), x) | {"margin": {"r": 70}}, caption)


def stacks(
    title: str,
    values: Mapping[str, Mapping[str, float | None]],
    part_colours: Mapping[str, str],
    x: Json,
    caption: str = "",
) -> Figure:
    """One bar for each series, split into parts. A part that is nowhere is left out."""
    amounts = {part: [row.get(part) or 0 for row in values.values()] for part in part_colours}
    traces = [
        _bar(part, list(values), amounts[part]) | {"marker": {"color": colour}}
        for part, colour in part_colours.items()
        if any(amounts[part])
    ]
    return Figure(title, traces, _rows(list(values), x), caption)


def _scatter(name: str, curve: Curve) -> Json:
    return {"type": "scatter", "name": name, "legendgroup": name, "x": curve.x, "y": curve.y}


def _band(name: str, curve: Curve) -> Json:
    x, low, high = np.asarray(curve.x), np.asarray(curve.low), np.asarray(curve.high)
    outline = Curve(np.concatenate([x, x[::-1]]), np.concatenate([low, high[::-1]]))
    return (
        _scatter(name, outline)
        | {"mode": "lines", "fill": "toself", "line": {"width": 0}, "opacity": 0.3}
        | {"showlegend": False, "hoverinfo": "skip"}
    )


def _error_bars(curve: Curve) -> Json:
    if curve.low is None:
        return {}
    y, low, high = (np.asarray(values, dtype=float) for values in curve[1:])
    return {"array": high - y, "arrayminus": y - low, "symmetric": False, "thickness": 1.2}


def _bar(name: str, rows: Sequence[str], lengths: Sequence[float]) -> Json:
    hover = "%{fullData.name}: %{x:.3~r}<extra></extra>"
    return {"type": "bar", "orientation": "h", "name": name, "y": rows, "x": lengths} | {
        "hovertemplate": hover
    }


def _rows(names: Sequence[str], x: Json) -> Json:
    labels = [name if len(name) <= MAX_LABEL else f"{name[:12]}…{name[-12:]}" for name in names]
    y = {"type": "category", "autorange": "reversed", "showgrid": False}
    y |= {"tickvals": list(range(len(names))), "ticktext": labels}
    return {"xaxis": x, "yaxis": y, "barmode": "stack", "height": 80 + 34 * len(names)}
