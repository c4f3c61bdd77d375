"""The commands that make and query an index, and the Python functions that mirror them."""

import json
import shutil
import subprocess
import sys
from dataclasses import asdict

import pytest

import placebits
from placebits.cli.main import app, main
from placebits.demonstration import run_demo
from placebits_core.inputs.collection import read_queries
from placebits_sim.city import TINY_CITY


@pytest.fixture
def run(monkeypatch, capsys):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["placebits", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return command


def test_every_command_has_an_example_and_help_loads_no_heavy_library(run):
    for command in app.registered_commands:
        assert "Example: placebits" in run(command.callback.__name__, "--help")[1]
    probe = "import sys, placebits.cli.main; print({'numpy', 'grpc'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


def test_search_prints_the_documented_json_and_python_agrees(run, index, city):
    query = read_queries(city.manifest)[0]
    status, out, _ = run(
        "search",
        index.folder,
        query.path,
        "--at",
        f"{query.lat}, {query.lon}",
        "--top",
        2,
        "--json",
    )
    printed, found = (
        json.loads(out),
        placebits.search(index.folder, query.path, (query.lat, query.lon), 2),
    )
    assert (status, printed["bits"], len(printed["matches"])) == (0, 48, 2)
    assert printed["matches"][0] | {"thumbnail": None} == asdict(found.matches[0])
    assert list(printed["matches"][0]) == [
        "landmark",
        "photo",
        "lat",
        "lon",
        "score",
        "probability",
    ]


def test_build_info_remove_add_and_evaluate(run, city, tmp_path):
    folder, landmark = tmp_path / "index", read_queries(city.manifest)[0].landmark
    built = json.loads(
        run("build", city.manifest, "--out", folder, "--codec", "boost:32", "--json")[1]
    )
    assert (built["photos"], built["landmarks"], built["skipped"]) == (32, 8, {})
    assert json.loads(run("remove", folder, landmark, "--json")[1])["removed"] == 4
    assert placebits.info(folder).landmarks == 7
    assert "Photos added: 4" in run("add", folder, city.manifest)[1]
    assert "Landmarks: 8" in run("info", folder)[1]
    status, out, _ = run("evaluate", folder, city.manifest, "--codec", "boost", "--json")
    (result,) = json.loads(out)["results"]
    assert (status, result["queries"]) == (0, 16)
    assert result["mean_bits"] <= 32
    assert (
        result["top1"]
        == placebits.evaluate(folder, city.manifest, codecs=["boost"]).results[0].top1
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("info nowhere", "nowhere is not an index"),
        ("build nowhere.csv --out new", "nowhere.csv"),
        ("search {index} nowhere.jpg", "nowhere.jpg"),
        ("search {index} {manifest}", "photos.csv"),
        ("search {index} {photo} --at 45,75,21,22", "decimal points"),
        ("search {index} {photo} --at 120,45", "latitude from -90 to 90"),
        ("search {index} {photo} --codec gif", "It has: projection"),
        ("evaluate {index} {manifest} --gps-noise -1", "--gps-noise"),
    ],
)
def test_a_mistake_exits_2_with_one_message(
    run, index, city, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    names = {
        "index": index.folder,
        "manifest": city.manifest,
        "photo": read_queries(city.manifest)[0].path,
    }
    status, out, error = run(*(word.format(**names) for word in arguments.split()))
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert message in error


def test_the_demo_leaves_a_scenario_that_runs_from_anywhere(tmp_path):
    run = run_demo(tmp_path / "demo", TINY_CITY)
    assert run.generated
    assert [fleet.codec for fleet in run.fleets.values()] == ["projection", "boost", "jpeg"]
    assert all(fleet.top1 > fleet.top1_gps for fleet in run.fleets.values())
    moved = shutil.move(tmp_path / "demo", tmp_path / "moved")
    assert placebits.simulate(f"{moved}/scenario.yaml").fleets == run.fleets
