"""A Dask cluster's workers, as the command that uses them sees them."""

import io
import logging
import os
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar

import cloudpickle
import dask.config
from distributed import Client, KilledWorker
from distributed import Future as DaskFuture
from distributed.comm.addressing import resolve_address
from distributed.comm.core import CommClosedError

from placebits_core.errors import PlacebitsError
from placebits_core.execution.relay import Parcel, Terms
from placebits_core.execution.workers import GLANCE_S, Workers
from placebits_core.files import cache_folder

Result = TypeVar("Result")

CONNECT_S = 10
WORKERLESS_S = 30  # long enough for Dask to replace workers that died
RECOUNT_S = 2
# Another release of any of these may give other bytes.
DECISIVE = (
    *("placebits", "numba", "numpy", "opencv-python-headless", "pillow", "polars"),
    *("scikit-learn", "scipy", "simpy"),
)
DASK_SETTINGS = {"distributed.admin.large-graph-warning-threshold": "2GB"}

log = logging.getLogger("placebits")


@contextmanager
def connected(scheduler: str, out: Path) -> Iterator["Cluster"]:
    """The cluster, once each of its workers has been found fit."""
    # It would print a traceback for a lost scheduler, which is reported here in words.
    logging.getLogger("distributed.batched").setLevel(logging.WARNING)
    (signs := cache_folder("cluster")).mkdir(parents=True, exist_ok=True)
    with (
        dask.config.set(DASK_SETTINGS),
        _client(scheduler) as client,
        NamedTemporaryFile(dir=signs) as sign,
    ):
        terms = Terms({name: version(name) for name in DECISIVE}, Path(sign.name))
        cluster = Cluster(client, scheduler, terms)
        cluster.check(out)
        yield cluster


class Cluster(Workers):
    def __init__(self, client: Client, scheduler: str, terms: Terms) -> None:
        self._client, self._scheduler, self._terms = client, scheduler, terms
        self._under_way: set[DaskFuture[bytes]] = set()
        self._count, self._recount_s = 0, 0.0

    def check(self, out: Path) -> None:
        def imports_relay() -> bool:
            """Local, and so sent whole: Dask drops a request that it cannot unpickle."""
            try:
                return bool(import_module("placebits_core.execution.relay"))
            except ImportError:
                return False

        with self._reaching():
            if not self._client.run_on_scheduler(imports_relay):  # it unpickles each task
                raise _lacks_placebits(f"The scheduler at {self._scheduler}")
            self.count()
            for worker, imports in self._client.run(imports_relay, on_error="ignore").items():
                if not imports:
                    raise _lacks_placebits(f"The worker at {worker}")
            with NamedTemporaryFile(dir=_nearest_existing(out), prefix=".placebits-") as sign:
                answers = self._client.run(self._terms.check, Path(sign.name), on_error="return")
        for answer in answers.values():
            if isinstance(answer, PlacebitsError):  # others are of workers that just left
                raise answer

    def count(self) -> int:
        """Workers come and go. With none, this waits a while for one."""
        if time.monotonic() < self._recount_s:
            return self._count
        if not (count := self._threads()):
            log.warning("Waiting up to %d s for a worker at %s.", WORKERLESS_S, self._scheduler)
        deadline_s = time.monotonic() + WORKERLESS_S
        while not count:
            if time.monotonic() > deadline_s:
                raise PlacebitsError(
                    f"The scheduler at {self._scheduler} has no workers. Start one with: "
                    f"dask worker {self._scheduler}"
                )
            time.sleep(GLANCE_S)
            count = self._threads()
        self._count, self._recount_s = count, time.monotonic() + RECOUNT_S
        return count

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        # As bytes, which Dask neither searches for futures nor rebuilds in types of its own.
        packer = _Packer(packed := io.BytesIO())
        packer.dump(job)
        parcel = Parcel(packed.getvalue(), packer.places(), self._terms)
        future = Future[Result]()

        def settle(ended: DaskFuture[bytes]) -> None:
            try:
                future.set_result(pickle.loads(self._result(ended)))
            except Exception as failure:
                future.set_exception(failure)
            self._under_way.discard(ended)

        with self._reaching():
            # Not pure, or Dask would answer a repeated job from memory and write no file.
            started = self._client.submit(parcel.deliver, pure=False)
        self._under_way.add(started)
        started.add_done_callback(settle)
        return future

    def abandon(self) -> None:
        """Jobs that have started stop when the connection ends, and its sign goes."""
        for started in list(self._under_way):
            started.release()

    def _threads(self) -> int:
        with self._reaching():
            return sum(self._client.nthreads().values())

    def _result(self, ended: DaskFuture[bytes]) -> bytes:
        try:
            return ended.result()
        except KilledWorker as killed:
            raise PlacebitsError(
                f"Several workers died on one task, the last at {killed.last_worker.address}. "
                "Their logs say why. If memory was short, give each fewer threads."
            ) from None
        except CancelledError:
            raise self._lost() from None

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        if self._client.status != "running":
            raise self._lost()
        try:
            yield
        except CommClosedError:
            raise self._lost() from None

    def _lost(self) -> PlacebitsError:
        return PlacebitsError(
            f"The scheduler at {self._scheduler} has gone. Start it, and run this again."
        )


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the paths in what it pickles. A worker that lacked one would skip a photo as
    unreadable, or write where nobody will look."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._paths: set[Path] = set()

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Path):
            self._paths.add(value)
        return super().reducer_override(value)

    def places(self) -> list[Path]:
        return sorted(set(map(_nearest_existing, self._paths)))


def _nearest_existing(path: Path) -> Path:
    path = path.absolute()
    return next(filter(os.path.exists, (path, *path.parents)))


def _client(scheduler: str) -> Client:
    try:
        resolve_address(scheduler)  # a client that fails on its spelling takes 20 s to close
        return Client(scheduler, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as failure:
        raise PlacebitsError(
            f"No Dask scheduler answers at {scheduler!r} ({failure}). Give the address that "
            "`dask scheduler` printed, as in tcp://10.0.0.1:8786."
        ) from None


def _lacks_placebits(who: str) -> PlacebitsError:
    return PlacebitsError(
        f"{who} does not have this placebits. Install the same release there, with the extra "
        "'cluster', and restart it."
    )
