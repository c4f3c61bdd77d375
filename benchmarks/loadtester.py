"""The load tester."""

import json
import pickle
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import servers
from benchmarks.inputs import Inputs
from benchmarks.rows import Row
from benchmarks.servers import Rpc, Server
from placebits_sim.loadtest.messages import Mode
from placebits_sim.loadtest.options import LoadOptions
from placebits_sim.loadtest.results import Figures
from placebits_sim.loadtest.run import run_load_test
from placebits_sim.loadtest.thresholds import Threshold

LOCUST_USERS = (16, 64, 256)
TRIAL_S, OVERLOAD_S, OVERLOAD = 1, 5, 3
KEEPS_UP = (Threshold("errors", 0), Threshold("latency_p99_ms", 200))
STEADY = LoadOptions(1, TRIAL_S, downloads=0, processes=1, max_photos=32)
USUAL_WAIT_S = 0.5


class Pace(NamedTuple):
    calls_per_cpu_s: float
    calls_per_s: float


def rows(inputs: Inputs) -> Iterator[Row]:
    with servers.cloud(inputs.index, USUAL_WAIT_S) as cloud:
        queries = servers.searches_of(servers.workload(cloud, inputs.queries))
        for mode in (Mode.UNARY, Mode.STREAM):
            rpc = servers.searching(mode, queries)
            theirs = max(_locust(cloud, rpc, users) for users in LOCUST_USERS)
            level = replace(STEADY, mode=mode, rate_qps=theirs.calls_per_s)
            most = replace(level, find_max=True, thresholds=KEEPS_UP)
            for pace, options in {"at Locust's rate": level, "at the cloud's most": most}.items():
                ours = run_load_test(cloud.address, inputs.manifest, options).figures
                yield Row(
                    f"Making a {mode} call, {pace}",
                    1 / ours.tester.calls_per_cpu_s,
                    "Locust",
                    1 / theirs.calls_per_cpu_s,
                    f"{ours.achieved_qps:,.0f} and {theirs.calls_per_s:,.0f} calls a second",
                )
        yield _overload(cloud, inputs.manifest, servers.searching(Mode.UNARY, queries))


def _locust(cloud: Server, rpc: Rpc, users: int) -> Pace:
    """Locust patches the whole process, and so gets its own."""
    job = pickle.dumps((cloud.address, rpc.streams, rpc.requests, users, TRIAL_S))
    printed = subprocess.check_output([sys.executable, "-m", "benchmarks.peer_locust"], input=job)
    return Pace(*json.loads(printed))


def _overload(cloud: Server, manifest: Path, search: Rpc) -> Row:
    """A worker's capacity is what it answers in a CPU-second when callers wait their turn."""

    def answer_s(rate_qps: float) -> tuple[float, Figures]:
        options, before_s = replace(STEADY, rate_qps=rate_qps, duration_s=OVERLOAD_S), cloud.cpu_s()
        figures = run_load_test(cloud.address, manifest, options).figures
        return (cloud.cpu_s() - before_s) / figures.ok, figures

    def megabytes() -> float:
        return psutil.Process(cloud.pids[-1]).memory_info().rss / 1e6

    capacity_qps = 1 / search.round(cloud)[0]
    (level_s, level), before_mb = answer_s(capacity_qps), megabytes()
    flooded_s, flooded = answer_s(OVERLOAD * capacity_qps)
    return Row(
        f"The cloud's answer at {OVERLOAD} times its capacity",
        flooded_s,
        "At its capacity",
        level_s,
        f"{flooded.achieved_qps:,.0f} and {level.achieved_qps:,.0f} answers a second; "
        f"the worker went from {before_mb:.0f} to {megabytes():.0f} MB"
        + ("; the tester was at its limit" if flooded.tester.bottleneck else ""),
    )
