"""All parallel work goes through here, so that a cluster can stand in for this machine's cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits

from placebits_core.errors import PlacebitsError
from placebits_core.execution.progress import with_progress
from placebits_core.execution.workers import GLANCE_S, Processes, Workers, is_worker
from placebits_core.extras import require_extra
from placebits_core.files import cache_folder

Task = TypeVar("Task")
Result = TypeVar("Result")

# Chunks for each worker: given out at once, and kept in memory behind a slow one.
RUNNING, AHEAD = 3, 64

_cluster: ContextVar[Workers | None] = ContextVar("cluster", default=None)
_slight = ContextVar("slight", default=False)


def in_parallel(
    work: Callable[[Task], Result], tasks: Sequence[Task], title: str, chunk: int = 1
) -> Iterator[Result]:
    """The results of `work`, in the order of the tasks. Give small tasks out in chunks.

    A task is read only when a worker is nearly ready for it, so `tasks` may be lazy. On a cluster
    a task may run twice, and each `Path` in it that exists here must exist there.
    """
    numbers = range(len(tasks))
    results: Iterator[Result]
    if is_worker():  # the cores are taken
        results = (work(tasks[number]) for number in numbers)
    elif len(tasks) <= chunk or (_slight.get() and not _cluster.get()):  # not worth a process
        results = _as_a_worker_would(work, tasks)
    else:
        chunks = ([tasks[number] for number in numbers[at : at + chunk]] for at in numbers[::chunk])
        results = _in_order(_cluster.get() or Processes(), work, chunks)
    yield from with_progress(results, title, len(tasks))


@contextmanager
def without_workers(slight: bool) -> Iterator[None]:
    """For work so `slight` that it ends before a new process could import its libraries."""
    token = _slight.set(slight)
    try:
        yield
    finally:
        _slight.reset(token)


def in_a_worker(work: Callable[[Task], Result], task: Task) -> Result:
    """On one core of this machine, with the libraries held to one thread: for timing."""
    (result,) = _in_order(Processes(), work, iter([[task]]))
    return result


@contextmanager
def on_cluster(scheduler: str | None, out: Path | str) -> Iterator[None]:
    """Within it, `in_parallel` uses the workers of that Dask scheduler, if one is named.

    `out` is the folder that they will write in.
    """
    if scheduler is None:
        yield
        return
    require_extra("cluster", "--scheduler")
    from placebits_core.execution.cluster import connected

    with connected(scheduler, Path(out)) as cluster:
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)


def _as_a_worker_would(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    with threadpool_limits(1):  # more threads could add in another order
        return iter([work(tasks[number]) for number in range(len(tasks))])


def _in_order(
    workers: Workers, work: Callable[[Task], Result], chunks: Iterator[list[Task]]
) -> Iterator[Result]:
    each = partial(_each, str(Path.cwd()), str(cache_folder("")), work)
    waiting: deque[Future[list[Result]]] = deque()
    unfinished: set[Future[list[Result]]] = set()
    try:
        while True:
            unfinished = {future for future in unfinished if not future.done()}
            count = workers.count()
            room = min(RUNNING * count - len(unfinished), AHEAD * count - len(waiting))
            for tasks in islice(chunks, max(room, 0)):
                waiting.append(workers.submit(partial(each, tasks)))
                unfinished.add(waiting[-1])
            if not waiting:
                return
            if waiting[0].done():
                yield from waiting.popleft().result()
            else:  # once polars is imported, Ctrl-C no longer breaks into an endless wait
                wait(unfinished, GLANCE_S, FIRST_COMPLETED)
    except BrokenExecutor as death:
        raise PlacebitsError(
            "A worker process died, most likely killed for want of memory. Free some, or set "
            "LOKY_MAX_CPU_COUNT to use fewer cores, and run this again."
        ) from death
    finally:
        if not all(future.done() for future in waiting):
            workers.abandon()


def _each(cwd: str, cache: str, work: Callable[[Task], Result], tasks: list[Task]) -> list[Result]:
    """A worker started elsewhere, or before the caller moved, takes on the caller's folders."""
    with suppress(OSError):  # a cluster need not share it, if no path is relative
        os.chdir(cwd)
    os.environ["PLACEBITS_CACHE"] = cache
    return list(map(work, tasks))
