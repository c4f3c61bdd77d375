"""From what a device recorded to a path that a phone can follow, the same for every format."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from placebits_core.arrays import Bools, Floats
from placebits_core.geography import points_of
from placebits_core.inputs.coordinates import impossible, why_impossible
from placebits_sim.traces.times import EARLIEST_DATE_S, LATEST_DATE_S
from placebits_sim.traces.trace import Recording, Trace, TraceError

LONGEST_PAUSE_S = 1200.0
FASTEST_M_PER_S = 350.0  # an airliner with a tail wind
MOTORWAY_M_PER_S = 40.0
UNUSUAL = 5  # times a recording's own median speed, or its median time between fixes
JUMP_M = 100.0  # a shorter hop is ordinary GPS error, however quick
JUMP_M_PER_S = 25.0
JUMP_AT_AN_END_M_PER_S = 100.0
LONGEST_WILD_RUN = 10


def clean(recording: Recording, speed_m_per_s: float, longest_pause_s: float) -> list[Trace]:
    """The recording's trace: none if it has no fix, several if it resumes far from a pause."""
    time_s, lat, lon = recording.time_s, recording.lat, recording.lon
    known_s = time_s[np.isfinite(time_s)]
    if (farthest_s := np.abs(known_s).max(initial=0)) > LATEST_DATE_S:
        raise TraceError(
            f"{_about(recording.name)}a time of {farthest_s:g} seconds is past any date. "
            "Mend or delete that point."
        )
    if len(known_s) and known_s[0] > known_s[-1] and np.all(np.diff(known_s) <= 0):
        time_s, lat, lon = time_s[::-1], lat[::-1], lon[::-1]
    has_fix = _has_fix(lat, lon, recording.name)
    if not has_fix.any():
        return []
    lost_s = time_s[~has_fix & np.isfinite(time_s)]
    time_s, lat, lon = time_s[has_fix], lat[has_fix], lon[has_fix]
    points = points_of(lat, lon)
    timed = _timed(time_s)
    time_s = _filled(time_s, timed, points, speed_m_per_s)

    order = np.argsort(time_s, kind="stable")
    _check_speed(time_s[order], points[order], recording.name)
    distinct = order[np.diff(time_s[order], prepend=-np.inf) > 1e-5]
    kept = distinct[~_wild(time_s[distinct], points[distinct])]
    counts = {
        f"points timed by distance, or at {speed_m_per_s:g} m/s": np.sum(~timed),
        "points dropped for repeating a time": len(order) - len(distinct),
        "positions not on Earth dropped": np.sum(impossible(recording.lat, recording.lon)),
        "wild fixes dropped": len(distinct) - len(kept),
    }
    repairs = tuple(f"{what}: {count}" for what, count in counts.items() if count)
    trace = Trace(
        recording.name,
        time_s[kept],
        lat[kept],
        lon[kept],
        in_metres=recording.in_metres,
        repairs=repairs,
    )
    if not timed.any():
        return [replace(trace, time_s=trace.time_s - trace.time_s[0])]
    trace = _with_outages(trace, np.sort(lost_s), recording.holds_ends)
    return _without_pauses(trace, speed_m_per_s, longest_pause_s)


def _steps_m(points: Floats) -> Floats:
    steps: Floats = np.linalg.norm(np.diff(points, axis=0), axis=1)
    return steps


def _median(values: Floats) -> float:
    """The lower of the middle two, so that one odd value of two does not set the standard."""
    return float(np.sort(values)[(len(values) - 1) // 2]) if len(values) else 0.0


def _has_fix(lat: Floats, lon: Floats, mover: str) -> Bools:
    given = ~np.isnan(lat) & ~np.isnan(lon)
    nowhere = impossible(lat, lon)
    if nowhere.sum() > given.sum() / 10:  # too many for a receiver's slips
        first = nowhere.argmax()
        raise TraceError(_about(mover) + why_impossible(lat[first], lon[first]))
    has_fix: Bools = given & ~nowhere
    # Receivers with no fix write 0,0, but a made-up path may really start there.
    zeros = (lat == 0) & (lon == 0)
    others = has_fix & ~zeros
    near_zero = others.any() and _median(np.hypot(lat[others], lon[others])) < 1
    return has_fix if near_zero else others


def _timed(time_s: Floats) -> Bools:
    """Which times to believe. Some exporters stamp one instant on every point."""
    timed = np.isfinite(time_s)
    return timed if timed.sum() < 2 or np.ptp(time_s[timed]) > 0.01 else np.zeros_like(timed)


def _filled(time_s: Floats, timed: Bools, points: Floats, speed_m_per_s: float) -> Floats:
    """Missing times, shared out by distance between known ones and at the stated speed beyond."""
    if timed.all():
        return time_s
    walked_s: Floats = np.append(0, np.cumsum(_steps_m(points))) / speed_m_per_s
    if not timed.any():
        return walked_s
    offset_s = np.interp(walked_s, walked_s[timed], (time_s - walked_s)[timed])
    return np.where(timed, time_s, walked_s + offset_s)


def _check_speed(time_s: Floats, points: Floats, mover: str) -> None:
    too_fast = _steps_m(points) > FASTEST_M_PER_S * np.maximum(np.diff(time_s), 1)
    if too_fast.sum() > len(too_fast) / 2:
        raise TraceError(
            f"{_about(mover)}most steps are faster than an airliner. Check that positions are "
            "degrees and not metres, that times are seconds, and that a column 'id' tells "
            "several movers apart."
        )


def _wild(time_s: Floats, points: Floats) -> Bools:
    """Short runs of fixes that jump off the path and back. A jump that stays, as on leaving a
    tunnel, is real."""
    steps_m = _steps_m(points)
    speeds = steps_m / np.diff(time_s)
    is_jump = (steps_m > JUMP_M) & (speeds > max(JUMP_M_PER_S, UNUSUAL * _median(speeds)))
    jumps = np.flatnonzero(is_jump)
    wild = np.zeros(len(time_s), dtype=bool)
    settled = -1
    for n, out in enumerate(jumps):
        if out <= settled:
            continue
        backs = jumps[n + 1 : n + 1 + LONGEST_WILD_RUN]
        across_m = np.linalg.norm(points[backs + 1] - points[out], axis=1)
        before, after = int(out) + 1, len(steps_m) - int(out)
        is_short = backs - out <= min(LONGEST_WILD_RUN, before)  # or it is the start that is wild
        returns = is_short & (2 * across_m < steps_m[out])
        if returns.any():
            settled = backs[returns.argmax()]
            wild[out + 1 : settled + 1] = True
        elif speeds[out] > JUMP_AT_AN_END_M_PER_S and min(before, after) <= LONGEST_WILD_RUN:
            # A receiver starts from its last known place, and there is no path to come back to.
            wild[:before] |= 2 * before < after
            wild[before:] |= 2 * after < before
    return wild


def _with_outages(trace: Trace, lost_s: Floats, holds_ends: bool) -> Trace:
    """An outage runs from a row with no fix to the next fix."""
    time_s, lat, lon = trace.time_s, trace.lat, trace.lon
    lost_s = lost_s[~np.isin(lost_s, time_s)]
    if holds_ends and len(lost_s):
        extra = int(lost_s[0] < time_s[0]), int(lost_s[-1] > time_s[-1])
        time_s = np.pad(time_s, extra, constant_values=(lost_s[0], lost_s[-1]))
        lat, lon = np.pad(lat, extra, "edge"), np.pad(lon, extra, "edge")
    lost_s = lost_s[(time_s[0] <= lost_s) & (lost_s < time_s[-1])]
    next_fix, first = np.unique(np.searchsorted(time_s, lost_s, "right"), return_index=True)
    outages_s = np.column_stack([lost_s[first], time_s[next_fix]])
    return replace(trace, time_s=time_s, lat=lat, lon=lon, outages_s=outages_s)


def _without_pauses(trace: Trace, speed_m_per_s: float, longest_pause_s: float) -> list[Trace]:
    """Shorten each long gap to the time that the mover's usual pace takes to cross it, at most
    `longest_pause_s`. Where that is too far to drive, a new trace starts."""
    gaps_s, steps_m = np.diff(trace.time_s), _steps_m(points_of(trace.lat, trace.lon))
    paused = gaps_s > max(longest_pause_s, UNUSUAL * _median(gaps_s))
    speeds = (steps_m / gaps_s)[~paused]
    pace = max(speed_m_per_s, _median(speeds[speeds > speed_m_per_s / 2]))
    crossing_s = np.minimum(np.maximum(steps_m / pace, 1), longest_pause_s)
    cut_s = np.append(0, np.cumsum(np.where(paused, gaps_s - crossing_s, 0)))
    time_s = np.round(trace.time_s - trace.time_s[0] - cut_s, 6)  # all that an epoch time holds
    outages_s = np.round(np.interp(trace.outages_s, trace.time_s, time_s), 6)
    if paused.any():
        note = f"pauses cut out: {paused.sum()}, {cut_s[-1] / 3600:.1f} h in all"
        trace = replace(trace, repairs=(*trace.repairs, note))
    starts = np.flatnonzero(paused & (steps_m > max(MOTORWAY_M_PER_S, 2 * pace) * crossing_s)) + 1
    return [
        _part(trace, slice(start, stop), time_s, outages_s)
        for start, stop in pairwise([0, *starts, len(time_s)])
    ]


def _part(trace: Trace, rows: slice, time_s: Floats, outages_s: Floats) -> Trace:
    """Some rows of a trace, on the clock `time_s` set to zero at the first of them."""
    time_s, start_epoch_s = time_s[rows], float(trace.time_s[rows][0])
    inside = slice(*np.searchsorted(outages_s[:, 0], time_s[[0, -1]]))
    return replace(
        trace,
        time_s=time_s - time_s[0],
        lat=trace.lat[rows],
        lon=trace.lon[rows],
        outages_s=outages_s[inside] - time_s[0],
        start_epoch_s=start_epoch_s if start_epoch_s > EARLIEST_DATE_S else None,
    )


def _about(mover: str) -> str:
    return f"in {mover!r:.60}, " if mover else ""
