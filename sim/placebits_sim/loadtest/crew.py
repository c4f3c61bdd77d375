"""The sending processes, as the parent sees them."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import Pipe
from queue import SimpleQueue
from threading import Lock, Thread
from time import monotonic

from placebits_core.errors import PlacebitsError
from placebits_core.execution.workers import ONE_THREAD
from placebits_sim.loadtest.ledger import Ledger
from placebits_sim.loadtest.messages import Plan, Renewed, Report, Setup, Stale, Stop
from placebits_sim.loadtest.schedule import Schedule
from placebits_sim.loadtest.workload import Workload

HEAD_START_S = 0.05  # for a plan to reach every process


class _Member:
    """Started afresh rather than forked, which gRPC does not survive, and in a group of its own,
    so that Ctrl-C is the parent's to act on."""

    def __init__(self, on_stale: Callable[["_Member", Stale], object]) -> None:
        self._pipe, theirs = Pipe()
        command = [sys.executable, "-P", "-m", f"{__package__}.process", str(theirs.fileno())]
        with theirs:
            self._process = subprocess.Popen(
                command, pass_fds=[theirs.fileno()], env=os.environ | ONE_THREAD, process_group=0
            )
        self._inbox: SimpleQueue[Report | PlacebitsError | None] = SimpleQueue()
        self._sending = Lock()
        Thread(target=self._listen, args=(on_stale,), daemon=True).start()

    def tell(self, message: Setup | Plan | Renewed | Stop) -> None:
        with self._sending, suppress(OSError):  # `hear` reports a death
            self._pipe.send(message)

    def hear(self) -> Report | None:
        if isinstance(message := self._inbox.get(), PlacebitsError):
            raise message
        return message

    def end(self) -> None:
        self._process.kill()
        self._process.wait()

    def _listen(self, on_stale: Callable[["_Member", Stale], object]) -> None:
        with self._pipe, suppress(EOFError, OSError):
            while True:
                if isinstance(message := self._pipe.recv(), Stale):
                    on_stale(self, message)
                else:
                    self._inbox.put(message)
        self._inbox.put(PlacebitsError("A sending process died. Is there enough memory?"))


class Crew:
    """Runs one schedule after another on the same connections."""

    def __init__(
        self, workload: Workload, timeout_s: float, watch: Callable[[Ledger], None]
    ) -> None:
        self.workload, self._timeout_s, self._watch = workload, timeout_s, watch
        self._members: list[_Member] = []
        self._phone = ThreadPoolExecutor(1)  # the workload's phone does one thing at a time
        self.interrupted = False

    @contextmanager
    def started(self, setup: Setup) -> Iterator[None]:
        """`setup` has the connections, streams and calls in flight to share between them."""
        each = setup._replace(
            connections=-(-setup.connections // setup.shares),
            streams=-(-setup.streams // setup.shares),
            max_in_flight=-(-setup.max_in_flight // setup.shares),
        )
        with ExitStack() as stack:
            stack.callback(self._phone.shutdown, wait=False, cancel_futures=True)
            for _ in range(setup.shares):
                self._members.append(_Member(self._on_stale))
                stack.callback(self._members[-1].end)
            for share, member in enumerate(self._members):
                member.tell(each._replace(share=share))
            for member in self._members:
                member.hear()
            yield

    def run(self, schedule: Schedule, batch: int, downloads: float, rest_s: float = 0) -> Ledger:
        """Ctrl-C ends the run early. It lands on this thread, while another keeps the ledger."""
        ledger = Ledger(schedule, self.workload, self._timeout_s, len(self._members))
        plan = Plan(schedule, batch, downloads, monotonic() + HEAD_START_S + rest_s)
        if self.interrupted:
            ledger.stopped_s = HEAD_START_S
        collector = ThreadPoolExecutor(1)
        collecting = collector.submit(self._collect, plan, ledger)
        collector.shutdown(wait=False)
        try:
            _result(collecting)
        except KeyboardInterrupt:
            self.interrupted = True
            ledger.stopped_s = max(monotonic() - plan.start_s, HEAD_START_S)
            for member in self._members:
                member.tell(Stop())
            _result(collecting)
        return ledger

    def ask_again(self, numbers: set[int]) -> None:
        """After a run, to tell answers that the load changed from those that a new index did."""
        try:
            for number in numbers:
                _result(self._phone.submit(self.workload.ask_again, number))
        except KeyboardInterrupt:
            self.interrupted = True
        except PlacebitsError:
            pass  # the cloud has gone, and the figures so far still stand

    def _collect(self, plan: Plan, ledger: Ledger) -> None:
        running = dict(enumerate(self._members))
        for member in running.values():
            member.tell(plan)
        while running:
            reports = {share: report for share, each in running.items() if (report := each.hear())}
            ledger.add(reports)
            self._watch(ledger)
            running = {share: running[share] for share in reports if not reports[share].final}

    def _on_stale(self, member: _Member, stale: Stale) -> None:
        self._phone.submit(self._renew, member, stale)

    def _renew(self, member: _Member, stale: Stale) -> None:
        encoded = self.workload.encoded
        if encoded[stale.number] == stale.encoded:  # or another process has asked already
            with suppress(PlacebitsError):  # the sender counts it if it goes on failing
                self.workload.ask_again(stale.number)
        member.tell(Renewed(stale.number, encoded[stale.number]))


def _result(future: Future[None]) -> None:
    """Once polars is imported, Ctrl-C no longer breaks into a wait that has no timeout."""
    while not future.done():
        wait([future], timeout=1)
    future.result()
