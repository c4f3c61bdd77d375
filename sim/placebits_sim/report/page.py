"""A page of findings, figures, tables and images, whatever it reports on."""

import base64
import html
import importlib.resources
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from placebits_core.files import write_atomically

# Figures are plotly.js's own JSON. Building plotly's Python objects would take longer than all
# the rest of a report.
Json = dict[str, Any]

COLOURS = (
    *("#1f6fb5", "#e0801a", "#1a9a77", "#c8443c", "#8560b8", "#54b0dd"),
    *("#d66ba8", "#8a6240", "#9aa421", "#23395b", "#e3b505", "#7b8794"),
)
MARKUP_KEYS = ("hovertemplate", "texttemplate")  # never put users' text in these


@dataclass(frozen=True)
class Figure:
    """A trace whose `legendgroup` is one of the page's series gets that series' colour.

    Every string is shown as it is, except those under MARKUP_KEYS. NumPy arrays are welcome.
    """

    title: str
    traces: Sequence[Json]
    layout: Json = field(default_factory=dict)
    caption: str = ""
    wide: bool = False  # the whole width of the page, not half
    frames: Sequence[Json] = ()


@dataclass(frozen=True)
class Table:
    """The first `text` columns are set left and the rest, being numbers, right."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    text: int = 1
    wide: bool = True


@dataclass(frozen=True)
class Image:
    title: str
    data: bytes
    media_type: str = "image/png"
    caption: str = ""
    wide: bool = False

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.data).decode()}"


@dataclass(frozen=True)
class Listing:
    """Text in a fixed font, folded away until it is clicked."""

    title: str
    text: str
    caption: str = ""
    wide: bool = True


Block = Figure | Table | Image | Listing


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    text: str = ""


class Finding(NamedTuple):
    headline: str
    detail: str = ""


@dataclass(frozen=True)
class Page:
    title: str
    findings: Sequence[Finding | str]
    sections: Sequence[Section]
    series: Sequence[str] = ()  # the things compared: each keeps one colour throughout
    subtitle: str = ""
    cautions: Sequence[str] = ()  # what to know before trusting the findings
    footer: str = ""

    def write(self, path: Path | str) -> None:
        colours = dict(zip(self.series, cycle(COLOURS), strict=False))
        pages = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "assets"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        pages.filters["kind"] = lambda block: type(block).__name__.lower()
        pages.filters["drawing"] = lambda figure: _drawing(figure, colours)
        page = pages.get_template("page.html").render(page=self, colours=colours).encode()
        # As text in the template, the library's 5 MB would be copied and widened to 40.
        library = importlib.resources.files("plotly") / "package_data" / "plotly.min.js"
        write_atomically(Path(path), page.replace(b"<!-- plotly.js -->", library.read_bytes()))


def _drawing(figure: Figure, colours: Mapping[str, str]) -> Any:
    traces = [_coloured(trace, colours) for trace in figure.traces]
    return _plain({"data": traces, "layout": figure.layout, "frames": figure.frames})


def _coloured(trace: Json, colours: Mapping[str, str]) -> Json:
    colour = colours.get(trace.get("legendgroup", ""))
    if not colour:
        return trace
    return trace | {key: {"color": colour} | trace.get(key, {}) for key in ("marker", "line")}


def _plain(value: Any) -> Any:
    """As JSON has it, with text escaped, since plotly.js reads tags in every label."""
    if isinstance(value, dict):
        return {key: item if key in MARKUP_KEYS else _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return html.escape(value, quote=False) if isinstance(value, str) else value
