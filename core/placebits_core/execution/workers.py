"""Worker processes: one thread each, deaf to Ctrl-C, and gone as soon as their parent is."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from multiprocessing import resource_tracker
from threading import Thread
from typing import Protocol, TypeVar

import loky

Result = TypeVar("Result")

GLANCE_S = 0.2  # between looks at what cannot be waited for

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

_is_worker = False


class Workers(Protocol):
    """This machine's cores, or a cluster's."""

    def count(self) -> int: ...

    def submit(self, job: Callable[[], Result]) -> Future[Result]: ...

    def abandon(self) -> None:
        """Stop the jobs that are under way, which would otherwise run on unseen."""


class Processes(Workers):
    """By default, one for each core. They are kept between uses and, unlike the standard
    library's, never re-run the user's script."""

    def __init__(self, count: int | None = None) -> None:
        self._count: int = count or loky.cpu_count()
        self._executor = loky.get_reusable_executor(
            self._count,
            timeout=60,
            initializer=_become_worker,
            initargs=(os.getpid(),),
            env=WORKER_ENVIRONMENT,
        )

    def count(self) -> int:
        return self._count

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        with children_deaf_to_ctrl_c():
            future: Future[Result] = self._executor.submit(job)
        return future

    def abandon(self) -> None:
        self._executor.shutdown(kill_workers=True)


def is_worker() -> bool:
    return _is_worker


@contextmanager
def children_deaf_to_ctrl_c() -> Iterator[None]:
    """Ctrl-C is the parent's to act on. A child inherits the block from its first instruction,
    whereas a handler of its own would come too late for the tracebacks of its imports."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it later would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _become_worker(parent: int) -> None:
    global _is_worker
    _is_worker = True
    if sys.platform != "win32":  # where an orphan keeps its parent's number
        Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(GLANCE_S)
    os._exit(1)
