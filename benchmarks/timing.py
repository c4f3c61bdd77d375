"""CPU time, which other work on the machine disturbs far less than it does wall time."""

import resource
import time
from collections.abc import Callable
from contextlib import suppress
from statistics import median

import psutil

Work = Callable[[], object]

LONG_ENOUGH_S = 0.2


def process_cpu_s(pid: int) -> float:
    """What a running process has used, with the children that it has waited for."""
    with suppress(psutil.NoSuchProcess):
        return sum(psutil.Process(pid).cpu_times()[:4])
    return 0.0


def _children_cpu_s() -> float:
    running = psutil.Process().children(recursive=True)
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return ended.ru_utime + ended.ru_stime + sum(process_cpu_s(child.pid) for child in running)


def cpu_s(work: Work, repeats: int = 1) -> float:
    """The CPU-seconds of one call, in all threads and child processes."""
    children_s, own_s = _children_cpu_s(), time.process_time()
    for _ in range(repeats):
        work()
    own_s = time.process_time() - own_s
    return (own_s + _children_cpu_s() - children_s) / repeats


def side_by_side(*works: Work, rounds: int = 3) -> list[float]:
    """The median CPU-seconds of a call of each. They take turns, so that a slow spell meets all.

    One call of each goes first to warm it up, and quick ones are repeated within a round.
    """
    for work in works:
        work()
    repeats = [max(round(LONG_ENOUGH_S / max(cpu_s(work), 1e-6)), 1) for work in works]
    times_s = [list(map(cpu_s, works, repeats)) for _ in range(rounds)]
    return list(map(median, zip(*times_s, strict=True)))
