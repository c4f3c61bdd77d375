"""Evaluating an index on a manifest's queries."""

import logging
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from placebits_cloud.index.index import Index
from placebits_core.errors import PlacebitsError
from placebits_core.execution.parallel import in_parallel, without_workers
from placebits_core.files import claim_folder
from placebits_core.inputs.collection import read_queries
from placebits_core.inputs.listing import PhotoRecord, has_truth
from placebits_core.inputs.tables import write_csv
from placebits_sim.evaluation.asking import EvaluationOptions, Outcome, ask
from placebits_sim.evaluation.metrics import (
    Interval,
    calibration_error,
    mean_interval,
    share_interval,
)
from placebits_sim.generated import any_generated
from placebits_sim.outputs import write_json
from placebits_sim.truth import require_truth, warn_of_references

FORMAT = 1
YARDSTICKS = ("gps", "region-only")
QUERIES_A_TASK = 8
FEW_QUERIES = 40  # these take about as long as starting a worker

log = logging.getLogger("placebits")


@dataclass(frozen=True)
class CodecResult:
    codec: str
    queries: int
    top1: float
    top1_interval: Interval
    top1_over_gps_interval: Interval | None  # paired
    map_at_10: float
    map_at_10_interval: Interval
    precision_at_1: float
    precision_at_5: float
    precision_at_10: float
    mean_bits: float
    codebook_bytes: float
    bootstrap_bytes: int
    rejected: float  # the share answered as unknown
    false_rejects: float | None  # that share, of photos of something in the index
    false_accepts: float | None  # the share not answered as unknown, of photos of something else
    calibration_error: float


@dataclass(frozen=True, eq=False)
class Evaluation:
    results: list[CodecResult]
    yardsticks: list[CodecResult]  # those that were not asked for, to set the results beside
    skipped: dict[str, str]
    outcomes: pl.DataFrame  # a row for each codec, photo and draw of GPS error
    generated: bool  # whether the photos were, so that the figures say nothing of real ones

    def summary(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "results": [asdict(result) for result in self.results],
            "yardsticks": [asdict(result) for result in self.yardsticks],
            "skipped": self.skipped,
            "generated_photos": self.generated,
        }


def evaluate_index(
    index: Index, manifest: Path, options: EvaluationOptions, out: Path | None = None
) -> Evaluation:
    queries = read_queries(manifest)
    asked = list(dict.fromkeys(map(index.codec, options.codecs or index.manifest.codecs)))
    located = "gps" in index.manifest.codecs and any(query.lat is not None for query in queries)
    beside = [codec for codec in YARDSTICKS if located and codec not in asked]
    references = index.labels()
    require_truth(references.table, queries, manifest)
    warn_of_references(references, queries, manifest)
    if out:
        claim_folder(out, "evaluation")
    outcomes, skipped = ask_all(index, queries, replace(options, codecs=asked + beside))
    for name, reason in skipped.items():
        log.warning("Skipped %s: %s", name, reason)
    results, yardsticks = (
        [summarise(index, c, outcomes) for c in part] for part in (asked, beside)
    )
    evaluation = Evaluation(results, yardsticks, skipped, outcomes, any_generated(queries))
    if out:
        write_csv(outcomes, out / "queries.csv")
        write_json(evaluation.summary(), out / "results.json")
    return evaluation


def ask_all(
    index: Index, queries: list[PhotoRecord], options: EvaluationOptions
) -> tuple[pl.DataFrame, dict[str, str]]:
    """A row for each outcome, and why each query that has none was skipped."""
    tasks = [(number, query) for number, query in enumerate(queries) if has_truth(query)]
    skipped = {
        q.name: "it has no landmark or position to check by" for q in queries if not has_truth(q)
    }
    work = partial(ask, index.folder.resolve(), index.version, options)
    rows: list[Outcome] = []
    with without_workers(len(tasks) <= FEW_QUERIES):
        answers = list(in_parallel(work, tasks, "Searching", QUERIES_A_TASK))
    for (_, query), found in zip(tasks, answers, strict=True):
        if isinstance(found, str):
            skipped[query.name] = found
        else:
            rows += found
    if not rows:
        name, reason = next(iter(skipped.items()))
        raise PlacebitsError(f"No query can be scored. For example, {name}: {reason}")
    return pl.DataFrame(rows, infer_schema_length=None), skipped


def summarise(index: Index, codec: str, outcomes: pl.DataFrame) -> CodecResult:
    """A photo's draws are averaged first, since photos, not draws, are the sample."""
    draws = outcomes.filter(codec=codec)
    photos, by_gps = _by_photo(draws), _by_photo(outcomes.filter(codec="gps"))
    mean = photos.mean().row(0, named=True)
    over_gps = (photos["right"] - by_gps["right"]).to_numpy() if by_gps.height else None
    return CodecResult(
        codec=codec,
        queries=photos.height,
        top1=mean["right"],
        top1_interval=share_interval(mean["right"], photos.height),
        top1_over_gps_interval=None if over_gps is None else mean_interval(over_gps, least=-1.0),
        map_at_10=mean["average_precision"],
        map_at_10_interval=mean_interval(photos["average_precision"].to_numpy()),
        precision_at_1=mean["precision_at_1"],
        precision_at_5=mean["precision_at_5"],
        precision_at_10=mean["precision_at_10"],
        mean_bits=mean["bits"],
        codebook_bytes=index.codebook_bytes(codec),
        bootstrap_bytes=index.bootstrap_bytes(codec),
        rejected=mean["unknown"],
        false_rejects=photos.filter(in_index=1).select(pl.mean("unknown")).item(),
        false_accepts=photos.filter(in_index=0).select(1 - pl.mean("unknown")).item(),
        calibration_error=calibration_error(
            *(draws[c].to_numpy() for c in ("probability", "right"))
        ),
    )


def _by_photo(draws: pl.DataFrame) -> pl.DataFrame:
    numbers = pl.exclude("codec", "answer", "fix_lat", "fix_lon", "ranking")
    return draws.group_by("photo", maintain_order=True).agg(numbers.mean())
