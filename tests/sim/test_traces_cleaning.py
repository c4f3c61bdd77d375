import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from placebits_sim.traces.cleaning import clean
from placebits_sim.traces.trace import Recording, TraceError

METRES_PER_DEGREE = 111_319.490_793  # along the equator
NAN = math.nan


def cleaned(time_s, east_m, from_lon=10, longest_pause_s=1200):
    lon = (from_lon + np.array(east_m, float) / METRES_PER_DEGREE + 180) % 360 - 180
    return clean(Recording("", np.array(time_s, float), lon * 0, lon), 2.0, longest_pause_s)


def east_m(trace):
    return ((trace.lon - 10) * METRES_PER_DEGREE).round().tolist()


def test_times_are_put_in_order_and_a_repeat_keeps_the_first():
    [trace] = cleaned([5, 25, 15, 15], [0, 20, 10, 11])
    assert (trace.time_s.tolist(), east_m(trace)) == ([0, 10, 20], [0, 10, 20])
    assert trace.repairs == ("points dropped for repeating a time: 1",)


@pytest.mark.parametrize(
    ("time_s", "expected"),
    [
        ([NAN] * 5, [0, 10, 15, 30, 40]),
        ([7] * 5, [0, 10, 15, 30, 40]),
        ([NAN, 100, NAN, 108, NAN], [0, 10, 12, 18, 28]),
    ],
)
def test_missing_times_follow_distance(time_s, expected):
    [trace] = cleaned(time_s, [0, 20, 30, 60, 80])
    assert trace.time_s == pytest.approx(expected)


@pytest.mark.parametrize("wild", [[0], [9], [9, 10, 11], [5, 8], [19], [0, 9, 19]])
def test_wild_fixes_are_dropped(wild):
    path = np.arange(20.0)
    path[wild] = 5000
    [trace] = cleaned(range(20), path)
    assert east_m(trace) == [metre for metre in range(20) if metre not in wild]


@pytest.mark.parametrize(
    "path",
    [np.r_[0:20, 900:920], np.r_[np.zeros(30), 1:11] * 80, np.arange(40) * 250],
    ids=["out of a tunnel", "a train leaves", "an aeroplane"],
)
def test_real_jumps_and_speeds_are_kept(path):
    [trace] = cleaned(range(40), path)
    assert east_m(trace) == path.tolist()


def test_the_date_line_is_no_jump():
    [trace] = cleaned([NAN] * 3, [-10, 10, 30], from_lon=180)
    assert trace.time_s == pytest.approx([0, 10, 20])


@pytest.mark.parametrize(("moved_m", "crossing_s"), [(0, 1), (300, 100), (20_000, 1200)])
def test_a_pause_of_hours_is_crossed_at_the_usual_pace(moved_m, crossing_s):
    [trace] = cleaned([0, 10, 20, 18_020, 18_030], [0, 30, 60, 60 + moved_m, 90 + moved_m])
    assert np.diff(trace.time_s) == pytest.approx([10, 10, crossing_s, 10])


def test_resuming_in_another_town_starts_another_trace():
    time_s = 1.7e9 + np.array([0, 10, 20, 90_000, 90_005, 90_010])
    first, second = cleaned(time_s, [0, 10, 20, 500_000, NAN, 500_010])
    assert (first.time_s.tolist(), first.outages_s.tolist()) == ([0, 10, 20], [])
    assert (second.time_s.tolist(), second.outages_s.tolist()) == ([0, 10], [[5, 10]])
    assert second.start_epoch_s == 1.7e9 + 90_000


@pytest.mark.parametrize(
    ("time_s", "longest_pause_s"),
    [([0, 10, 900], 1200), ([0, 3600, 7200], 1200), ([0, 10, 18_000], math.inf)],
)
def test_short_stops_and_sparse_recordings_keep_their_times(time_s, longest_pause_s):
    [trace] = cleaned(time_s, [0, 10, 20], longest_pause_s=longest_pause_s)
    assert trace.time_s.tolist() == time_s


def test_zeros_and_a_rare_impossible_position_are_outages():
    lat, lon = np.full(20, 45.0), np.full(20, 21.0)
    lat[3] = lon[3] = 0
    lat[7] = 400
    [trace] = clean(Recording("", np.arange(20.0), lat, lon), 1.4, 1200)
    assert trace.outages_s.tolist() == [[3, 4], [7, 8]]


def test_a_made_up_path_may_start_at_zero():
    [trace] = cleaned([0, 10], [0, 10], from_lon=0)
    assert len(trace.time_s) == 2


@pytest.mark.parametrize(
    ("lat", "lon", "message"),
    [
        ([139.7] * 3, [35.7] * 3, "swapped"),
        ([5_066_000] * 3, [517_000] * 3, "metres"),
        ([10, 11.4, 12.8], [5, 5, 5], "not metres"),
    ],
)
def test_positions_that_cannot_be_degrees_are_refused(lat, lon, message):
    with pytest.raises(TraceError, match=message):
        clean(Recording("", np.arange(3.0), np.array(lat, float), np.array(lon, float)), 1.4, 1200)


@given(
    st.lists(
        st.tuples(
            st.just(NAN) | st.floats(0, 60) | st.floats(0, 1e5), st.just(NAN) | st.floats(0, 300)
        ),
        min_size=1,
    )
)
def test_any_recording_becomes_a_path_that_can_be_followed(rows):
    traces = cleaned(*zip(*rows, strict=True))
    assert bool(traces) == any(not math.isnan(east) for _, east in rows)
    for trace in traces:
        assert trace.time_s[0] == 0 and np.all(np.diff(trace.time_s) > 0)
        assert np.isfinite([trace.time_s, trace.lat, trace.lon]).all()
        assert np.all(np.diff(np.r_[0, trace.outages_s.ravel(), trace.time_s[-1]]) >= 0)
