"""The charts of a study. Each function gives none if its experiment was not run."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from placebits_sim.report import charts
from placebits_sim.report.charts import Curve, axis
from placebits_sim.report.page import Block, Figure, Json
from placebits_sim.study.experiments import EXPERIMENTS, PICTURE
from placebits_sim.study.results import (
    CLAIMED_SHARE,
    DEPTHS,
    Estimate,
    Result,
    Study,
)

Measure = Callable[[Result], Estimate | None]

MEASURES: dict[str, Measure] = {"top-1": attrgetter("top1"), "mAP at 10": attrgetter("map_at_10")}
YARDSTICK_STYLES = {"gps": "dash", "region-only": "dot"}  # of their grey lines
GREY = "#5b6876"
HEIGHT = 360
QUERIES_A_VISIT = np.geomspace(1, 1000, 31).round(1)
UNKNOWN = Estimate(np.nan, np.nan, np.nan)
SHARES_KEPT = {
    "top-1": (
        "top1_share",
        "Boosting stops adding words once the references rank well, so a large budget may go "
        "unused. Hover for the bits sent.",
    ),
    "mAP": (
        "map_share",
        "The grey line is the paper's claim. Under boost a reference borrows its neighbours' "
        "words, so a landmark's photos rank together. That favours it in mAP more than in top-1.",
    ),
}


def against_bits(study: Study) -> list[Block]:
    return [
        _rate_curves(f"{variant.capitalize()}: {name}", results, measure)
        for variant, results in _grouped(study.where("bits"), "variant").items()
        for name, measure in MEASURES.items()
    ]


def _rate_curves(title: str, results: Sequence[Result], measure: Measure) -> Figure:
    """The codecs with no budget have a panel of their own, or they would squeeze the rest."""
    coded = [result for result in results if result.codec not in YARDSTICK_STYLES]
    unbound = {result.codec for result in coded if not result.budget_bits}
    bits = [result.mean_bits for result in coded if result.budget_bits]
    budgets = sorted({result.budget_bits for result in coded if result.budget_bits})
    x = axis("Mean bits a query", log=True, domain=[0, 0.7], tickvals=budgets)
    figure = _lines(title, coded, "mean_bits", measure, x)
    traces = [
        trace | {"xaxis": "x2" if trace["name"] in unbound else "x"} for trace in figure.traces
    ]
    for result in results:
        if result.codec in YARDSTICK_STYLES:
            level = {"x": [min(bits), max(bits)], "y": [(measure(result) or UNKNOWN).value] * 2}
            traces.append({"name": result.codec, "mode": "lines"} | level | _style(result.codec))
    panel = axis("No budget", log=True, domain=[0.75, 1], dtick=1, tickformat="~s", tickangle=0)
    return replace(figure, traces=traces, layout=figure.layout | {"xaxis2": panel, "height": 420})


def boosting(study: Study) -> list[Block]:
    results, blocks = study.where("boosting"), list[Block]()
    claim = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "line": {"color": GREY, "width": 1}}
    shapes = [claim | {"y0": CLAIMED_SHARE, "y1": CLAIMED_SHARE}]
    x = _settings_axis("Budget (bits)", results)
    for name, (field, caption) in SHARES_KEPT.items() if results else []:
        title = f"The share of bow's {name} that boost keeps"
        figure = _lines(title, results, "setting", attrgetter(field), x, caption)
        blocks.append(replace(figure, layout=figure.layout | {"shapes": shapes}))
    return blocks


def precision(study: Study) -> list[Block]:
    blocks: list[Block] = []
    caption = "The share of the first N references that are right. Few references keep it low."
    for variant in _grouped(study.where("bits"), "variant"):
        curves = {
            codec: _curve(DEPTHS, result.precision_at.values())
            for codec, result in study.at_default_budgets(variant).items()
            if codec not in YARDSTICK_STYLES
        }
        x = axis("N", log=True, tickvals=DEPTHS)
        figure = charts.points(f"Precision at N: {variant}", curves, x, _shares(), caption)
        blocks.append(_styled(figure))
    return blocks


def traffic(study: Study) -> list[Block]:
    results = [r for r in study.where("bits", variant=PICTURE) if r.codec not in YARDSTICK_STYLES]
    if not results:
        return []
    up, down = _decades("Bytes up, for a query"), _decades("Bytes down, for a region")
    sizes = {
        codec: Curve([r.mean_bits / 8 for r in line], [r.codebook_bytes for r in line])
        for codec, line in _grouped(results, "codec").items()
    }
    totals = {
        codec: Curve(
            QUERIES_A_VISIT, result.codebook_bytes / QUERIES_A_VISIT + result.mean_bits / 8
        )
        for codec, result in study.at_default_budgets(PICTURE).items()
        if codec in sizes
    }
    visit, both = _decades("Queries in one region"), _decades("Bytes a query")
    caption = "Payloads and codebooks only, without protocol headers or the first download."
    shared = charts.lines("Both ways, with the codebook shared out", totals, visit, both, caption)
    return [
        _styled(charts.points("Upstream against downstream", sizes, up, down, "At each budget.")),
        _styled(shared),
        *(
            _lines(f"Against the download: {name}", results, "codebook_bytes", measure, down)
            for name, measure in MEASURES.items()
        ),
    ]


def ranking_loss(study: Study) -> list[Block]:
    results = study.where("ranking")
    gains: dict[str, Measure] = {
        "top-1": attrgetter("top1_gain"),
        "mAP at 10": attrgetter("map_gain"),
    }
    caption = "The gain over the same method without it, query by query."
    x = _settings_axis("Budget (bits)", results)
    return [
        _lines(f"What the ranking loss adds: {name}", results, "setting", measure, x, caption)
        for name, measure in gains.items()
        if results
    ]


def compared(study: Study, experiment: str, setting: str, caption: str) -> list[Block]:
    """Both measures side by side: as lines along a setting, or else as bars."""
    blocks: list[Block] = []
    for name, measure in MEASURES.items() if (results := study.where(experiment)) else []:
        title, note = f"{EXPERIMENTS[experiment].title}: {name}", "" if blocks else caption
        if setting:
            x = _settings_axis(setting, results)
            blocks.append(_lines(title, results, "setting", measure, x, note))
        else:
            blocks.append(_bars(title, results, measure, note))
    return blocks


def _grouped(results: Iterable[Result], *fields: str) -> dict[Any, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[attrgetter(*fields)(result)].append(result)
    return groups


def _curve(x: Sequence[Any], estimates: Iterable[Estimate | None]) -> Curve:
    return Curve(x, *np.array([estimate or UNKNOWN for estimate in estimates]).T)


def _lines(
    title: str, results: Sequence[Result], along: str, measure: Measure, x: Json, caption: str = ""
) -> Figure:
    """A line for each codec and variant, in the codec's colour. Later variants are dotted."""
    lines, several = _grouped(results, "codec", "variant"), len(_grouped(results, "variant")) > 1
    curves, styles, drawn = {}, {}, set()
    for (codec, variant), line in lines.items():
        name = f"{codec}, {variant}" if several else codec
        curves[name] = _curve([getattr(result, along) for result in line], map(measure, line))
        styles[name] = _style(codec, dotted=codec in drawn) | _hover(line)
        drawn.add(codec)
    return _styled(charts.points(title, curves, x, _shares(), caption), styles)


def _style(codec: str, dotted: bool = False) -> Json:
    if codec in YARDSTICK_STYLES:
        line = {"color": GREY, "dash": YARDSTICK_STYLES[codec], "width": 1.5}
        return {"line": line, "marker": {"color": GREY}}
    hollow = {"line": {"dash": "dot"}, "marker": {"symbol": "diamond-open", "size": 8}}
    return {"legendgroup": codec} | (hollow if dotted else {})


def _styled(figure: Figure, styles: Mapping[str, Json] | None = None) -> Figure:
    """Error bars are made slight, since a dozen lines' would otherwise hide the lines."""
    traces = []
    for trace in figure.traces:
        bars = trace.get("error_y") and trace["error_y"] | {"thickness": 0.6, "width": 2}
        traces.append(trace | {"error_y": bars or {}} | (styles or {}).get(trace["name"], {}))
    return replace(figure, traces=traces, layout=figure.layout | {"height": HEIGHT})


def _bars(title: str, results: Sequence[Result], measure: Measure, caption: str) -> Figure:
    """A group of bars for each variant."""
    traces = []
    for codec, line in _grouped(results, "codec").items():
        value, low, high = np.array([measure(result) for result in line]).T
        spread = {"array": high - value, "arrayminus": value - low, "symmetric": False}
        traces.append(
            {"type": "bar", "orientation": "h", "name": codec, "legendgroup": codec}
            | {"x": value, "y": [result.variant for result in line], "marker": {"opacity": 0.85}}
            | {"error_x": spread | {"color": "#1c2733", "thickness": 1, "width": 2}}
            | _hover(line, "x")
        )
    y = {"type": "category", "autorange": "reversed", "showgrid": False}
    layout = {"xaxis": _shares(), "yaxis": y, "bargap": 0.22, "height": 110 + 15 * len(results)}
    return Figure(title, traces, layout, caption)


def _hover(line: Sequence[Result], along: str = "y") -> Json:
    return {
        "customdata": [result.mean_bits for result in line],
        "hovertemplate": f"%{{{along}:.1%}} at %{{customdata:,.0f}} bits",
    }


def _shares() -> Json:
    return axis("", tickformat=".0%")


def _decades(title: str) -> Json:
    return axis(title, log=True, dtick=1)


def _settings_axis(title: str, results: Sequence[Result]) -> Json:
    """Settings rise by factors and may start at zero, so they are spaced evenly."""
    settings = sorted({result.setting or 0 for result in results})
    return axis(title, type="category", categoryorder="array", categoryarray=settings)
