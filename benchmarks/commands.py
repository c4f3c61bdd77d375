"""Each command and Python call."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from benchmarks import servers
from benchmarks.inputs import LARGE, Inputs
from benchmarks.jobs import Job, jobs
from benchmarks.processes import PLACEBITS, importing, run
from benchmarks.rows import Row, duration
from benchmarks.timing import Work, cpu_s

ROUNDS, SLOW_S = 3, 1.0


def rows(inputs: Inputs) -> Iterator[Row]:
    with servers.cloud(inputs.index) as cloud:
        yield from _serving(inputs, cloud)
        for job in jobs(inputs, cloud):
            yield from _timed(job)


def _timed(job: Job) -> Iterator[Row]:
    """A command's baseline is the call's, after starting Python with the same libraries."""

    def spent_s(work: Work) -> float:
        times_s: list[float] = []
        while len(times_s) < ROUNDS and min(times_s, default=0) < SLOW_S:
            job.prepare()
            times_s.append(cpu_s(work))
        return median(times_s)

    name, size = job.arguments[0], job.size and f", {job.size}"
    bare_s = spent_s(job.bare) if job.bare else 0
    if job.call:
        call_s = spent_s(job.call)
        if job.bare:
            yield Row(f"`placebits.{name}()`{size}", call_s, job.peer, bare_s)
    command_s = spent_s(partial(run, PLACEBITS, *job.arguments))
    start_s = spent_s(partial(importing, job.libraries))
    peer = f"`import {job.libraries}`" + (job.peer and f", {job.peer}")
    note = f"The Python call: {duration(call_s)}" if job.call and not job.bare else ""
    yield Row(f"`placebits {name}`{size}", command_s, peer, start_s + bare_s, note)


def _serving(inputs: Inputs, cloud: servers.Server) -> Iterator[Row]:
    """From starting to listening. Each has a supervisor and a worker, and the baseline has not."""
    starts = {
        "empty": servers.empty(servers.searching("unary", []), 0),
        "`placebits serve cloud`, city": servers.cloud(inputs.index),
        f"`placebits serve cloud`, {LARGE:,} photos": servers.cloud(inputs.generated_index(LARGE)),
        "`placebits serve edge`": servers.edge(cloud),
    }
    times_s = {}
    for what, start in starts.items():
        with start as server:
            times_s[what] = server.cpu_s()
    empty_s = times_s.pop("empty")
    for what, start_s in times_s.items():
        yield Row(what, start_s, "Starting an empty gRPC server", empty_s)
