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


# By their names in a FleetSummary.
MEASURES = {
    "queries_completed": Measure("Queries completed", "queries"),
    "queries_failed": Measure("Queries failed", "queries"),
    "throughput_qps": Measure("Queries a second", "queries a second"),
    "latency_p50_s": Measure("Median latency", "s", words.seconds),
    "latency_p99_s": Measure("99th percentile latency", "s", words.seconds),
    "joules_per_query": Measure("Energy a query", "J", words.joules),
    "battery_life_h": Measure("Battery life", "h", words.hours),
    "mean_bits": Measure("Payload bits a query", "bits"),
    "uplink_bytes": Measure("Uplink traffic", "bytes", words.size),
    "downlink_bytes": Measure("Downlink traffic", "bytes", words.size),
    "codebook_downloads": Measure("Codebook downloads", "downloads"),
    "top1": Measure("Top-1 accuracy", "share", words.percent),
    "top1_gps": Measure("Top-1 by GPS alone", "share", words.percent),
    "scored_share": Measure("Scored share", "share", words.percent),
}
