"""Latencies in an HDR histogram: the same memory however many there are, and good to 1%."""

import numpy as np
from hdrh.histogram import HdrHistogram

from placebits_core.arrays import Floats

LONGEST_US = 3_600_000_000
DIGITS = 2
KEPT_BITS = 8  # of a value, at that many digits


class Latencies:
    def __init__(self) -> None:
        self._histogram = HdrHistogram(1, LONGEST_US, DIGITS)

    @property
    def count(self) -> int:
        return int(self._histogram.total_count)

    def add(self, seconds: Floats, counts: Floats) -> None:
        """Those that share a bucket go in together: one at a time costs more than sending does."""
        microseconds = np.clip(seconds * 1e6, 1, LONGEST_US).astype(np.int64)
        dropped = np.maximum(np.frexp(microseconds)[1] - KEPT_BITS, 0)
        values, places = np.unique(microseconds >> dropped << dropped, return_inverse=True)
        for value, count in zip(values.tolist(), np.bincount(places, counts).tolist(), strict=True):
            self._histogram.record_value(value, int(count))

    def percentiles_ms(self, *percents: float) -> list[float | None]:
        """Each is the top of its bucket, so none is understated."""
        if not self.count:
            return [None] * len(percents)
        found = self._histogram.get_percentile_to_value_dict(percents)
        return [found[percent] / 1000 for percent in percents]
