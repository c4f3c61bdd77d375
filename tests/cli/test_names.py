"""Names that a browser, a spreadsheet, a terminal or a file system would act on stay text."""

import csv
import json
import os
import re
from itertools import cycle

import polars as pl
import pytest
from typer.testing import CliRunner

from placebits.cli.main import app
from placebits.cli.output import note
from placebits_core.inputs.collection import read_queries
from tests.serving import cloud_server

NAMES = ["</script><script>alert(1)</script>", "=1+1", "../x", "[/red]:smile:\x1b]0;{{7*7}}\x07"]


@pytest.fixture(scope="module")
def root(tmp_path_factory, city):
    """Holds work/, in which are four landmarks, and their photos, under those names."""
    root = tmp_path_factory.mktemp("names")
    (work := root / "work").mkdir()
    photos = pl.read_csv(city.manifest)[:24]
    landmarks = dict(zip(photos["landmark"].unique(maintain_order=True), NAMES, strict=True))
    files = [f"{name.replace('/', '')}{n}.jpg" for n, name in zip(range(24), cycle(NAMES))]
    for file, path in zip(files, photos["path"], strict=True):
        (work / file).symlink_to(city.folder / path)
    renamed = photos.with_columns(pl.col("landmark").replace(landmarks), path=pl.Series(files))
    renamed.write_csv(work / "photos.csv")
    fleets = [{"name": name, "phones": 2} for name in NAMES]
    scenario = {"title": NAMES[0], "index": "index", "photos": "photos.csv", "tables": "csv"}
    (work / "a.yaml").write_text(json.dumps(scenario | {"duration": "5 min", "fleets": fleets}))
    return root


def test_they_stay_text_in_all_that_the_commands_write(root, monkeypatch):
    def placebits(*words):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False, color=True)
        assert result.exit_code == 0, result.output
        return result.output

    monkeypatch.chdir(root / "work")
    monkeypatch.setattr(os, "environ", os.environ.copy())  # simulate sets some
    printed = placebits("build", "photos.csv", "--out=index", "--words=256")
    printed += placebits("evaluate", "index", "photos.csv", "--codec=gps", "--out=evaluation")
    printed += placebits("simulate", "a.yaml", "--out=run")
    printed += placebits(
        "sweep", "a.yaml", "--vary=title=a,=1+1", "--replications=1", "--out=sweep"
    )
    photo = read_queries(root / "work" / "photos.csv")[0].path
    with cloud_server("index") as server:
        printed += placebits("search", server.address, photo, "--top=4")
        load = ["--rate=50", "--duration=0.2", "--timeout=60", "--max-photos=4", "--out=load"]
        printed += placebits("loadtest", server.address, "--photos=photos.csv", *load)
        logs, metrics = json.dumps(server.events()), server.metrics_page()

    assert "alert" not in logs
    assert "placebits_queries_total" in metrics and not re.search(r"alert|1\+1|\.\./", metrics)
    assert not re.search("[\x1b\x07]", printed)
    assert all(name in printed for name in [*NAMES[:3], r"[/red]:smile:\x1b]0;{{7*7}}\x07"])
    assert [path.name for path in root.iterdir()] == ["work"]
    assert not [path for path in root.glob("work/*/**/*") if re.search("^x$|alert|=", path.name)]
    pages = [path.read_text() for path in root.rglob("*.html")]
    assert len(pages) == 3 and not any("<script>alert" in page for page in pages)
    assert any("&lt;script&gt;alert" in page for page in pages)
    tables = [csv.reader(path.read_text().splitlines()) for path in root.glob("work/*/*.csv")]
    cells = {cell for table in tables for row in table for cell in row}
    assert "'=1+1" in cells and not any(cell.startswith("=") for cell in cells)


def test_a_note_spells_out_control_codes(capsys):
    note("Skipped a\x1b]0;b\x07\x9b.jpg:\nit is empty.")
    assert capsys.readouterr().err == "Skipped a\\x1b]0;b\\x07\\x9b.jpg:\nit is empty.\n"
