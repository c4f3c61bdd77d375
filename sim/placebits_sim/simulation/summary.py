"""A fleet's figures, from its tables."""

import math
from functools import cache

import numpy as np
import polars as pl

from placebits_cloud.cloud import Cloud
from placebits_core.atlas import CITY_WIDE
from placebits_core.codebooks.codebook import Codebook, parse_codebook
from placebits_core.geography import Fix, points_of
from placebits_proto import services_pb2 as pb
from placebits_sim.evaluation.metrics import ratio_of
from placebits_sim.mobility.journeys import accuracy_m
from placebits_sim.scenario import Fleet, Scenario
from placebits_sim.simulation.results import FAILURES, PARTS, QUERY_PARTS, STAGES, FleetSummary
from placebits_sim.simulation.setting import Setting
from placebits_sim.truth import is_right

YARDSTICK_QUERIES = 10_000  # beyond this, an even sample: its standard error is under 0.5%


def summarise(
    scenario: Scenario, setting: Setting, fleet: Fleet, queries: pl.DataFrame, phones: pl.DataFrame
) -> FleetSummary:
    # Sums are NumPy's, whose order of adding does not depend on the number of cores.
    total = {name: phones[name].to_numpy().sum().item() for name in phones.columns[1:]}
    done = (queries["status"] == "completed").to_numpy()
    completed, scored = total["queries_completed"], int(queries["scored"].sum())

    def mean(column: str) -> float | None:
        return float(queries[column].to_numpy()[done].mean(dtype=float)) if completed else None

    latencies_s = queries["latency_s"].to_numpy()[done]
    p50, p95, p99 = np.percentile(latencies_s, [50, 95, 99]).tolist() if completed else [None] * 3
    joules = {part: total[f"{part}_j"] for part in PARTS}
    drain = (
        100 * total["joules_total"] / fleet.device.capacity_j / (total["on_s"] / 3600 or math.inf)
    )
    # Every nth row, scored or not, so that fleets with the same draws get the same sample.
    step = math.ceil(scored / YARDSTICK_QUERIES) or 1
    rows = step * np.flatnonzero(queries["scored"].gather_every(step))
    sample = queries.select("photo", "fix_lat", "fix_lon")[rows]
    return FleetSummary(
        codec=setting.indexes[0].codec(fleet.codec),
        phones=fleet.phones,
        queries_completed=completed,
        queries_failed=total["queries_failed"],
        queries_in_flight=int((queries["status"] == "in-flight").sum()),
        queries_scored=scored,
        scored_share=ratio_of(scored, completed),
        top1=ratio_of(int(queries["right"].sum()), scored),
        top1_gps=_yardstick("gps", scenario, setting, fleet, sample),
        top1_region_only=_yardstick("region-only", scenario, setting, fleet, sample),
        mean_bits=mean("bits"),
        throughput_qps=completed / scenario.duration_s,
        latency_mean_s=mean("latency_s"),
        latency_p50_s=p50,
        latency_p95_s=p95,
        latency_p99_s=p99,
        seconds_by_stage={stage: mean(f"{stage}_s") for stage in STAGES},
        failures={reason: int((queries["failure"] == reason).sum()) for reason in FAILURES},
        joules_per_query=ratio_of(sum(joules[part] for part in QUERY_PARTS), completed),
        joules_total=total["joules_total"],
        joules_by_part=joules,
        battery_drain_pct_per_h=drain,
        battery_life_h=ratio_of(100, drain),
        phones_emptied=total["emptied"],
        codebook_downloads=total["codebook_downloads"],
        download_bytes=total["download_bytes"],
        uplink_bytes=total["uplink_bytes"],
        downlink_bytes=total["downlink_bytes"],
    )


def _yardstick(
    codec: str, scenario: Scenario, setting: Setting, fleet: Fleet, queries: pl.DataFrame
) -> float | None:
    """The top-1 of a codec that sends no picture, for these photos and fixes."""
    index = setting.indexes[0]
    if codec not in index.manifest.codecs:
        return None
    cloud, stated_m = Cloud(index, memoise=True), accuracy_m(fleet)

    @cache
    def codebook(region: int) -> Codebook:
        request = pb.GetCodebookRequest(codec=codec, region=region)
        return parse_codebook(cloud.get_codebook(request).data)

    @cache  # a payload is only a cell of the region's grid, so most have been seen before
    def best(region: int, payload: bytes) -> pb.Match:
        query = pb.SearchRequest(codebook=codebook(region).name, payload=payload, top=1)
        return next(iter(pb.SearchResponse.FromString(cloud.search(query)).matches), pb.Match())

    photos = {photo.name: photo for photo in setting.photos}
    degrees = (queries[axis].fill_null(0).to_numpy() for axis in ("fix_lat", "fix_lon"))
    regions = index.catalog.atlas.locate(points_of(*degrees)).tolist()
    right = 0
    for (name, lat, lon), nearest in zip(queries.iter_rows(), regions, strict=True):
        fix, region = (None, CITY_WIDE) if lat is None else (Fix(lat, lon, stated_m), nearest)
        match = best(region, codebook(region).payload(b"", fix))
        right += is_right(photos[name], match, scenario.within_m)
    return ratio_of(right, queries.height)
