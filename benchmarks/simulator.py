"""Completed queries per CPU-second of a whole `placebits simulate`, beside a yardstick.

    python benchmarks/simulator.py INDEX MANIFEST YARDSTICK.py --phones 10000 100000

The yardstick takes a number of phones and prints its own queries per CPU-second. It runs before
and after each simulation, and the better figure counts. Cells and cloud grow with the fleet.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

USUAL_PHONES = 10_000
PLACEBITS = [sys.executable, "-c", "from placebits.cli.main import main; main()"]


def scenario(arguments: argparse.Namespace, phones: int) -> dict[str, object]:
    scale = max(phones / USUAL_PHONES, 1)
    cells = {"downlink": f"{14.4 * scale} Mbit/s", "uplink": f"{5.76 * scale} Mbit/s"}
    fleet = {"name": "walkers", "phones": phones, "codec": arguments.codec}
    return {
        "duration": "1 h",
        "index": str(arguments.index.resolve()),
        "photos": str(arguments.manifest.resolve()),
        "cloud": {"workers": round(4 * scale)},
        "fleets": [fleet | {"link": {"base": "3g", "cells": cells}}],
    }


def simulate(written: dict[str, object]) -> tuple[dict[str, float], float, float]:
    """The fleet's summary, and the process's CPU-seconds and peak megabytes."""
    with TemporaryDirectory() as folder:
        Path(folder, "speed.yaml").write_text(json.dumps(written))
        command = [*PLACEBITS, "simulate", "speed.yaml", "--json"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
            assert process.stdout
            summary = json.load(process.stdout)["fleets"]["walkers"]
            usage = os.wait4(process.pid, 0)[2]
    return summary, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("index", "manifest", "yardstick"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--phones", type=int, nargs="+", default=[USUAL_PHONES])
    parser.add_argument("--codec", default="boost")
    arguments = parser.parse_args()
    yardstick = [sys.executable, str(arguments.yardstick), str(USUAL_PHONES)]
    simulate(scenario(arguments, 200))  # to warm the caches
    for phones in arguments.phones:
        before = float(subprocess.check_output(yardstick))
        summary, cpu_s, megabytes = simulate(scenario(arguments, phones))
        bare = max(before, float(subprocess.check_output(yardstick)))
        rate = summary["queries_completed"] / cpu_s
        print(
            f"{phones:,} phones: {summary['queries_completed']:,} queries, "
            f"{summary['scored_share']:.0%} scored, {cpu_s:.1f} CPU-s, {1e6 / rate:.1f} µs each, "
            f"{megabytes:,.0f} MB; {rate:,.0f} a CPU-second against {bare:,.0f}: {rate / bare:.2f}"
        )


if __name__ == "__main__":
    main()
