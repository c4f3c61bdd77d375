"""All parallel work goes through here, so that one executor can stand in for another."""

import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any, TypeVar

import loky

from placebits_core.progress import with_progress

Task = TypeVar("Task")
Result = TypeVar("Result")

# Chunks for each worker: given out at once, and kept in memory behind a slow one.
RUNNING, AHEAD = 3, 64

# A worker a core leaves no core for the libraries' own thread pools.
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "POLARS_MAX_THREADS"], "1"
)
WORKER_ENVIRONMENT = ONE_THREAD | {
    # glibc would hand SIFT's pyramid back to the kernel after each photo, and fault it in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**27),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
    # loky takes a worker that has grown by 300 MB for a leak, and a city's region needs more.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e12",
}


def all_cores() -> Any:
    """A `concurrent.futures` executor whose workers are kept between calls and, unlike the
    standard one's, never re-run the user's script."""
    return loky.get_reusable_executor(env=WORKER_ENVIRONMENT, timeout=60)


def in_parallel(
    work: Callable[[Task], Result], tasks: Sequence[Task], title: str, chunk: int = 1
) -> Iterator[Result]:
    """The results of `work`, in the order of the tasks. Give small tasks out in chunks.

    A task is read only when a worker is nearly ready for it, so `tasks` may be lazy.
    """
    if len(tasks) <= chunk:  # not worth starting a process for
        results = (work(tasks[number]) for number in range(len(tasks)))
        yield from with_progress(results, title, len(tasks))
        return
    if sys.platform != "win32":  # importing polars makes Ctrl-C resume a wait, not end it
        signal.siginterrupt(signal.SIGINT, True)
    executor = all_cores()
    futures = (
        executor.submit(_each, work, [tasks[n] for n in range(at, min(at + chunk, len(tasks)))])
        for at in range(0, len(tasks), chunk)
    )
    try:
        yield from with_progress(_in_order(futures, loky.cpu_count()), title, len(tasks))
    except (Exception, KeyboardInterrupt):
        executor.shutdown(kill_workers=True)  # or the rest of the tasks would run on unseen
        raise


def _in_order(futures: Iterator[Future[list[Result]]], workers: int) -> Iterator[Result]:
    """Take each future, and so start its work, only when there is room for it."""
    waiting: deque[Future[list[Result]]] = deque()
    unfinished: set[Future[list[Result]]] = set()
    while True:
        unfinished = {future for future in unfinished if not future.done()}
        room = min(RUNNING * workers - len(unfinished), AHEAD * workers - len(waiting))
        for future in islice(futures, room):
            waiting.append(future)
            unfinished.add(future)
        if not waiting:
            return
        if waiting[0].done():
            yield from waiting.popleft().result()
        else:
            wait(unfinished, return_when=FIRST_COMPLETED)


def _each(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    return list(map(work, tasks))
