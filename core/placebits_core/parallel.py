"""All parallel work goes through here, so that one executor can stand in for another."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from typing import TypeVar

import loky

from placebits_core.progress import with_progress

Task = TypeVar("Task")
Result = TypeVar("Result")

# A worker a core leaves no core for the libraries' own thread pools.
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "POLARS_MAX_THREADS"], "1"
)
# glibc would hand SIFT's pyramid back to the kernel after each photo, and fault it in again.
KEEP_MEMORY = dict.fromkeys(["MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"], str(2**27))


def all_cores() -> Executor:
    """Worker processes, kept between calls. Unlike the standard pool's, they never re-run the
    user's script."""
    executor: Executor = loky.get_reusable_executor(env=ONE_THREAD | KEEP_MEMORY, timeout=60)
    return executor


def in_parallel(
    work: Callable[[Task], Result], tasks: Sequence[Task], title: str, chunk: int = 1
) -> Iterator[Result]:
    """The results of `work`, in the order of the tasks. Give small tasks out in chunks."""
    inline = len(tasks) <= 1  # not worth starting a process for
    results = map(work, tasks) if inline else all_cores().map(work, tasks, chunksize=chunk)
    return iter(with_progress(results, title, len(tasks)))
