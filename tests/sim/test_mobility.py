import numpy as np
import pytest
from scipy import stats

from placebits_core.errors import PlacebitsError
from placebits_core.geography import Fix, distance_m
from placebits_edge.phone import Phone
from placebits_edge.settings import PhoneSettings
from placebits_edge.storage import Storage
from placebits_sim.mobility.draws import Draws
from placebits_sim.mobility.regions import RegionFinder
from placebits_sim.mobility.shutters import shutter_times
from placebits_sim.simulation.cohorts import FleetInputs
from placebits_sim.simulation.setting import Setting
from tests.sim.simulating import fleet


@pytest.fixture
def journeys_of(scenario_of):
    def made(duration="1 h", **keys):
        scenario = scenario_of(fleet(**keys), duration=duration)
        setting, (own,) = Setting.open(scenario), scenario.fleets
        inputs = FleetInputs.read(own, 0, setting)
        return inputs.journeys(range(own.phones), setting, 0, scenario.duration_s)

    return made


@pytest.fixture
def eastward(tmp_path):
    """1,000 m in 1,000 s, on the equator."""
    rows = [f"{second},0,{10 + second / 111_319.49}" for second in range(0, 1001, 100)]
    (path := tmp_path / "east.csv").write_text("\n".join(["time,lat,lon", *rows]))
    return path


def test_draws_are_uniform_and_a_phones_own():
    many = Draws(1, np.arange(300)).uniform("a", 300)
    assert stats.kstest(many.ravel(), "uniform").pvalue > 0.01
    for one, other in [(many[1:], many[:-1]), (many[:, 1:], many[:, :-1])]:
        assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 0.015
    assert np.array_equal(Draws(1, np.array([7])).uniform("a", 5, first=2)[0], many[7, 2:7])
    assert not np.isin(Draws(2, np.arange(9)).uniform("a", 9), many).any()


def test_gps_error_has_its_deviation_and_correlation(journeys_of):
    journeys = journeys_of(phones=300, location={"error": "20 m", "correlation": "60 s"})
    errors = journeys.fixes(journeys.rows, np.arange(360), journeys.places) - journeys.places
    assert (errors.real.std(), errors.imag.std()) == pytest.approx((20, 20), rel=0.03)
    a_minute_on = np.corrcoef(errors.real[:, 6:].ravel(), errors.real[:, :-6].ravel())[0, 1]
    assert a_minute_on == pytest.approx(1 / np.e, abs=0.03)


def test_walkers_keep_to_their_speed(journeys_of):
    journeys = journeys_of(speed="2 m/s", walk={"pause": "10 s", "roaming": "50%"})
    assert abs(np.diff(journeys.places)).max() == pytest.approx(20)


@pytest.mark.parametrize(("end", "later_m"), [("turn-back", 700), ("stay", 1000)])
def test_a_relocated_trace_keeps_its_shape_and_passes_a_sight(journeys_of, eastward, end, later_m):
    journeys = journeys_of(phones=2, traces=[eastward], relocate=True, trace_end=end)
    first, second = journeys.places
    assert first[[40, 100, 130]] - first[0] == pytest.approx([400, 1000, later_m], abs=0.1)
    assert first[50] == pytest.approx(journeys.sights.central[0], abs=0.1)  # not in a corner
    assert abs(second[0] - first[0]) > 1


def test_a_phone_that_leaves_stops_asking_and_draining(run_of, eastward):
    run = run_of(
        fleet(phones=1, traces=[eastward], relocate=True, trace_end="leave"), duration="1 h"
    )
    assert run.phones["on_s"].item() == 1000
    assert run.phones["gps_j"].item() == pytest.approx(200)
    assert 500 < run.queries["time_s"].max() < 1000
    assert run.phones["handovers"].item() == 2


def test_a_trace_with_its_axes_swapped_is_told_so(run_of, tmp_path):
    (swapped := tmp_path / "a.csv").write_text("lat,lon\n10,45\n10.001,45\n")
    with pytest.raises(PlacebitsError, match="look swapped"):
        run_of(fleet(traces=[swapped]))


def test_far_traces_are_an_error_that_suggests_relocate(run_of, eastward):
    with pytest.raises(PlacebitsError, match=r"east\.csv.*relocate: true"):
        run_of(fleet(traces=[eastward]))


def test_only_queries_near_a_photo_are_scored(run_of, eastward):
    far = fleet(traces=[eastward], relocate=True, location={"error": 0})
    run = run_of(far, photo_radius="60 m")
    rows = run.queries.filter(status="completed").join(run.photos, on="photo", suffix="_photo")

    def apart_m(*columns):
        return distance_m(*(rows[column].to_numpy().astype(float) for column in columns))

    away_m, scored = apart_m("lat", "lon", "lat_photo", "lon_photo"), rows["scored"].to_numpy()
    assert away_m[scored].max() < 61 and away_m[~scored].min() > 59
    assert apart_m("fix_lat", "fix_lon", "lat_photo", "lon_photo")[scored].max() < 0.01
    assert apart_m("fix_lat", "fix_lon", "lat", "lon")[~scored].max() < 1


@pytest.mark.parametrize("hysteresis_m", [0, 80])
def test_regions_found_ahead_are_those_that_a_phone_finds(journeys_of, index, hysteresis_m):
    walk = {"pause": "1 s", "roaming": "100%"}
    journeys = journeys_of(phones=1, duration="3 h", walk=walk, location={"error": "100 m"})
    fixes = journeys.fixes(0, np.arange(1080), journeys.places[0])
    ahead = RegionFinder(index.catalog.atlas, journeys.sights, hysteresis_m).surroundings(fixes)
    one, other = (Phone(PhoneSettings(hysteresis_m=hysteresis_m), Storage()) for _ in range(2))
    degrees = np.column_stack(journeys.sights.degrees(fixes)).tolist()
    located = [one.locate(index.catalog, Fix(*fix)) for fix in degrees]
    assert [other.choose(region, nearby) for region, *nearby in ahead.tolist()] == located
    assert len(set(located)) == 2


def test_poisson_gaps_are_exponential(journeys_of):
    _, times_s = shutter_times(journeys_of(phones=1, duration="50 h"), 100)
    assert stats.kstest(np.diff(times_s), "expon", (0, 60)).pvalue > 0.01


def test_bursts_come_only_at_sights(journeys_of):
    keys = {"workload": {"kind": "bursts", "burst": 3}, "walk": {"roaming": "100%"}}
    journeys = journeys_of(**keys)
    rows, times_s = shutter_times(journeys, 20)
    assert journeys.sights.nearest(journeys.at(rows, times_s))[0].max() < 20 + 10 * 1.4
    assert np.isclose(np.diff(times_s), 5).mean() > 0.5


def test_a_flash_crowd_gathers_and_asks_more(journeys_of):
    crowd = {"at": "20 min", "lasting": "5 min", "query_interval": "10 s", "spread": "5 m"}
    journeys = journeys_of(phones=100, flash_crowd=crowd)
    _, times_s = shutter_times(journeys, 100)
    assert ((times_s > 1200) & (times_s < 1500)).sum() == pytest.approx(100 * 35, rel=0.06)
    assert abs(journeys.places[:, 130] - journeys.sights.central[0]).max() < 25
