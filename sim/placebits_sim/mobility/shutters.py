"""When phones take photos."""

import math

import numpy as np

from placebits_core.arrays import Floats, Ints
from placebits_sim.mobility.journeys import Journeys


def shutter_times(journeys: Journeys, radius_m: float) -> tuple[Ints, Floats]:
    """Each photo's row among the phones, and its time, in that order."""
    times_s, crowd = _usual(journeys, radius_m), journeys.fleet.flash_crowd
    if crowd:
        lasting_s = min(crowd.lasting_s, journeys.until_s)
        extra_s = journeys.draws.arrivals("crowd photos", crowd.query_interval_s, lasting_s)
        extra_s[(extra_s >= lasting_s) | ~journeys.in_crowd[:, None]] = np.inf
        times_s = np.hstack([times_s, crowd.at_s + extra_s])
    times_s = np.sort(times_s, axis=1)
    taken = times_s < np.minimum(journeys.routes.leave_s, journeys.until_s)[:, None]
    return np.nonzero(taken)[0], times_s[taken]


def _usual(journeys: Journeys, radius_m: float) -> Floats:
    draws, until_s = journeys.draws, journeys.until_s
    workload, interval_s = journeys.fleet.workload, journeys.fleet.query_interval_s
    match workload.kind:
        case "poisson":
            return draws.arrivals("photos", interval_s, until_s)
        case "periodic":
            return _periodic(journeys)
        case "video":
            return _runs(_periodic(journeys), workload.frames, 1 / workload.frame_rate_hz)
        case "bursts":
            starts_s = draws.arrivals("photos", interval_s * workload.burst, until_s)
            away_m, _ = journeys.sights.nearest(journeys.at(journeys.rows, starts_s).ravel())
            starts_s[away_m.reshape(starts_s.shape) > radius_m] = np.inf
            return _runs(starts_s, workload.burst, workload.spacing_s)


def _periodic(journeys: Journeys) -> Floats:
    first_s, interval_s = journeys.fleet.workload.first_s, journeys.fleet.query_interval_s
    phases_s = journeys.draws.uniform("phase") * interval_s
    if first_s is not None:
        phases_s[:] = first_s
    return phases_s + interval_s * np.arange(math.ceil(journeys.until_s / interval_s))


def _runs(starts_s: Floats, length: int, spacing_s: float) -> Floats:
    return (starts_s[..., None] + spacing_s * np.arange(length)).reshape(len(starts_s), -1)
