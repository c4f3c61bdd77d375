"""The open loop: whatever the cloud does, calls leave when due and are timed from then."""

import asyncio
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf
from time import monotonic, process_time

from google.protobuf.message import DecodeError

from placebits_proto import services_pb2 as pb
from placebits_sim.loadtest.channel import Channel
from placebits_sim.loadtest.connection import Call
from placebits_sim.loadtest.frames import Failure
from placebits_sim.loadtest.messages import (
    REPORT_EVERY_S,
    Kind,
    Plan,
    Renewed,
    Report,
    Setup,
    Stale,
)
from placebits_sim.loadtest.modes import MODES
from placebits_sim.loadtest.schedule import calls_of, duration_of

# Timers are good to a millisecond, which is longer than a search. So that their error is not
# counted as the cloud's, a call may leave this much early, and is then timed from when it left.
TICK_S, EARLY_S = 0.001, 0.002
LONGEST_SLEEP_S = 0.02
CALLS_AT_ONCE = 128  # after which replies get a turn
MAX_HELD_BYTES = 64 * 2**20
STALE_RETRIES = 4
RENEWAL_PATIENCE_S = 60.0  # at the end of a run, for a new model to be fetched and run
STOP_PATIENCE_S = 1.0

STALE_REPLY = pb.SearchResponse(outcome=pb.OUTCOME_STALE).SerializeToString()
TIMED_OUT = Failure("DEADLINE_EXCEEDED", "No answer within --timeout.")
BACKLOG = Failure("BACKLOG", "Not sent: too many calls were still unanswered.")
LATE = Failure("TESTER_LATE", "Not sent: the tester was more than --timeout behind.")
STILL_STALE = Failure("STALE", "No codebook that the cloud gave out was then accepted.")
MALFORMED = Failure("MALFORMED", "The reply was not the one result a query that was asked for.")
INTERRUPTED = Failure("INTERRUPTED", "Unanswered when the test was stopped.")


@dataclass(slots=True)
class Errand:
    """The queries of one call, or the query whose codebook it downloads."""

    numbers: list[int]
    due_s: float  # since the run began
    since_s: float  # on the clock: when it was due, or when it left if that was earlier
    is_download: bool = False
    sent_s: float = 0.0
    retries: int = 0


class Sender:
    def __init__(self, setup: Setup, tell: Callable[[Report | Stale], object]) -> None:
        self._setup, self._tell, self._mode = setup, tell, MODES[setup.mode]
        self._pool = setup.pool
        self._messages = [self._mode.wrap(each) for each in setup.pool]
        self.channel: Channel[Errand] = Channel(setup.endpoint, setup.connections, self._ended)
        deadline_s = None if self._mode.streamed else setup.timeout_s
        self._headers = [self.channel.headers(name, deadline_s) for name in self._mode.methods]
        self._in_flight: OrderedDict[Call[Errand], None] = OrderedDict()  # oldest first
        self._most_calls = setup.streams if self._mode.streamed else setup.max_in_flight
        self._ready: deque[Errand] = deque()  # to leave as soon as there is room
        self._parked: dict[int, list[Errand]] = {}  # by the query that is being encoded again
        self._renewed_s: dict[int, float] = {}
        self._unfinished = self._held_bytes = 0
        self._report, self._cpu_s = Report(), 0.0
        self._start_s = self._give_up_s = self._downloads_owed = 0.0
        self._stopped = False

    async def run(self, plan: Plan) -> None:
        self._start_s, self._cpu_s, self._downloads_owed = plan.start_s, process_time(), 0.0
        end_s = plan.start_s + duration_of(plan.schedule)
        self._give_up_s = end_s + 2 * self._setup.timeout_s + RENEWAL_PATIENCE_S
        share = self._setup.share, self._setup.shares
        calls = calls_of(plan.schedule, len(self._pool), plan.batch, *share)
        coming, report_s = next(calls, None), plan.start_s + REPORT_EVERY_S
        while (now_s := monotonic()) < self._give_up_s:
            if coming and not self._stopped:
                coming = self._take_due(coming, calls, plan.downloads)
            elif not self._unfinished and (self._stopped or now_s >= end_s):
                break
            self._cancel_sent_before(now_s - self._setup.timeout_s, TIMED_OUT)
            self._send_ready()
            if now_s >= report_s:
                self._send_report(final=False)
                report_s += REPORT_EVERY_S
            await asyncio.sleep(self._pause_s(coming[0] if coming and not self._stopped else inf))
        self._give_up()
        self.channel.flush()
        self._send_report(final=True)

    def stop(self) -> None:
        self._stopped, self._give_up_s = True, monotonic() + STOP_PATIENCE_S

    def renew(self, renewed: Renewed) -> None:
        number, encoded = renewed
        self._pool[number], self._messages[number] = encoded, self._mode.wrap(encoded)
        self._renewed_s[number] = monotonic()
        for errand in self._parked.pop(number, []):
            self._retry(errand)

    def _pause_s(self, next_due_s: float) -> float:
        wait_s = self._start_s + next_due_s - monotonic()
        longest_s = TICK_S if self._ready else LONGEST_SLEEP_S
        return 0 if wait_s < 0 else min(max(wait_s - TICK_S, TICK_S), longest_s)

    def _take_due(
        self,
        coming: tuple[float, list[int]] | None,
        calls: Iterator[tuple[float, list[int]]],
        downloads: float,
    ) -> tuple[float, list[int]] | None:
        """Make ready what is due, and return the first call that is not."""
        now_s, report = monotonic() - self._start_s, self._report
        missed = 0
        while coming and coming[0] < now_s - self._setup.timeout_s:
            missed, last_s, coming = missed + len(coming[1]), coming[0], next(calls, None)
        if missed:
            report.due += missed
            self._note(Kind.FAILED, Errand([], last_s, self._start_s + last_s), missed, LATE)
        for _ in range(CALLS_AT_ONCE):
            if not coming or coming[0] > now_s + EARLY_S:
                break
            due_s, numbers = coming
            since_s = self._start_s + min(due_s, now_s)
            report.due += len(numbers)
            report.lags_s.append(max(now_s - due_s, 0))
            self._begin(Errand(numbers, due_s, since_s))
            self._downloads_owed += downloads * len(numbers)
            while self._downloads_owed >= 1:
                self._downloads_owed -= 1
                number = numbers[int(self._downloads_owed) % len(numbers)]
                self._begin(Errand([number], due_s, since_s, is_download=True))
            coming = next(calls, None)
        return coming

    def _begin(self, errand: Errand) -> None:
        self._unfinished += 1
        if self._unfinished > self._setup.max_in_flight:
            self._fail(errand, BACKLOG)
        else:
            self._ready.append(errand)

    def _send_ready(self) -> None:
        ready, overdue_s = self._ready, monotonic() - self._setup.timeout_s
        while ready:
            if len(self._in_flight) < self._most_calls and self._held_bytes < MAX_HELD_BYTES:
                self._send(ready.popleft())
            elif ready[0].since_s < overdue_s and not ready[0].retries:
                self._fail(ready.popleft(), BACKLOG)
            else:
                break
        self.channel.flush()

    def _send(self, errand: Errand) -> None:
        which = errand.is_download
        message = b"".join([self._messages[number][which] for number in errand.numbers])
        call = Call(self._headers[which], message, self._mode.streamed, errand)
        errand.sent_s = monotonic()
        self._in_flight[call] = None
        self._held_bytes += len(message)
        self.channel.send(call)

    def _ended(self, call: Call[Errand], reply: bytes | Failure) -> None:
        del self._in_flight[call]
        self._held_bytes -= len(call.message)
        errand = call.ticket
        if isinstance(reply, Failure):
            self._fail(errand, reply)
        elif errand.is_download:
            self._unfinished -= 1
            self._note(Kind.DOWNLOADED, errand, 1)
        else:
            try:
                answers = list(zip(errand.numbers, self._mode.results(reply), strict=True))
            except (DecodeError, ValueError):
                self._fail(errand, MALFORMED)
            else:
                self._answered(errand, answers)

    def _answered(self, errand: Errand, answers: list[tuple[int, bytes]]) -> None:
        stale, replies = [], self._report.replies
        for answer in answers:
            if answer[1] == STALE_REPLY:
                stale.append(answer[0])
            else:
                replies[answer] += 1
        if len(stale) < len(answers):
            self._note(Kind.ANSWERED, errand, len(answers) - len(stale))
        if stale:
            errand.numbers = stale
            self._went_stale(errand)
        else:
            self._unfinished -= 1

    def _went_stale(self, errand: Errand) -> None:
        """Encoding here would hold up the schedule, so the parent's phone does it."""
        self._report.stale += len(errand.numbers)
        errand.retries += 1
        if errand.retries > STALE_RETRIES:
            return self._fail(errand, STILL_STALE)
        for number in errand.numbers:
            if number not in self._parked and self._renewed_s.get(number, 0) < errand.sent_s:
                self._parked[number] = []
                self._tell(Stale(number, self._pool[number]))
        return self._retry(errand)

    def _retry(self, errand: Errand) -> None:
        for number in errand.numbers:
            if number in self._parked:
                return self._parked[number].append(errand)
        return self._ready.appendleft(errand)

    def _cancel_sent_before(self, time_s: float, failure: Failure) -> None:
        while (call := next(iter(self._in_flight), None)) and call.ticket.sent_s <= time_s:
            self.channel.cancel(call)
            self._ended(call, failure)

    def _give_up(self) -> None:
        self._cancel_sent_before(monotonic(), INTERRUPTED if self._stopped else TIMED_OUT)
        while self._ready:
            self._fail(self._ready.pop(), INTERRUPTED if self._stopped else BACKLOG)
        while self._parked:
            for errand in self._parked.popitem()[1]:
                self._fail(errand, INTERRUPTED if self._stopped else STILL_STALE)

    def _fail(self, errand: Errand, failure: Failure) -> None:
        self._unfinished -= 1
        kind = Kind.DOWNLOAD_FAILED if errand.is_download else Kind.FAILED
        self._note(kind, errand, len(errand.numbers), failure)

    def _note(self, kind: Kind, errand: Errand, count: int, failure: Failure | None = None) -> None:
        report = self._report
        report.samples += int(kind), errand.due_s, monotonic() - errand.since_s, count
        if failure:
            report.failures[failure.cause] += count
            report.details[failure.cause] = failure.details

    def _send_report(self, final: bool) -> None:
        report, self._report = self._report, Report()
        report.cpu_s, self._cpu_s = process_time() - self._cpu_s, process_time()
        report.in_flight, report.final = self._unfinished, final
        report.elapsed_s = monotonic() - self._start_s
        self._tell(report)
