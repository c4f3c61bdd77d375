from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pyproj import Geod

from placebits_cloud.building.build import build_index
from placebits_cloud.building.options import BuildOptions
from placebits_core.cities import city_numbers
from placebits_core.execution.parallel import without_workers
from placebits_core.geography import LocalMap, distance_m
from placebits_core.inputs.listing import PhotoRecord
from placebits_sim.mobility.cities import CityMaps
from placebits_sim.mobility.routes import recorded_paths
from placebits_sim.mobility.sights import Sights
from placebits_sim.report.simulation.city_map import city_map
from placebits_sim.scenario import Fleet, Scenario
from placebits_sim.simulation.simulate import simulate

FIJI, POLE, MADRID, ITS_ANTIPODE = (-16.8, 180), (90, 0), (40.4, -3.7), (-40.4, 176.3)


def test_a_long_road_is_one_city_and_the_largest_comes_first():
    lat = np.r_[60, np.linspace(45, 48, 30), -33, -33.01]
    assert city_numbers(lat, np.full(33, 10.0)).tolist() == [2] + [0] * 30 + [1, 1]


def test_every_city_keeps_its_distances_and_its_positions():
    lat, lon = np.array([FIJI, POLE, MADRID, ITS_ANTIPODE], float).T
    maps = CityMaps(lat, lon)
    near_lon, near_lat, _ = Geod(ellps="WGS84").fwd(lon, lat, [70] * 4, [3000] * 4)
    near = maps.to_metres(np.array(near_lat), np.array(near_lon))
    assert np.hypot(*np.subtract(near, maps.to_metres(lat, lon))) == pytest.approx(3000, abs=0.01)
    assert distance_m(*maps.to_degrees(*near), np.array(near_lat), np.array(near_lon)).max() < 0.01


def test_a_trace_from_one_city_to_another_keeps_to_the_ground_between(tmp_path):
    sights = Sights([PhotoRecord(Path(), "", "", lat, 10.0, True, "") for lat in (45.0, 46.0)])
    assert len(sights.map.maps) == 2
    (tmp_path / "train.csv").write_text("t,lat,lon\n0,45,10\n1000,45.25,10\n4000,46,10\n")
    fleet = Fleet.model_validate({"name": "a", "traces": [tmp_path / "train.csv"]})
    paths, times_s = recorded_paths(fleet, sights), np.arange(0, 4001, 100)
    lat, lon = sights.degrees(np.interp(times_s, paths.clock_s, paths.places))
    assert distance_m(lat, lon, 45 + times_s / 4000, np.array(10.0)).max() < 10


def test_phones_stay_in_their_own_cities_of_one_index(city, tmp_path):
    def moved(photos, to):
        lat, lon = photos["lat"].to_numpy(), photos["lon"].to_numpy()
        lat, lon = LocalMap(*to).to_degrees(*LocalMap.around(lat, lon).to_metres(lat, lon))
        return photos.with_columns(lat=lat, lon=lon, path=f"{city.folder}/" + pl.col("path"))

    photos, manifest = pl.read_csv(city.manifest), tmp_path / "photos.csv"
    pl.concat([moved(photos[:24], FIJI), moved(photos[24:], POLE)]).write_csv(manifest)
    with without_workers(True):
        build_index(manifest, tmp_path / "index", BuildOptions(["gps"], words=256))
    crowd = {"at": "5 min", "lasting": "5 min"}
    fleet = {"name": "a", "phones": 20, "walk": {"roaming": 1}, "flash_crowd": crowd}
    keys = {"index": tmp_path / "index", "photos": manifest, "duration": "20 min"}
    run = simulate(Scenario.model_validate(keys | {"fleets": [fleet]}), parallel=False)

    lat, lon = run.paths["lat"].to_numpy(), run.paths["lon"].to_numpy()
    away_m = np.array([distance_m(lat, lon, *np.array(place, float)) for place in (FIJI, POLE)])
    assert away_m.min(axis=0).max() < 500
    homes = run.paths.with_columns(home=away_m.argmin(axis=0)).unique(["phone", "home"])
    assert (homes.height, homes["home"].n_unique()) == (20, 2)
    assert run.summary()["fleets"]["a"]["top1"] > 0.3  # by position, of a city's four landmarks
    drawn = city_map(run)
    assert "Of 2 cities" in drawn.caption
    assert np.ptp(drawn.layout["xaxis"]["range"]) < 2000
    away = run.paths.filter(pl.col("lat") > 0), run.paths.filter(pl.col("lat") < 0)
    assert sorted(bool(city_map(replace(run, paths=paths)).frames) for paths in away) == [0, 1]
