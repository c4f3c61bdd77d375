"""What a Dask worker does with a job: it checks that it is fit, and hands the job on.

Dask runs jobs on threads, with whatever settings its libraries were started with. Each thread
here keeps a worker process like those of a local run, so results are the same to the byte.
"""

import multiprocessing
import os
import pickle
import socket
from concurrent.futures import BrokenExecutor, wait
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from multiprocessing.util import Finalize
from pathlib import Path

import cloudpickle

from placebits_core.errors import PlacebitsError
from placebits_core.execution.workers import GLANCE_S, Processes

ATTEMPTS = 3  # at a job whose process dies

_installed = cache(version)


@dataclass(frozen=True)
class Terms:
    """What a worker must have in common with the command."""

    versions: dict[str, str]
    sign: Path  # a file in the cache, there for as long as the command wants results

    def check(self, *outputs: Path) -> None:
        """`outputs` are files just made in folders that the worker will write in."""
        for name, wanted in self.versions.items():
            if (found := _installed(name)) != wanted:
                raise _unfit(
                    f"has {name} {found}, and this machine has {wanted}. Install the same on both"
                )
        if not _writable(self.sign):
            raise _unfit(
                f"cannot write in this machine's cache, {self.sign.parents[1]}. Set "
                "PLACEBITS_CACHE here to a folder that every machine shares"
            )
        for output in outputs:
            if not _writable(output):
                raise _unfit(
                    f"cannot write in this machine's {output.parent}. Choose an output folder "
                    "that every machine shares, under the same path"
                )


@dataclass(frozen=True)
class Parcel:
    job: bytes  # pickled, as its result will be
    places: list[Path]  # the files and folders that it names
    terms: Terms

    def deliver(self) -> bytes:
        self.terms.check()  # the worker may have joined late
        for place in self.places:
            if not os.access(place, os.R_OK):
                raise _unfit(
                    f"cannot read {place}. Put photos, indexes and scenarios on a file system "
                    "that every machine shares, under the same path"
                )
        _allow_children()
        for _ in range(ATTEMPTS):
            try:
                return self._attempt()
            except BrokenExecutor:
                continue
        raise _unfit(
            f"lost its process {ATTEMPTS} times on one task, most likely for want of memory. "
            "Start it with fewer threads"
        )

    def _attempt(self) -> bytes:
        process = Processes(1)
        future = process.submit(partial(_unpack_and_run, self.job))
        while wait([future], GLANCE_S).not_done:
            if not self.terms.sign.exists():  # Dask itself cannot stop a job that has started
                process.abandon()
                raise _unfit(f"gave up a task, since {self.terms.sign} has gone")
        return future.result()


@cache
def _allow_children() -> None:
    """A Dask worker is a daemon, which may have none, and would wait for them at its exit."""
    multiprocessing.current_process().daemon = False
    Finalize(None, _end_children, exitpriority=0)


def _end_children() -> None:
    for child in multiprocessing.active_children():
        child.terminate()


def _unpack_and_run(job: bytes) -> bytes:
    result: bytes = cloudpickle.dumps(pickle.loads(job)())
    return result


def _writable(sign: Path) -> bool:
    return sign.exists() and os.access(sign.parent, os.W_OK)


def _unfit(fault_and_cure: str) -> PlacebitsError:
    return PlacebitsError(f"A worker on {socket.gethostname()} {fault_and_cure}.")
