"""A cloud's goodput and memory at three times its capacity. Linux only.

Usage: python benchmarks/overload.py INDEX MANIFEST [--mode MODE] [--codec NAME] [--seconds N]

The peak is the most that one worker answers in any trial of a search for its highest rate. Memory
is the worker's resident set. Answers per CPU-second of the worker, at the peak and in overload,
show the same loss as goodput does, and other work on the machine disturbs them less.
"""

import argparse
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event, Thread

from cloud_process import serving
from cloud_service import cpu_seconds

from placebits_sim.loadtest.messages import Mode
from placebits_sim.loadtest.options import LoadOptions
from placebits_sim.loadtest.results import Figures
from placebits_sim.loadtest.run import run_load_test
from placebits_sim.loadtest.thresholds import Threshold

TRIAL_S, SAMPLE_EVERY_S = 3, 0.5
KEEPS_UP = (Threshold("errors", 0), Threshold("latency_p99_ms", 500))


def sample_memory(pid: int, megabytes: list[float], done: Event) -> None:
    while not done.wait(SAMPLE_EVERY_S):
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        megabytes.append(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)


def spent(address: str, worker: int, manifest: Path, options: LoadOptions) -> tuple[Figures, float]:
    before_s = cpu_seconds([worker])
    return run_load_test(address, manifest, options).figures, cpu_seconds([worker]) - before_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("index", "manifest"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--mode", type=Mode, default=Mode.UNARY)
    parser.add_argument("--codec", default="")
    parser.add_argument("--rate", type=float, default=4000, help="Where the search starts.")
    parser.add_argument("--seconds", type=float, default=20)
    given = parser.parse_args()
    options = LoadOptions(
        given.rate, TRIAL_S, given.mode, codec=given.codec, downloads=0, processes=1, max_photos=32
    )
    with serving(given.index) as (address, worker):
        search = replace(options, find_max=True, thresholds=KEEPS_UP)
        trials = run_load_test(address, given.manifest, search).trials
        peak_qps = max(trial.figures.achieved_qps for trial in trials)
        run = partial(spent, address, worker, given.manifest)
        _, encoding_s = run(replace(options, rate_qps=1, duration_s=0.1))
        level, level_s = run(replace(options, rate_qps=peak_qps))
        megabytes: list[float] = []
        Thread(target=sample_memory, args=(worker, megabytes, done := Event())).start()
        try:
            overload = replace(options, rate_qps=3 * peak_qps, duration_s=given.seconds)
            figures, overload_s = run(overload)
        finally:
            done.set()
    halfway = megabytes[-round(given.seconds / 2 / SAMPLE_EVERY_S)]
    kept = figures.ok / (overload_s - encoding_s) / (level.ok / (level_s - encoding_s))
    print(
        f"Peak {peak_qps:,.0f}/s. At three times that, {figures.achieved_qps:,.0f}/s "
        f"({figures.achieved_qps / peak_qps:.0%}; per CPU-second {kept:.0%}), with a p99 of "
        f"{figures.answered_p99_ms} ms. Errors: {figures.errors_by_cause}.\n"
        f"Memory: {megabytes[0]:.0f} MB before, {halfway:.0f} halfway, {megabytes[-1]:.0f} at the "
        f"end. The tester was a bottleneck: {figures.tester.bottleneck}."
    )


if __name__ == "__main__":
    main()
