"""A cloud's service times, measured from outside, as a profile for the simulator.

A round trip holds the network's time as well as the cloud's. So calls are also sent in a train,
all at once: what the train takes beyond a lone call is the work, and the network's delay drops out.
"""

from statistics import median
from typing import Any

import numpy as np

from placebits_core.errors import PlacebitsError
from placebits_core.stages import Stage
from placebits_sim.loadtest.crew import Crew
from placebits_sim.loadtest.options import LoadOptions
from placebits_sim.loadtest.schedule import Timetable

LONE_CALLS, TRAINS = 15, 5
# A train grows until its work stands out from the round trip's jitter, and stays short enough for
# a cloud to queue it, not refuse it.
LENGTHS, ENOUGH_S = (3, 10, 35, 120, 400), 0.07
QUARTILES_APART = 1.349  # in standard deviations of a normal distribution
INSTANT_S = 1e-6  # the length of a schedule whose calls are all due at once


def measure_profile(crew: Crew, options: LoadOptions, target: str) -> dict[str, Any]:
    batch, workers = options.batch, options.cloud_workers
    lone_s = [_train_s(crew, batch, 1, first) for first in range(LONE_CALLS)]
    low_s, round_trip_s, high_s = np.percentile(lone_s, [25, 50, 75]).tolist()
    for calls in LENGTHS:
        searches_s = median(_train_s(crew, batch, calls, turn * calls) for turn in range(TRAINS))
        if searches_s - round_trip_s > ENOUGH_S:
            break
    downloads_s = median(_train_s(crew, 1, 1, turn, LENGTHS[-1]) for turn in range(TRAINS))
    if min(searches_s, downloads_s) <= round_trip_s:
        raise PlacebitsError("Its work was lost in the round trips' jitter. Measure from nearer.")
    # All the workers shared each train, and a profile has the time that one of them takes.
    search = _written(workers * (searches_s - round_trip_s) / ((calls - 1) * batch))
    download = _written(workers * (downloads_s - round_trip_s) / LENGTHS[-1])
    codec = crew.workload.pool().codec
    return {
        "source": f"placebits loadtest of {target}, with {codec} queries in {options.mode} mode",
        "workers": workers,
        **_charged(search, crew.workload.cloud_stages()),
        "download": download,
        "variation": round(min((high_s - low_s) / QUARTILES_APART / round_trip_s, 10), 2),
    }


def _train_s(crew: Crew, batch: int, calls: int, first: int, downloads: int = 0) -> float:
    """How long the cloud takes over calls that all leave at once."""
    numbers = np.arange(first * batch, (first + calls) * batch)
    ledger = crew.run(Timetable(np.zeros(len(numbers)), numbers, INSTANT_S), batch, downloads)
    if crew.interrupted or ledger.queries.errors or ledger.downloads.errors:
        raise PlacebitsError("Not every call was answered. Measure an idle cloud, to the end.")
    return ledger.slowest_s


def _charged(search: str, stages: tuple[Stage, ...]) -> dict[str, Any]:
    """A photo's stages cannot be told apart from outside, so the first is charged for them all."""
    times = {stage.value: {"fixed": search if stage is stages[0] else "0 s"} for stage in stages}
    return {"stages": times} if stages else {"search": search}


def _written(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms"
