"""The process that holds a service's port, keeps its workers alive and sums their metrics."""

import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from multiprocessing.connection import wait
from tempfile import TemporaryDirectory
from typing import NamedTuple

from placebits_core.errors import PlacebitsError
from placebits_core.execution.workers import WORKER_ENVIRONMENT, children_deaf_to_ctrl_c
from placebits_core.rpc.addresses import Address
from placebits_core.rpc.listener import Listener, address_of, reserve
from placebits_core.rpc.logs import log, log_as_json
from placebits_core.rpc.metrics import Tally
from placebits_core.rpc.scraping import exposing
from placebits_core.rpc.worker import GRACE_S, Service, Worker, metrics_of

RESTART_PAUSE_S = 1.0  # before replacing a worker that never got as far as serving


class Serving(NamedTuple):
    address: str
    metrics: str | None
    workers: list[int | None]  # process ids


def serve(
    service: Service,
    listener: Listener,
    workers: int = 1,
    metrics: str | None = None,
    log_level: str = "info",
    on_ready: Callable[[Serving], None] = print,
) -> None:
    """Run a service until SIGTERM or Ctrl-C. `metrics` is the address for Prometheus to scrape."""
    scraped = replace(listener, address=metrics) if metrics else None
    log_as_json(log_level)
    os.environ.update(WORKER_ENVIRONMENT | {"GRPC_VERBOSITY": "NONE"} | os.environ)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        holder = stack.enter_context(reserve(Address.parse(listener.address), workers > 1))
        tally, address = Tally(metrics_of(service), workers), address_of(holder)
        exposed = str(stack.enter_context(exposing(tally, scraped))) if scraped else None
        # Not in TMPDIR, whose path may be longer than a socket's can be.
        private = stack.enter_context(TemporaryDirectory(prefix="placebits-", dir="/tmp"))
        crew = _Crew(Worker(service, listener, address, workers > 1, private, tally, log_level))
        stack.callback(crew.stop)
        crew.start(workers)
        serving = Serving(str(address), exposed, [each.process.pid for each in crew.members])
        log("serving", service=service.descriptor.full_name, **serving._asdict())
        on_ready(serving)
        crew.keep_alive()
    log("stopped")


class _Member:
    def __init__(self, worker: Worker, number: int) -> None:
        spawn = multiprocessing.get_context("spawn")  # gRPC does not survive a fork
        self._reports, report = spawn.Pipe(duplex=False)
        self.process = spawn.Process(target=worker.run, args=(number, report), daemon=True)
        with children_deaf_to_ctrl_c():
            self.process.start()
        report.close()

    def failure_to_start(self) -> str | None:
        """Waits until the worker serves, or has failed to."""
        try:
            failure: str | None = self._reports.recv()
        except EOFError:
            return "A worker died while starting. If nothing above says why, memory may be short."
        return failure


class _Crew:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.members: list[_Member] = []

    def start(self, count: int) -> None:
        for number in range(count):
            self.members.append(_Member(self.worker, number))
        for member in self.members:
            if failure := member.failure_to_start():
                raise PlacebitsError(failure)

    def keep_alive(self) -> None:
        while True:
            wait([member.process.sentinel for member in self.members])
            for number, member in enumerate(self.members):
                if not member.process.is_alive():
                    self._replace(number)

    def stop(self) -> None:
        for stopping in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stopping, signal.SIG_IGN)
        for member in self.members:
            member.process.terminate()
        deadline = time.monotonic() + GRACE_S + 1
        for member in self.members:
            member.process.join(max(deadline - time.monotonic(), 0))
            member.process.kill()

    def _replace(self, number: int) -> None:
        dead = self.members[number].process
        log("worker died", logging.WARNING, worker=number, was=dead.pid, status=dead.exitcode)
        self.worker.tally.clear_gauges(number)
        self.worker.tally.row(number)["worker_restarts"][0] += 1
        self.members[number] = _Member(self.worker, number)
        if failure := self.members[number].failure_to_start():
            log("worker cannot start", logging.ERROR, worker=number, cause=failure)
            time.sleep(RESTART_PAUSE_S)
