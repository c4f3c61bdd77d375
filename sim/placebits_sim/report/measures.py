"""What a fleet's figures are called and how they read, the same in every report."""

from collections.abc import Callable
from typing import NamedTuple

from placebits_sim.report import words

GENERATED = (
    "The photos are generated, not real. Accuracy, photo sizes and feature counts here do not "
    "predict those on your own photos."
)


class Measure(NamedTuple):
    label: str
    unit: str  # of the stored figure
    in_words: Callable[[float | None], str] = words.number

    @property
    def heading(self) -> str:
        """For a column of bare numbers."""
        return self.label if self.unit in self.label else f"{self.label} ({self.unit.lower()})"


# By their names in a FleetSummary.
MEASURES = {
    "queries_completed": Measure("Queries completed", "Queries"),
    "queries_failed": Measure("Queries failed", "Queries"),
    "throughput_qps": Measure("Queries a second", "Queries a second"),
    "latency_p50_s": Measure("Median latency", "Seconds", words.seconds),
    "latency_p99_s": Measure("99th percentile latency", "Seconds", words.seconds),
    "joules_per_query": Measure("Energy a query", "Joules", words.joules),
    "battery_life_h": Measure("Battery life", "Hours", words.hours),
    "mean_bits": Measure("Payload bits a query", "Bits"),
    "uplink_bytes": Measure("Uplink traffic", "Bytes", words.size),
    "downlink_bytes": Measure("Downlink traffic", "Bytes", words.size),
    "codebook_downloads": Measure("Codebook downloads", "Downloads"),
    "top1": Measure("Top-1 accuracy", "Share", words.percent),
    "top1_gps": Measure("Top-1 by GPS alone", "Share", words.percent),
    "scored_share": Measure("Share scored", "Share", words.percent),
}
