import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from placebits_sim.report import charts, words
from placebits_sim.report.charts import Curve, axis
from placebits_sim.report.page import Finding, Image, Listing, Page, Section, Table
from tests.reading import figures_of, without_scripts

MARKUP = "<b>&amp;</b></script><!--"


def page_of(name):
    curves = {name: Curve([1, 2], np.array([3, np.nan]), [2, 2], [4, 4]), "b": Curve([1], [1])}
    blocks = [
        charts.lines("lines", curves, axis(name), axis("y", log=True), name),
        charts.points("points", dict(reversed(curves.items())), axis("x"), axis("y")),
        charts.bars("bars", {"b": 2, name: None}, axis("x"), words.joules),
        charts.stacks("stacks", {name: {"cpu": 1}}, {"cpu": "red", "gps": "blue"}, axis("x")),
        Table(name, [name], [[name]], name),
        Image(name, b"picture", caption=name),
        Listing(name, name),
    ]
    findings = [name, Finding(name, name)]
    return Page(name, findings, [Section(name, blocks, name)], [name, "b"], name, [name], name)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "page.html"
    page_of(MARKUP).write(path)
    return path


def test_text_stays_text_in_the_page_and_in_its_figures(written):
    markup = without_scripts(written.read_text(encoding="utf-8"))
    assert "<b>" not in markup
    assert f"<h1>{html.escape(MARKUP)}</h1>" in markup
    figures = figures_of(written)
    assert "<b>" not in json.dumps(figures)
    assert html.unescape(figures["lines"]["layout"]["xaxis"]["title"]["text"]) == MARKUP


def test_a_series_has_one_colour_whatever_its_place_in_a_figure(written):
    traces = [trace for figure in figures_of(written).values() for trace in figure["data"]]
    pairs = {(t["legendgroup"], t["marker"]["color"]) for t in traces if "legendgroup" in t}
    assert len(pairs) == len({colour for _, colour in pairs}) == 2


def test_a_missing_value_is_a_gap_and_an_absent_part_is_left_out(written):
    figures = figures_of(written)
    assert figures["lines"]["data"][1]["y"] == [3, None]
    assert [trace["name"] for trace in figures["stacks"]["data"]] == ["cpu"]


def test_the_page_fetches_nothing(written):
    links = re.findall(r'(?:src|href)="(.)', without_scripts(written.read_text(encoding="utf-8")))
    assert set(links) == {"d", "#"}  # data: and anchors


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_a_browser_draws_every_figure_and_shows_names_as_typed(written, tmp_path):
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "dump-dom"]
    flags += ["disable-background-networking", "disable-component-update"]
    flags += ["enable-logging=stderr", "virtual-time-budget=3000", f"user-data-dir={tmp_path}"]
    flags += ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = ["chromium", *(f"--{flag}" for flag in flags), written.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert "Uncaught" not in shown.stderr
    assert shown.stdout.count('class="plot js-plotly-plot"') == 4
    legends = re.findall(r'class="legendtext".*?;">([^<]*)</text>', shown.stdout)
    assert list(map(html.unescape, legends)) == [MARKUP, "b", "b", MARKUP, "cpu"]


@pytest.mark.parametrize(
    ("in_words", "value", "expected"),
    [
        (words.seconds, 0.0421, "42.1 ms"),
        (words.seconds, 0, "0 s"),
        (words.seconds, 5400, "1.5 h"),
        (words.joules, 8.764, "8.76 J"),
        (words.size, 999, "999 B"),
        (words.size, 27_540, "27.5 kB"),
        (words.percent, 0.99999, "over 99.9%"),
        (words.percent, 0.00001, "under 0.1%"),
        (words.percent, 1, "100%"),
        (words.number, None, "–"),
    ],
)
def test_figures_in_words(in_words, value, expected):
    assert in_words(value).replace("\N{NO-BREAK SPACE}", " ") == expected


@given(st.floats(1e-3, 1e9))
def test_a_figure_in_words_is_within_half_a_percent(value):
    figure, unit = words.joules(value).split()
    factor = {"mJ": 1e-3, "J": 1, "kJ": 1e3, "MJ": 1e6}[unit]
    assert float(figure.replace(",", "")) * factor == pytest.approx(value, rel=0.00501)
