"""What a study gives: a result for each point of each experiment, with 95% intervals."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import polars as pl

from placebits_cloud.learn.registry import METHODS
from placebits_core.arrays import Floats
from placebits_core.inputs.tables import write_csv
from placebits_sim.evaluation.metrics import DEEPEST, mean_interval, ratio_interval, share_interval
from placebits_sim.outputs import SUMMARY, write_json
from placebits_sim.study.facts import Facts
from placebits_sim.study.runs import Point

FORMAT = 1
KIND = "study"
OUTPUTS = ("results.csv", "costs.csv")
DEPTHS = (1, 2, 3, 5, 10, 15, DEEPEST)
SEARCH, LEARN = "search", "learn"  # the stages that the cloud has beside those of a phone
CLAIMED_SHARE = 0.9  # of the full histogram's mAP, which boosting is said to keep


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def of_mean(cls, values: Floats, least: float = 0.0) -> Self:
        return cls(float(values.mean()), *mean_interval(values, least))

    @classmethod
    def of_ratio(cls, values: Floats, paired: Floats) -> Self | None:
        if len(paired) < 2 or not paired.any():
            return None
        return cls(float(values.mean() / paired.mean()), *ratio_interval(values, paired))


@dataclass(frozen=True)
class Result:
    experiment: str
    codec: str
    budget_bits: int | None
    variant: str
    setting: float | None
    queries: int
    regions: int
    words: int
    mean_bits: float
    codebook_bytes: float
    bootstrap_bytes: int
    top1: Estimate
    map_at_10: Estimate
    # These four are paired with the point's baseline, if it has one.
    top1_gain: Estimate | None
    top1_share: Estimate | None
    map_gain: Estimate | None
    map_share: Estimate | None
    precision_at: dict[int, Estimate]

    def row(self) -> dict[str, Any]:
        cells = dict(vars(self))
        estimates = {
            name: cells.pop(name)
            for name in ("top1", "map_at_10", "top1_gain", "top1_share", "map_gain", "map_share")
        } | {f"precision_at_{depth}": at for depth, at in cells.pop("precision_at").items()}
        for name, estimate in estimates.items():
            cells |= zip((name, f"{name}_low", f"{name}_high"), estimate or [None] * 3, strict=True)
        return cells


def result_of(
    experiment: str, point: Point, scores: pl.DataFrame, baseline: pl.DataFrame | None
) -> Result:
    """From a row of scores for each query, and the baseline's rows for the same queries."""
    right, precisions = (scores[name].to_numpy() for name in ("right", "average_precision"))
    top1_gain, top1_share = _paired(scores, baseline, "right")
    map_gain, map_share = _paired(scores, baseline, "average_precision")
    sizes, top1 = scores.row(0, named=True), float(right.mean())
    return Result(
        experiment=experiment,
        codec=point.run.method,
        budget_bits=point.run.bits,
        variant=point.variant,
        setting=point.setting,
        queries=len(scores),
        regions=sizes["regions"],
        words=sizes["words"],
        mean_bits=float(scores["bits"].to_numpy().mean()),
        codebook_bytes=sizes["codebook_bytes"],
        bootstrap_bytes=sizes["bootstrap_bytes"],
        top1=Estimate(top1, *share_interval(top1, len(scores))),
        map_at_10=Estimate.of_mean(precisions),
        top1_gain=top1_gain,
        top1_share=top1_share,
        map_gain=map_gain,
        map_share=map_share,
        precision_at={
            depth: Estimate.of_mean(scores[f"precision_at_{depth}"].to_numpy()) for depth in DEPTHS
        },
    )


def _paired(
    scores: pl.DataFrame, baseline: pl.DataFrame | None, column: str
) -> tuple[Estimate | None, Estimate | None]:
    """The gain over the baseline, and the share of it that is kept."""
    if baseline is None:
        return None, None
    values, paired = scores[column].to_numpy(), baseline[column].to_numpy()
    return Estimate.of_mean(values - paired, least=-1.0), Estimate.of_ratio(values, paired)


class Cost(NamedTuple):
    subject: str  # a codec or, for extraction, a kind of features
    stage: str
    cpu_s: float
    memory_bytes: int | None


@dataclass(frozen=True, eq=False)
class Study:
    manifest: Path
    seed: int
    generated: bool  # whether the photos are
    other_city: str | None  # in words
    facts: Facts
    skipped: list[str]  # the photos that took no part
    unsupported: dict[str, str]  # each experiment that the data cannot support, and why
    results: list[Result]
    costs: list[Cost]

    def where(self, experiment: str, **values: object) -> list[Result]:
        return [
            result
            for result in self.results
            if result.experiment == experiment and values.items() <= vars(result).items()
        ]

    def at_default_budgets(self, variant: str) -> dict[str, Result]:
        results = self.where("bits", variant=variant)
        return {r.codec: r for r in results if r.budget_bits == METHODS[r.codec].bits}

    def boosting_reaches_claim(self) -> dict[str, Result | None]:
        """With and without labels, the smallest budget that keeps the claimed share, if any."""
        reached: dict[str, Result | None] = {}
        for result in self.where("boosting"):
            if not reached.get(result.variant):
                keeps = result.map_share and result.map_share.value >= CLAIMED_SHARE
                reached[result.variant] = result if keeps else None
        return reached

    def summary(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "manifest": str(self.manifest),
            "seed": self.seed,
            "generated_photos": self.generated,
            "other_city": self.other_city,
            "collection": asdict(self.facts),
            "skipped": self.skipped,
            "unsupported": self.unsupported,
            "boosting_keeps_90_percent_at_bits": {
                variant: result and result.budget_bits
                for variant, result in self.boosting_reaches_claim().items()
            },
            "results": [result.row() for result in self.results],
            "costs": [cost._asdict() for cost in self.costs],
        }

    def save(self, folder: Path) -> None:
        summary = self.summary()
        for name in ("results", "costs"):
            if rows := [{"format": FORMAT} | row for row in summary[name]]:
                write_csv(pl.DataFrame(rows, infer_schema_length=None), folder / f"{name}.csv")
        write_json(summary, folder / SUMMARY)
