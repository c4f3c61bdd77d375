"""placebits scenarios, sweep and calibrate, through the command line."""

import json
import os
import re

import pytest
from typer.testing import CliRunner

from placebits.cli.main import app
from placebits_sim.scenario.profiles import Device


@pytest.fixture
def placebits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())  # simulate sets some

    def printed(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return printed


def test_scenarios_lists_and_copies(placebits, tmp_path):
    listed = json.loads(placebits("scenarios", "--json"))["scenarios"]
    assert len(listed) == 11
    assert listed[0]["question"] in placebits("scenarios")
    assert "tourists.yaml" in placebits("scenarios", "tourists")
    assert (tmp_path / "tourists.yaml").is_file()


def test_sweep_takes_a_shipped_name(placebits, city, index):
    command = ["sweep", "commuters", "--vary", "phones=2", "--replications", 1, "--out", "out"]
    command += ["--set", f"index={index.folder}", "--set", f"photos={city.manifest}"]
    means = json.loads(placebits(*command, "--json"))["means"]
    assert [(row["phones"], row["fleet"]) for row in means][-1] == ("2", "with a cache")
    assert "with a cache" in placebits(*command)


def test_a_shipped_scenario_takes_paths_from_the_current_folder(placebits, city, index, tmp_path):
    (tmp_path / "city.index").symlink_to(index.folder)
    changes = ["index=city.index", f"photos={city.manifest}", "phones=2", "charge=0.1%"]
    printed = placebits("simulate", "commuters", *(f"--set={change}" for change in changes))
    assert re.search(r"Batteries emptied +2 +2 +2", printed)


def test_calibrate_writes_a_device(placebits, city, index):
    photos = next((city.folder / "photos").iterdir())
    printed = json.loads(
        placebits("calibrate", "--index", index.folder, "--photos", photos, "--json")
    )
    written_s = Device.load(printed["path"]).stages["extract"].per_megapixel_s
    assert written_s == pytest.approx(printed["stages"]["extract"]["per_megapixel_s"], 0.01)
