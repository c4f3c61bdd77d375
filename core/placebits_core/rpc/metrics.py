"""Counting across worker processes, for Prometheus.

Each worker adds to its own row of one shared array, and a scrape sums the rows. That takes no lock
and a twentieth of the time of prometheus_client's own multi-process counters, and a replacement
worker carries on from the counts of the one that died.
"""

import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, product
from math import prod
from multiprocessing.sharedctypes import RawArray
from typing import Literal, TypeAlias

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

BUCKETS_S = (1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

Series: TypeAlias = "memoryview[float]"
Cells = dict[str, Series]


@dataclass(frozen=True)
class Family:
    name: str
    kind: Literal["counter", "gauge", "histogram"]
    help: str
    labels: dict[str, Sequence[str]] = field(default_factory=dict)  # with all their values

    @property
    def width(self) -> int:
        """Of one series. A histogram's is its buckets, the overflow, then the sum."""
        return len(BUCKETS_S) + 2 if self.kind == "histogram" else 1

    @property
    def size(self) -> int:
        return self.width * prod(map(len, self.labels.values()))

    def metric(self, cells: list[float]) -> Metric:
        name, labels = f"placebits_{self.name}", list(self.labels)
        series = zip(product(*self.labels.values()), range(0, self.size, self.width), strict=True)
        if self.kind == "histogram":
            histogram = HistogramMetricFamily(name, self.help, labels=labels)
            for values, start in series:
                *counts, total = cells[start : start + self.width]
                buckets = zip([*map(str, BUCKETS_S), "+Inf"], accumulate(counts), strict=True)
                histogram.add_metric(values, list(buckets), total)
            return histogram
        kind = CounterMetricFamily if self.kind == "counter" else GaugeMetricFamily
        plain = kind(name, self.help, labels=labels)
        for values, start in series:
            plain.add_metric(values, cells[start])
        return plain


class Tally(Collector):
    """Made by the supervisor and handed to each worker as it starts."""

    def __init__(self, families: Sequence[Family], workers: int) -> None:
        self._families, self._workers = families, workers
        self._shared = RawArray(ctypes.c_double, workers * sum(each.size for each in families))

    def row(self, worker: int) -> Cells:
        """A worker's cells by family, in the order of the labels' values."""
        cells = memoryview(self._shared).cast("B").cast("d")
        start, row = worker * len(cells) // self._workers, {}
        for family in self._families:
            row[family.name] = cells[start : start + family.size]
            start += family.size
        return row

    def clear_gauges(self, worker: int) -> None:
        row = self.row(worker)
        for family in self._families:
            for cell in range(family.size if family.kind == "gauge" else 0):
                row[family.name][cell] = 0

    def collect(self) -> Iterator[Metric]:
        rows = [self.row(worker) for worker in range(self._workers)]
        for family in self._families:
            columns = zip(*(row[family.name] for row in rows), strict=True)
            yield family.metric([sum(column) for column in columns])
