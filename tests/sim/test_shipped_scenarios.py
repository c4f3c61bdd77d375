"""Each shipped scenario, shrunk onto the tiny city, still shows the effect that it is about."""

import json

import jsonschema
import pytest
import yaml

from placebits_core.errors import PlacebitsError
from placebits_sim.scenario import load_scenario
from placebits_sim.scenario_shelf import (
    SCHEMA,
    copy_scenario,
    find_scenario,
    json_schema,
    shipped_scenarios,
)
from placebits_sim.simulation.simulate import simulate


@pytest.fixture
def shrunk(city, index):
    def fleets(name, *overrides):
        overrides = [f"index={index.folder}", f"photos={city.manifest}", *overrides]
        return simulate(load_scenario(find_scenario(name), overrides)).fleets.values()

    return fleets


@pytest.fixture(scope="module")
def validator():
    return jsonschema.Draft202012Validator(json_schema())


def test_the_published_schema_is_current():
    cure = f"Run: placebits scenarios --schema > {SCHEMA}"
    assert json.loads(SCHEMA.read_bytes()) == json.loads(json.dumps(json_schema())), cure


@pytest.mark.parametrize("name", shipped_scenarios())
def test_it_loads_asks_a_question_and_fits_the_schema(name, validator):
    scenario = load_scenario(find_scenario(name))
    assert scenario.question.endswith("?")
    validator.validate(yaml.safe_load(find_scenario(name).read_bytes()))
    validator.validate(scenario.written())


@pytest.mark.parametrize(
    "fleet", [{"phone": 1}, {"phones": 0}, {"speed": "fast"}, {"link": {"base": "3g", "los": 1}}]
)
def test_the_schema_catches_mistakes(fleet, validator):
    assert not validator.is_valid({"fleets": [{"name": "a"} | fleet]})


def test_a_users_file_comes_before_a_shipped_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tourists").touch()
    (tmp_path / "commuters").mkdir()
    assert find_scenario("tourists").resolve() == tmp_path / "tourists"
    assert (
        find_scenario("Commuters") == find_scenario("commuters") == shipped_scenarios()["commuters"]
    )
    with pytest.raises(PlacebitsError, match="Did you mean 'flash-crowd'"):
        find_scenario("flashcrowd")


def test_a_copy_loads_and_replaces_nothing(tmp_path):
    copy = copy_scenario("tourists", tmp_path)
    assert load_scenario(copy) == load_scenario(find_scenario("tourists"))
    assert (tmp_path / copy.read_text().splitlines()[0].partition("$schema=")[2]).is_file()
    with pytest.raises(PlacebitsError, match="left alone"):
        copy_scenario("commuters", copy)


def test_paper_energy_is_nearly_all_the_radios_wake_up_and_tails(shrunk):
    *usual, fach_code, fach_photo = shrunk("paper-energy", "phones=2")
    assert fach_code.joules_per_query < 0.6 * fach_photo.joules_per_query
    for fleet in usual:
        assert 8.76 < fleet.joules_per_query < 8.76 * 1.2


def test_paper_capacity_is_the_links_rate_over_the_photos_size(shrunk):
    photos, _, codes, _ = shrunk("paper-capacity", "phones=85")
    payloads_s = 85 * photos.mean_bits / 10e6
    assert payloads_s < photos.latency_p99_s < 1.15 * payloads_s
    assert codes.seconds_by_stage["uplink"] < payloads_s / 100


def test_tourists_send_far_less_and_still_beat_gps(shrunk):
    projection, boost, photo = shrunk("tourists", "phones=10")
    for code in (projection, boost):
        assert code.uplink_bytes < photo.uplink_bytes / 50
        assert code.top1 > code.top1_gps


def test_commuters_pay_for_each_crossing_unless_they_cache(shrunk):
    one, hysteresis, cache = shrunk("commuters", "phones=10")
    assert one.codebook_downloads >= hysteresis.codebook_downloads > 2 * cache.codebook_downloads
    assert one.joules_per_query > cache.joules_per_query


def test_flash_crowd_of_photos_fills_the_cell(shrunk):
    code, photo = shrunk("flash-crowd", "phones=50", "link.cells.uplink=144 kbit/s")
    assert code.queries_failed == 0 < photo.queries_failed
    assert photo.latency_p50_s > 10 * code.latency_p50_s


def test_poor_coverage_loses_more_photos_than_codes(shrunk):
    code, _, photo = shrunk("poor-coverage", "phones=20")
    assert photo.queries_failed > 3 * code.queries_failed


def test_video_rate_favours_the_code_only_on_the_fast_phone(shrunk):
    fleets = shrunk("video-rate", "phones=1", "duration=4 min")
    code, photo, old_code, old_photo = (fleet.queries_completed for fleet in fleets)
    assert code > photo > old_photo > old_code


def test_download_policies_trade_waiting_for_energy(shrunk):
    on_entry, at_query, _, _ = shrunk("download-policies", "phones=20")
    assert at_query.joules_per_query < on_entry.joules_per_query
    assert at_query.seconds_by_stage["download"] > on_entry.seconds_by_stage["download"]


def test_3g_or_lte_lte_is_quicker_and_costs_more(shrunk):
    code_3g, _, code_lte, _ = shrunk("3g-or-lte", "phones=5")
    assert code_lte.latency_p50_s < code_3g.latency_p50_s / 2
    assert code_lte.joules_per_query > code_3g.joules_per_query


def test_patterns_send_a_twentieth_of_the_histogram_and_still_beat_gps(shrunk):
    pytest.importorskip("pycolmap")
    cbop, _, histogram = shrunk("patterns", "phones=10")
    assert cbop.mean_bits <= 128 < histogram.mean_bits / 20
    assert cbop.top1 > cbop.top1_gps
