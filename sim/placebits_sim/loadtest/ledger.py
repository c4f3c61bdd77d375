"""Adding up the senders' reports of one run, in memory that does not grow with its length."""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from placebits_core.arrays import Floats
from placebits_sim.evaluation.metrics import ratio_of
from placebits_sim.loadtest.latencies import Latencies
from placebits_sim.loadtest.messages import REPORT_EVERY_S, Kind, Report
from placebits_sim.loadtest.results import Effort, Figures, Spell
from placebits_sim.loadtest.schedule import Schedule, duration_of
from placebits_sim.loadtest.workload import Gist, Workload

MAX_MOMENTS = 1000  # in a timeline
MAX_ODD_ANSWERS = 100_000  # distinct ones; any more are changed answers without a second look
PERCENTS = (0, 10, 25, 50, 75, 90, 95, 98, 99, 99.5, 99.8, 99.9, 99.95, 99.99, 100)
BUSY_SHARE = 0.9
LAG_FLOOR_MS, LAG_SHARE = 10.0, 0.5  # lag matters past both: the second is of the answers' p99


@dataclass
class _Tally:
    due: int = 0
    ok: int = 0
    latencies: Latencies = field(default_factory=Latencies)

    @property
    def errors(self) -> int:
        return self.latencies.count - self.ok

    def add(self, samples: Floats) -> None:
        kinds, _, latencies_s, counts = samples.T
        self.latencies.add(latencies_s, counts)
        self.ok += int(counts[np.isin(kinds, (Kind.ANSWERED, Kind.DOWNLOADED))].sum())

    def spell(self, start_s: float, duration_s: float, due: int) -> Spell:
        p50_ms, p99_ms = self.latencies.percentiles_ms(50, 99)
        rates = due / duration_s, self.ok / duration_s
        return Spell(round(start_s, 3), round(duration_s, 3), *rates, self.errors, p50_ms, p99_ms)


class Ledger:
    def __init__(
        self, schedule: Schedule, workload: Workload, timeout_s: float, processes: int
    ) -> None:
        self._workload, self._timeout_s = workload, timeout_s
        self.planned_s = duration_of(schedule)
        self._edges_s = np.cumsum([0, *(step.duration_s for step in schedule.steps)])
        self._steps = [_Tally() for _ in schedule.steps]
        self.queries, self.downloads, self._moment = _Tally(), _Tally(), _Tally()
        self._answered, self._lags = Latencies(), Latencies()
        self._moment_s = REPORT_EVERY_S * math.ceil(self.planned_s / REPORT_EVERY_S / MAX_MOMENTS)
        self._moment_start_s = 0.0
        self.timeline: list[Spell] = []
        self._failures: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._odd: Counter[tuple[int, Gist]] = Counter()
        self._scored = self._right = self._right_at_rest = self._stale = self._calls = 0
        self._cpu_s = [0.0] * processes
        self.elapsed_s = self.slowest_s = self._last_answer_s = 0.0
        self.in_flight = 0
        self.stopped_s = math.inf  # if it was cut short

    def add(self, reports: dict[int, Report]) -> None:
        """One round of reports, by process."""
        for process, report in reports.items():
            self._cpu_s[process] += report.cpu_s
            self._time(np.array(report.samples, float).reshape(-1, 4))
            self._lags.add(np.array(report.lags_s), np.ones(len(report.lags_s)))
            self._judge(report.replies)
            self._failures += report.failures
            self._examples |= report.details
            self._stale += report.stale
            self._moment.due += report.due
            self.elapsed_s = max(self.elapsed_s, report.elapsed_s)
        self.in_flight = sum(report.in_flight for report in reports.values())
        span_s = self.elapsed_s - self._moment_start_s
        if span_s > self._moment_s - REPORT_EVERY_S / 2:
            self.timeline.append(self._moment.spell(self._moment_start_s, span_s, self._moment.due))
            self._moment, self._moment_start_s = _Tally(), self.elapsed_s

    @property
    def top1(self) -> float | None:
        return ratio_of(self._right, self._scored)

    def suspects(self) -> set[int]:
        """The queries that have had an answer unlike any at rest."""
        return {n for n, gist in self._odd if gist not in self._workload.at_rest[n]}

    def figures(self, parent_cpu_s: float) -> Figures:
        queries, downloads, at_rest = self.queries, self.downloads, self._workload.at_rest
        sent, duration_s = queries.latencies.count, min(self.planned_s, self.stopped_s)
        ms = dict(zip(PERCENTS, queries.latencies.percentiles_ms(*PERCENTS), strict=True))
        answered_p50_ms, answered_p99_ms = self._answered.percentiles_ms(50, 99)
        return Figures(
            duration_s=duration_s,
            offered_qps=sent / duration_s,
            sent=sent,
            ok=queries.ok,
            errors=queries.errors,
            error_share=ratio_of(queries.errors, sent),
            achieved_qps=queries.ok / max(duration_s, self._last_answer_s),
            latency_p50_ms=ms[50],
            latency_p90_ms=ms[90],
            latency_p99_ms=ms[99],
            latency_p999_ms=ms[99.9],
            latency_max_ms=ms[100],
            answered_p50_ms=answered_p50_ms,
            answered_p99_ms=answered_p99_ms,
            top1=self.top1,
            top1_at_rest=ratio_of(self._right_at_rest, self._scored),
            changed_answers=sum(c for (n, gist), c in self._odd.items() if gist not in at_rest[n]),
            stale_retries=self._stale,
            downloads=downloads.latencies.count,
            download_errors=downloads.errors,
            download_p99_ms=downloads.latencies.percentiles_ms(99)[0],
            errors_by_cause=dict(self._failures.most_common()),
            error_examples=self._examples,
            tester=self._effort(parent_cpu_s, answered_p99_ms),
            percentiles_ms=[(percent, each) for percent, each in ms.items() if each is not None],
            steps=[
                step.spell(start_s, min(end_s, duration_s) - start_s, step.latencies.count)
                for step, (start_s, end_s) in zip(
                    self._steps, pairwise(self._edges_s.tolist()), strict=True
                )
                if start_s < duration_s
            ],
            timeline=self.timeline,
        )

    def _time(self, samples: Floats) -> None:
        kinds, due_s, latencies_s, counts = samples.T
        failed = np.isin(kinds, (Kind.FAILED, Kind.DOWNLOAD_FAILED))
        answered = kinds == Kind.ANSWERED
        # Or a cloud that refused most of its queries at once would seem to be a fast one.
        latencies_s[failed] = np.maximum(latencies_s[failed], self._timeout_s)
        self.slowest_s = float(latencies_s.max(initial=self.slowest_s))
        self._calls += int((~failed).sum())
        self._answered.add(latencies_s[answered], counts[answered])
        self._last_answer_s = float(
            (due_s + latencies_s)[answered].max(initial=self._last_answer_s)
        )
        self.downloads.add(samples[kinds >= Kind.DOWNLOADED])
        queries = samples[kinds < Kind.DOWNLOADED]
        self.queries.add(queries)
        self._moment.add(queries)
        steps = np.searchsorted(self._edges_s[1:-1], queries[:, 1], "right")
        for step in np.unique(steps):
            self._steps[step].add(queries[steps == step])

    def _judge(self, replies: Counter[tuple[int, bytes]]) -> None:
        workload = self._workload
        for (number, reply), count in replies.items():
            gist, right = workload.judge(number, reply)
            if right is not None:
                self._scored += count
                self._right += count * right
                self._right_at_rest += count * bool(workload.right_at_rest[number])
            if gist not in workload.at_rest[number]:
                self._odd[number, gist if len(self._odd) < MAX_ODD_ANSWERS else ()] += count

    def _effort(self, parent_cpu_s: float, p99_ms: float | None) -> Effort:
        cpu_s = sum(self._cpu_s) + parent_cpu_s
        busiest = max(self._cpu_s) / max(self.elapsed_s, REPORT_EVERY_S)
        lag_ms = self._lags.percentiles_ms(99)[0]
        late = (lag_ms or 0) > max(LAG_FLOOR_MS, LAG_SHARE * (p99_ms or 0))
        bottleneck = late or "TESTER_LATE" in self._failures or busiest > BUSY_SHARE
        calls_per_cpu_s = ratio_of(self._calls, cpu_s)
        return Effort(len(self._cpu_s), cpu_s, calls_per_cpu_s, busiest, lag_ms, bottleneck)
