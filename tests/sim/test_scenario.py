import re
from pathlib import Path

import pytest
from pydantic import BaseModel

from placebits_core.errors import PlacebitsError
from placebits_core.stages import Stage
from placebits_sim.scenario import Scenario, load_scenario, profiles, schema, units
from placebits_sim.scenario.profiles import Device, Link, Radio

PLAIN = "seed: 1\nfleets:\n  - name: a\n    phones: 5\n"


@pytest.fixture
def load(tmp_path):
    def loaded(text, *overrides):
        (tmp_path / "s.yaml").write_text(text)
        return load_scenario(tmp_path / "s.yaml", overrides)

    return loaded


@pytest.mark.parametrize(
    ("dimension", "written", "value"),
    [
        (units.RATE, "384 kbit/s", 48_000),
        (units.RATE, "1.5Mbps", 187_500),
        (units.RATE, "2 MB/s", 2e6),
        (units.TIME, "5 Min", 300),
        (units.TIME, "1e3 ms", 1),
        (units.TIME, "1,5 h", 5400),
        (units.TIME, 0, 0),
        (units.SIZE, "2 KiB", 2048),
        (units.SPEED, "36 km/h", 10),
        (units.SHARE, "25 %", 0.25),
        (units.SHARE, 0.25, 0.25),
    ],
)
def test_quantities(dimension, written, value):
    assert dimension.parse(written) == dimension.parse(dimension.spell(value)) == value


def test_keys_choices_and_paths_may_be_written_as_on_windows(load, tmp_path):
    (tmp_path / "walks").mkdir()
    walks = [tmp_path / "walks" / name for name in ("B.GPX", "a.gpx")]
    for walk in walks:
        walk.touch()
    keys = "    Trace end: Turn_Back\n    codebooks: {POLICY: At query}\n    query-interval: 5 s\n"
    for traces in (r"walks\*.gpx", "walks", r"[Walks\b.gpx, C:\data\walks\a.gpx]"):
        [fleet] = load(f"{PLAIN}{keys}    traces: {traces}\n", "Phones=7").fleets
        assert (fleet.traces, fleet.phones, fleet.query_interval_s) == (walks, 7, 5)
        assert (fleet.trace_end, fleet.codebooks.policy) == ("turn-back", "at-query")


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        ("    query_intervall: 5 s", "line 5: .*Did you mean 'query_interval'"),
        ("    query_interval: 5", "line 5: .*needs a unit"),
        ("    query_interval: 5 kB", "line 5: .*wrong unit"),
        ("    query_interval: 1,500 s", "line 5: .*not a number and a unit"),
        ("    query_interval: -5 s", "line 5: .*below zero"),
        ("    query_interval: 0 s", "line 5: .*greater than 0"),
        ("    query_interval: 1e999 s", "line 5: .*out of all range"),
        ("    link:\n      base: 3g\n      loss: 100%", "line 7: fleets.0.link.loss"),
        ("    device: pixel7", "line 5: .*Did you mean 'pixel-7'"),
        ("    device: {battery: 1 Ah}", "line 5: .*voltage: this key is required"),
        ("    device: {base: pixel-7, clock: 1 GHz}", "line 5: .*clock: its power is unknown"),
        ("    matches: true", "line 5: .*integer"),
        ("  - {name: b, phones: 1.000}", "line 5: .*no separator"),
        ("    traces: [walks/*.gpx]", "line 5: .*No file matches"),
        ("    traces: [*.gpx]", "line 5: .*'single quotes'"),
        ("    traces: ~no-such-user/*.gpx", "line 5: .*No file matches"),
        ("    codec:", "line 5: .*has no value"),
        ("    Phones: 6", "line 5: 'Phones' is given twice"),
        ("    phones: 6", "line 5: 'phones' is given twice"),
        ("  - name: a", "line 5: .*another fleet"),
        ("   phones: [", "line 5: this is not YAML"),
        ("index: nowhere", "line 5: index: There is no"),
        ("index: .", "line 5: .*add 'photos:'"),
        ("format: 2", "line 5: .*Upgrade"),
        ("duration: 9000 d", "limit"),
        ("title: !!python/object/apply:print [hello]", "line 5"),
        ("title: " + "[" * 5000, "nests over"),
        ("title: &a [*a]", "aliases unfold"),
        ("cloud: &a {<<: *a}", "aliases unfold"),
        (
            "k0: &k0 [0]\n" + "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n},' * 9}]\n" for n in range(9)),
            "aliases unfold",
        ),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named_with_its_line(load, addition, message):
    with pytest.raises(PlacebitsError, match=rf"s\.yaml.*{message}"):
        load(PLAIN + addition)


def test_set_changes_one_fleet_or_all_and_keeps_the_rest_of_a_profile(load):
    text = "fleets:\n  - &a {name: a, calls: {tls: false}}\n  - {<<: *a, name: b, link: lte}"
    changes = "phones=7", "fleets.b.calls.attempts=1", "fleets.*.link.radio.tail=1 s", "seed=4"
    scenario = load(text, *changes)
    a, b = scenario.fleets
    assert (scenario.seed, a.phones, b.phones) == (4, 7, 7)
    assert (a.calls.attempts, b.calls.attempts, b.calls.tls) == (3, 1, False)
    assert [(f.link.radio.tail_s, f.link.radio.active_w) for f in (a, b)] == [(1, 0.7), (1, 1.2)]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("phone=3", "Did you mean 'phones'"),
        ("phones", "KEY=VALUE"),
        ("phones=many", "integer"),
        ("fleets.b.phones=3", "Unknown item 'b'"),
        ("cloud.worker=3", "Did you mean 'workers'"),
    ],
)
def test_a_mistake_in_set_is_laid_at_its_door(load, override, message):
    with pytest.raises(PlacebitsError, match=f"--set {override}: .*{message}"):
        load(PLAIN, override)


def test_paths_in_set_are_relative_to_the_current_folder(load, tmp_path, monkeypatch):
    (here := tmp_path / "here[1]").mkdir()
    for folder, watts in [(tmp_path, 1), (here, 2)]:
        (folder / "phone.yaml").write_text(f"{{base: pixel-7, gps: {watts} W}}")
        (folder / "walk.gpx").touch()
    monkeypatch.chdir(here)
    keys = "{name: a, device: phone.yaml, traces: '*.gpx'}"
    text = f"index: .\nphotos: walk.gpx\nfleets: [{keys}, {{name: b}}]"
    changes = (
        "index=.",
        "fleets.b.device=phone.yaml",
        "device.idle=1 W",
        "fleets.b.traces=['*.gpx']",
    )
    scenario = load(text, *changes)
    assert (scenario.index, scenario.photos) == (here, tmp_path / "walk.gpx")
    assert [(fleet.device.gps_w, fleet.traces) for fleet in scenario.fleets] == [
        (1, [tmp_path / "walk.gpx"]),
        (2, [here / "walk.gpx"]),
    ]


def test_a_value_is_read_as_its_key_wants_and_not_as_yaml_guesses(load):
    scenario = load("title: 1.10\nfleets: [{name: no, phones: 010, thumbnails: Yes}]")
    (fleet,) = scenario.fleets
    assert (scenario.title, fleet.name, fleet.phones, fleet.thumbnails) == ("1.10", "no", 10, True)


def test_a_users_profile_builds_on_another_and_has_its_own_lines(load, tmp_path):
    (mine := tmp_path / "mine.yaml").write_text("base: pixel-7\ngps: 1 W\n")
    device = load(PLAIN + "    device: mine.yaml").fleets[0].device
    assert (device.gps_w, device.battery_mah) == (1, 4356)
    for text, message in [("gps: 1 s\nbase: pixel-7", "line 1: gps"), ("base: mine.yaml", "deep")]:
        mine.write_text(text)
        with pytest.raises(PlacebitsError, match=rf"mine\.yaml.*{message}"):
            load(PLAIN + "    device: mine.yaml")


def test_a_resolved_scenario_is_the_same_scenario(load):
    scenario = load(PLAIN + "    link: {base: lte, radio: energybox-3g, loss: 1%}")
    assert Scenario.model_validate(scenario.written()) == scenario


def test_shipped_profiles_name_their_sources_and_leave_nothing_free():
    assert all(kind.load(name).source for kind in (Device, Link, Radio) for name in kind.shipped())
    for device in map(Device.load, Device.shipped()):
        assert set(device.stages) == set(Stage)
        assert min(device.idle_w, device.screen_w, device.gps_w, device.camera_w) > 0
    assert Device.load("htc-desire").capacity_j == pytest.approx(20_160)


def test_every_key_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "scenarios.md").read_text()
    named = {word for code in re.findall("`(.*?)`", manual) for word in re.findall(r"\w+", code)}
    kinds = [kind for module in (schema, profiles) for kind in vars(module).values()]
    sections = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]
    keys = {field.alias for section in sections for field in section.model_fields.values()}
    assert keys - named == set()


def test_a_folder_of_traces_may_hold_what_windows_leaves_there(tmp_path):
    (tmp_path / "walks").mkdir()
    for name in ("a.gpx", "Thumbs.db", "desktop.ini", ".DS_Store"):
        (tmp_path / "walks" / name).touch()
    (tmp_path / "a.yaml").write_text("format: 1.0\nfleets: [{name: a, traces: walks}]")
    (fleet,) = load_scenario(tmp_path / "a.yaml").fleets
    assert [path.name for path in fleet.traces] == ["a.gpx"]
