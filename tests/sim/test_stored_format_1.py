"""A scenario and results of format 1, as the first release wrote them, less their reports.

Never make them again: a test that fails here means that what users stored would not open whole.
"""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal

from placebits_core.errors import PlacebitsError
from placebits_sim.report.simulation import write_report
from placebits_sim.scenario import load_scenario
from placebits_sim.simulation.results import TABLES, Run
from placebits_sim.sweep.running import run_sweep
from tests.reading import words_of

STORED = Path(__file__).with_name("format_1").resolve()
SCENARIO = STORED / "scenario.yaml"


def part_of(whole, part):
    """`whole`, less the keys that later releases added."""
    if isinstance(part, dict):
        return {key: part_of(whole[key], part[key]) for key in part}
    if isinstance(part, list):
        return [part_of(*pair) for pair in zip(whole, part, strict=True)]
    return whole


def test_the_scenario_means_what_it_meant():
    then = yaml.safe_load((STORED / "parquet.run" / "resolved.yaml").read_text())
    del then["index"], then["photos"]  # absolute, and so of another folder
    assert part_of(load_scenario(SCENARIO).written(), then) == then


@pytest.mark.parametrize("name", ["parquet.run", "csv.run"])
def test_a_simulation_opens_whole_and_can_be_reported(name, tmp_path):
    run = Run.load(STORED / name)
    summary = json.loads((STORED / name / "summary.json").read_text())
    assert part_of(run.summary(), summary) == summary
    assert run.queries["fleet"].to_list() == ["=bits"] * 5 + ["photo"] * 5
    for table in TABLES:
        stored = pl.read_parquet(STORED / "parquet.run" / f"{table}.parquet")
        assert_frame_equal(getattr(run, table).select(stored.columns), stored)
    write_report(run, tmp_path / "report.html")
    assert "Two phones at the museum" in words_of(tmp_path / "report.html")


def test_a_sweep_is_taken_up_with_its_runs_kept_and_its_columns_the_same(tmp_path):
    stored = STORED / "phones.sweep"
    out = shutil.copytree(stored, tmp_path / "out")
    summary = run_sweep(SCENARIO, {"phones": [1]}, out, replications=1).summary()
    assert summary.keys() >= json.loads((stored / "summary.json").read_text()).keys()
    for table in ("runs.csv", "means.csv"):
        assert {*pl.read_csv(out / table).columns} >= {*pl.read_csv(stored / table).columns}
    for run in stored.glob("runs/*.json"):
        assert (out / "runs" / run.name).read_bytes() == run.read_bytes()


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    later = shutil.copytree(STORED, tmp_path / "later")
    newer = '{"format": 2, "in another shape": true}'
    for name in ("parquet.run", "phones.sweep"):
        (later / name / "summary.json").write_text(newer)
    (later / "scenario.yaml").write_text("format: 2\nswarms: []\n")
    for refused in (
        lambda: Run.load(later / "parquet.run"),
        lambda: run_sweep(SCENARIO, {"phones": [1]}, later / "phones.sweep"),
        lambda: load_scenario(later / "scenario.yaml"),
    ):
        with pytest.raises(PlacebitsError, match="Upgrade placebits"):
            refused()
    assert (later / "phones.sweep" / "summary.json").read_text() == newer


@pytest.mark.parametrize("file", ["summary.json", "queries.parquet"])
def test_a_truncated_result_is_named(file, tmp_path):
    path = shutil.copytree(STORED / "parquet.run", tmp_path / "run") / file
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(PlacebitsError, match=f"{file} is damaged"):
        Run.load(path.parent)
