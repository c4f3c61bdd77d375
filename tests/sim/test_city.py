import subprocess
import sys
from dataclasses import replace

import cv2
import gpxpy
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from placebits_core.errors import PlacebitsError
from placebits_core.geography import distance_m
from placebits_sim.city import TINY_CITY, CitySettings, cached_city, generate, generate_city
from placebits_sim.city.canvas import Canvas
from placebits_sim.city.light import Weather, lit_view
from placebits_sim.city.photographer import SUPERSAMPLING, Photographer
from placebits_sim.city.plan import plan_districts
from placebits_sim.city.render import Camera, render
from placebits_sim.city.scene import Panel, Scene, Texture, plain, upright
from placebits_sim.city.street import build_street

HAMLET = CitySettings(
    landmarks=1, references_per_landmark=1, queries_per_landmark=1, photo_width=96, photo_height=64
)
BLACK = np.zeros((1, 1, 4), np.uint8)
# At the origin, 1 m up, looking north: (x, y, z) is at 100 + 100 x/y, 100 - 100 (z - 1)/y.
NORTHWARD = Camera.aimed(np.array([0.0, 0, 1]), np.array([0.0, 1, 1]), 0, 100, (201, 201))
GROUND = Panel((-50, 50, 0), (100, 0, 0), (0, -100, 0), plain((100, 100, 100)))


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    return generate_city(tmp_path_factory.mktemp("city"), TINY_CITY)


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PLACEBITS_CACHE", str(tmp_path / "cache"))


def contents(city):
    files = (path for path in city.folder.rglob("*") if path.is_file())
    return {path.relative_to(city.folder): path.read_bytes() for path in files}


def distances_m(places, others):
    return distance_m(*places.T[:, :, None], *others.T)


def wall(y, colour, width=4, height=3):
    return upright(Texture(Canvas.blank(width, height, colour)), y)


def test_a_wall_lands_where_a_pinhole_puts_it():
    view = render(Scene.of([wall(10, (200, 0, 0))]), NORTHWARD, BLACK)
    rows, columns = np.nonzero(view.panel == 0)
    assert (columns.min(), columns.max(), rows.min(), rows.max()) == (80, 120, 80, 110)
    assert view.nearness[rows, columns] == pytest.approx(1 / 10)


@pytest.mark.parametrize("order", [1, -1])
def test_crossing_walls_each_hide_part_of_the_other(order):
    slanting = Panel((-2, 8, 3), (4, 4, 0), (0, 0, -3), plain((0, 200, 0)))
    view = render(Scene.of([wall(10, (200, 0, 0)), slanting][::order]), NORTHWARD, BLACK)
    assert view.colours[100, [95, 105], :3].tolist() == [[0, 200, 0], [200, 0, 0]]


def test_ground_that_runs_behind_the_camera_stays_below_the_horizon():
    view = render(Scene.of([GROUND]), NORTHWARD, BLACK)
    assert (view.panel[:101] == -1).all()
    assert 1 / view.nearness[[110, 150, 200], 30] == pytest.approx([10, 2, 1], rel=1e-4)


def test_a_sun_at_45_degrees_casts_a_shadow_as_long_as_the_wall_is_tall():
    weather = Weather(BLACK, (1, 1, 1), 0.8, np.array([0, 1, 1]) / np.sqrt(2))
    image = lit_view(Scene.of([GROUND, wall(6, (9, 9, 9))]), NORTHWARD, weather)
    at_4_m, at_2_5_m, at_2_m = image[[125, 140, 150], 100, 0]
    assert at_4_m < 0.6 * at_2_5_m
    assert at_2_5_m == at_2_m


def test_sift_matches_between_photos_obey_the_cameras_epipolar_geometry():
    rng = np.random.default_rng(0)
    (district,) = plan_districts(rng, 1, 1)
    photographer = Photographer(rng, build_street(rng, district), (480, 360))
    cameras = [photographer.viewpoint(district.lots[0]) for _ in range(6)]
    photos = [cv2.imdecode(np.frombuffer(photographer.shoot(c), np.uint8), 0) for c in cameras]
    features = [cv2.SIFT_create().detectAndCompute(photo, None) for photo in photos]

    def ray(view, keypoint):
        pixel = SUPERSAMPLING * np.array(features[view][0][keypoint].pt)
        direction = np.linalg.solve(cameras[view].projection, [*pixel, 1])
        return direction / np.linalg.norm(direction)

    off_plane = []
    for one, other in zip(*np.triu_indices(len(cameras), 1), strict=True):
        baseline = cameras[one].position - cameras[other].position
        for best, second in cv2.BFMatcher().knnMatch(features[one][1], features[other][1], 2):
            if best.distance < 0.6 * second.distance:
                normal = np.cross(baseline, ray(one, best.queryIdx))
                off_plane.append(abs(normal @ ray(other, best.trainIdx)) / np.linalg.norm(normal))
    assert len(off_plane) > 200
    assert np.median(off_plane) < 1 / 480  # radians: about a pixel


@given(st.integers(0, 2**32), st.integers(1, 600), st.integers(1, 20))
def test_every_landmark_has_a_name_and_a_lot_of_its_own(seed, landmarks, per_district):
    districts = plan_districts(np.random.default_rng(seed), landmarks, per_district)
    assert len({lot.name for district in districts for lot in district.lots}) == landmarks
    for district in districts:
        bays = [lot.first_bay + bay for lot in district.lots for bay in range(lot.bays)]
        assert len(bays) == len(set(bays))
        assert len(district.lots) <= per_district


def test_the_manifest_lists_every_photo_in_separate_districts(city):
    photos = pl.read_csv(city.manifest)
    assert photos.columns == ["path", "landmark", "lat", "lon", "split"]
    splits = photos.group_by("landmark").agg("split")["split"].to_list()
    assert splits == [4 * ["reference"] + 2 * ["query"]] * 8
    assert {cv2.imread(city.folder / path).shape for path in photos["path"]} == {(360, 480, 3)}
    places = photos.select("lat", "lon").to_numpy()
    assert connected_components(distances_m(places, places) < 200)[0] == 2


def test_gps_alone_finds_about_half_of_the_demos_landmarks(tmp_path, monkeypatch):
    monkeypatch.setattr(generate, "in_parallel", lambda work, tasks, _: map(work, tasks))
    monkeypatch.setattr(Photographer, "shoot", lambda *_: b"")
    photos = pl.read_csv(generate_city(tmp_path, CitySettings()).manifest)
    references, queries = photos.filter(split="reference"), photos.filter(split="query")
    queries = pl.concat([queries] * 10)
    metres_per_degree = 111_132, 78_847  # at 45° north
    error = np.random.default_rng(0).normal(0, 30, (len(queries), 2)) / metres_per_degree
    fixes = queries.select("lat", "lon").to_numpy() + error
    nearest = distances_m(fixes, references.select("lat", "lon").to_numpy()).argmin(axis=1)
    assert 0.4 < (references["landmark"][nearest] == queries["landmark"]).mean() < 0.6


def test_walks_keep_a_walking_pace_and_pause_at_every_landmark(city):
    photos = pl.read_csv(city.manifest)
    assert len(city.walks) == 2
    for walk in city.walks:
        points = list(gpxpy.parse(walk.read_text()).walk(only_points=True))
        places = np.array([(point.latitude, point.longitude) for point in points])
        times_s = [point.time.timestamp() for point in points]
        speeds = distance_m(*places[1:].T, *places[:-1].T) / np.diff(times_s)
        assert 1 < speeds.max() < 1.6
        to_pauses = distances_m(photos.select("lat", "lon").to_numpy(), places[1:][speeds == 0])
        assert photos.filter(to_pauses.min(axis=1) < 15)["landmark"].n_unique() == 8


def test_the_same_seed_gives_the_same_bytes_in_workers_or_not(city, tmp_path, monkeypatch):
    monkeypatch.setattr(generate, "in_parallel", lambda work, tasks, _: map(work, tasks))
    assert contents(generate_city(tmp_path, TINY_CITY)) == contents(city)


def test_a_new_city_leaves_nothing_of_the_one_it_replaces(tmp_path):
    earlier = contents(generate_city(tmp_path / "reused", replace(HAMLET, seed=1, walks=9)))
    later = contents(generate_city(tmp_path / "reused", HAMLET))
    assert later == contents(generate_city(tmp_path / "fresh", HAMLET))
    assert later.keys() != earlier.keys()


def test_someone_elses_folder_is_left_alone(tmp_path):
    (tmp_path / "photos.csv").write_text("mine")
    with pytest.raises(PlacebitsError, match="left alone"):
        generate_city(tmp_path, HAMLET)
    assert (tmp_path / "photos.csv").read_text() == "mine"


def test_an_impossible_setting_is_named():
    with pytest.raises(PlacebitsError, match="landmarks must be from 1 to 100,000, not 0"):
        CitySettings(landmarks=0)


@pytest.mark.usefixtures("own_cache")
def test_an_interrupted_city_is_finished_by_the_next_call(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(generate, "walk_gpx", interrupt)
        cached_city(HAMLET)
    assert contents(cached_city(HAMLET)) == contents(generate_city(tmp_path / "whole", HAMLET))


@pytest.mark.usefixtures("own_cache")
def test_two_processes_generate_a_cached_city_once():
    script = (
        "from placebits_sim.city import *;"
        f"print(cached_city({HAMLET!r}).manifest.stat().st_mtime_ns)"
    )
    rivals = [
        subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) for _ in "ab"
    ]
    written_at = {int(rival.communicate()[0]) for rival in rivals}
    assert written_at == {cached_city(HAMLET).manifest.stat().st_mtime_ns}
    assert cached_city(replace(HAMLET, seed=1)) != cached_city(HAMLET)
