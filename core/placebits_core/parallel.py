"""All parallel work goes through here, so that one executor can stand in for another."""

import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import loky

from placebits_core.progress import with_progress

Task = TypeVar("Task")
Result = TypeVar("Result")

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
    """The results of `work`, in the order of the tasks. Give small tasks out in chunks."""
    if len(tasks) <= chunk:  # not worth starting a process for
        yield from with_progress(map(work, tasks), title, len(tasks))
        return
    if sys.platform != "win32":  # importing polars makes Ctrl-C resume a wait, not end it
        signal.siginterrupt(signal.SIGINT, True)
    executor = all_cores()
    starts = range(0, len(tasks), chunk)
    # Not `executor.map`: the futures that it cancels on Ctrl-C make loky print a traceback.
    waiting = deque(executor.submit(_each, work, tasks[start : start + chunk]) for start in starts)
    results = (result for _ in starts for result in waiting.popleft().result())
    try:
        yield from with_progress(results, title, len(tasks))
    except (Exception, KeyboardInterrupt):
        executor.shutdown(kill_workers=True)  # or the rest of the tasks would run on unseen
        raise


def _each(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    return list(map(work, tasks))
