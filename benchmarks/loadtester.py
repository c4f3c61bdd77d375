"""Calls per CPU-second of the load tester, beside Locust against the same server. Linux only.

Usage: python benchmarks/loadtester.py INDEX MANIFEST [--rounds N] [--seconds N]

Locust gets what helps it most: a closed loop with no waits, queries serialised ahead, replies left
unparsed, one shared connection, and the best of several numbers of users. So it goes as fast as it
and the server can. Ours runs its open loop with its defaults and checks every answer: once as fast
as the server keeps up with, and once at Locust's rate. Neither is charged for starting up. Runs
alternate, and each figure is the median of the rounds.
"""

import argparse
import json
import pickle
import subprocess
import sys
from dataclasses import replace
from itertools import chain
from pathlib import Path
from statistics import median

from cloud_process import serving
from cloud_service import encoded_queries

from placebits_proto import services_pb2 as pb
from placebits_sim.loadtest.messages import Mode
from placebits_sim.loadtest.options import LoadOptions
from placebits_sim.loadtest.run import run_load_test
from placebits_sim.loadtest.thresholds import Threshold

RUNS = ("Locust", "ours at Locust's rate", "ours at the most")
USERS = (16, 64, 256)
KEEPS_UP = (Threshold("errors", 0), Threshold("latency_p99_ms", 200))


def locust(address: str, mode: Mode, messages: list[bytes], users: int, seconds: float) -> tuple:
    """Calls per CPU-second, and per second. It patches the whole process, so gets its own."""
    command = [sys.executable, Path(__file__).with_name("locust_peer.py")]
    job = pickle.dumps((address, mode.value, messages, users, seconds))
    return tuple(json.loads(subprocess.check_output(command, input=job)))


def compare(address: str, manifest: Path, mode: Mode, seconds: float, messages: list) -> tuple:
    """Calls per CPU-second and per second: Locust's, ours at that rate, and ours at the most."""
    theirs, rate = max(locust(address, mode, messages, users, seconds) for users in USERS)
    level = LoadOptions(rate, seconds, mode, downloads=0, processes=1, max_photos=100)
    runs = [
        run_load_test(address, manifest, options).figures
        for options in (level, replace(level, find_max=True, thresholds=KEEPS_UP))
    ]
    return theirs, rate, *chain(*((run.tester.calls_per_cpu_s, run.achieved_qps) for run in runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("index", "manifest"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2)
    given = parser.parse_args()
    with serving(given.index) as (address, _):
        queries = encoded_queries(address, given.manifest, "")
        messages = {
            Mode.UNARY: [query.SerializeToString() for query in queries],
            Mode.STREAM: [pb.SessionRequest(query=query).SerializeToString() for query in queries],
        }
        rounds: dict[Mode, list[tuple]] = {mode: [] for mode in messages}
        for mode in [*rounds] * given.rounds:
            rounds[mode].append(
                compare(address, given.manifest, mode, given.seconds, messages[mode])
            )
    unary = median(result[0] for result in rounds[Mode.UNARY])
    for mode, results in rounds.items():
        medians = list(map(median, zip(*results, strict=True)))
        for name, calls, rate in zip(RUNS, medians[::2], medians[1::2], strict=True):
            print(
                f"{mode:6} {name:22} {rate:7,.0f}/s {calls:7,.0f} a CPU-second"
                f"   {calls / medians[0]:4.1f}× Locust   {calls / unary:4.1f}× its unary"
            )


if __name__ == "__main__":
    main()
