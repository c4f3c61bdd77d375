"""Maps, the atlas and the position code, against pyproj and brute force."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from placebits_core.atlas import CITY_WIDE, Atlas
from placebits_core.coding.position_grid import GRADES_M, NOWHERE, PositionGrid
from placebits_core.errors import MalformedQueryError, PlacebitsError
from placebits_core.geography import Fix, LocalMap, distance_m, points_of

WGS84 = Geod(ellps="WGS84")
places = st.sampled_from([(45.75, 21.22), (-33.9, -70.6), (-16.8, 179.999), (89.99, 10.0), (0, 0)])


@given(places, st.floats(0, 360), st.floats(0, 10_000))
def test_the_local_map_agrees_with_the_geodesic_anywhere(place, bearing, metres):
    lon, lat, _ = WGS84.fwd(place[1], place[0], bearing, metres)
    x, y = LocalMap(*place).to_metres(lat, lon)
    east, north = math.sin(math.radians(bearing)), math.cos(math.radians(bearing))
    assert (x, y) == pytest.approx((metres * east, metres * north), abs=0.01)
    assert distance_m(*np.array([*place, lat, lon], float)[:, None]) == pytest.approx(
        metres, abs=0.01
    )
    back = LocalMap(*place).to_degrees(np.array([x]), np.array([y]))
    assert WGS84.inv(back[1][0], back[0][0], lon, lat)[2] < 0.01


@given(places, st.floats(0, 360))
def test_a_position_comes_back_from_the_far_edge_of_a_map(place, bearing):
    lon, lat, _ = WGS84.fwd(place[1], place[0], bearing, 3_000_000)
    back = LocalMap(*place).to_degrees(*np.array(LocalMap(*place).to_metres(lat, lon))[:, None])
    assert WGS84.inv(back[1][0], back[0][0], lon, lat)[2] < 0.01


@pytest.mark.parametrize("fix", [(91, 0), (0, 181), (math.nan, 0), (0, 0, -1), (0, 0, math.nan)])
def test_an_impossible_fix_is_refused(fix):
    with pytest.raises(PlacebitsError, match="position"):
        Fix(*fix).checked()


def fix_at(grid, x, y, accuracy_m):
    return Fix(*map(float, grid.map.to_degrees(np.array(float(x)), np.array(float(y)))), accuracy_m)


@given(
    places,
    st.integers(0, 900),
    st.floats(-1, 1),
    st.floats(-1, 1),
    st.sampled_from(GRADES_M),
    st.binary(max_size=4),
)
def test_a_fix_comes_back_within_half_a_cell_before_the_rest(place, half_m, u, v, sigma_m, rest):
    grid = PositionGrid(LocalMap(*place), half_m, half_m, 1.5, 3)
    where, remainder = grid.decode(
        grid.encode(fix_at(grid, u * half_m, v * half_m, sigma_m)) + rest
    )
    step_m = math.sqrt(12 * (where.variance - sigma_m**2))
    assert remainder == rest
    assert max(abs(where.x - u * half_m), abs(where.y - v * half_m)) <= step_m / 2 + 0.01
    assert step_m == pytest.approx(sigma_m / 1.5)


def test_an_ordinary_fix_takes_two_bytes_an_exact_one_three_and_none_one():
    grid = PositionGrid(LocalMap(51.5, 0), 900, 900, 1.5, 3)
    fixes = [Fix(51.5, 0, 30), Fix(51.5, 0, 0), None]
    assert [len(grid.encode(fix)) for fix in fixes] == [2, 3, 1]
    assert grid.decode(grid.encode(None) + b"ab") == (NOWHERE, b"ab")


@given(st.integers(1, 5), st.integers(0, 5_000_000), st.floats(0, 1e5), st.floats(-80, 80))
def test_any_fix_fits_any_grid(max_bytes, half_m, accuracy_m, lat):
    grid = PositionGrid(LocalMap(10, 10), half_m, half_m, 1.5, max_bytes)
    code = grid.encode(Fix(lat, 30, accuracy_m))
    assert len(code) <= max_bytes
    assert grid.decode(code + b"x")[1] == b"x"


@pytest.mark.parametrize("payload", [b"", b"\x02", b"\xff\xff\xff"])
def test_bytes_that_are_no_position_are_refused(payload):
    with pytest.raises(MalformedQueryError):
        PositionGrid(LocalMap(0, 0), 100, 100, 1.5, 3).decode(payload)


def test_a_position_belongs_to_the_region_of_the_nearest_site_even_across_180_degrees():
    rng, ground = np.random.default_rng(0), LocalMap(-16.8, 180)
    sites, probes = rng.normal(0, 1000, (2, 40)), rng.normal(0, 1500, (2, 200))
    atlas = Atlas(*ground.to_degrees(*sites), rng.integers(1, 6, 40))
    nearest = np.hypot(*(probes[:, :, None] - sites[:, None, :])).argmin(axis=1)
    received = Atlas.from_message(atlas.to_message())
    located = received.locate(points_of(*ground.to_degrees(*probes)))
    assert located.tolist() == atlas.site_regions[nearest].tolist()
    assert received.region_at(None) == CITY_WIDE


def test_regions_in_a_row_neighbour_only_the_next():
    atlas = Atlas(np.full(3, 45.0), np.array([7.0, 7.01, 7.02]), np.array([1, 2, 3]))
    assert atlas.neighbours == {1: [2], 2: [1, 3], 3: [2]}


def test_regions_neighbour_only_those_of_their_own_city():
    """Madrid, its antipode, which one flat map would lay over it, and a lone site in Quito."""
    lat = np.repeat([40.4, -40.4, -0.2], [3, 3, 1])
    lon = np.array([-3.7, -3.69, -3.68, 176.305, 176.315, 176.325, -78.5])
    expected = {1: [2], 2: [1, 3], 3: [2], 4: [5], 5: [4, 6], 6: [5], 7: []}
    assert Atlas(lat, lon, np.arange(1, 8)).neighbours == expected
