"""The tables of a study. Each function gives none if its experiment was not run."""

from dataclasses import replace

from placebits_core.stages import Stage
from placebits_sim.report import charts, words
from placebits_sim.report.charts import axis
from placebits_sim.report.page import Block, Table
from placebits_sim.report.study.figures import GREY
from placebits_sim.report.study.findings import with_interval
from placebits_sim.study.experiments import PICTURE, POSITION
from placebits_sim.study.results import LEARN, SEARCH, Study

STAGE_COLUMNS = {
    "Words or vector": (Stage.QUANTISE, Stage.AGGREGATE),
    "Code": (Stage.CODE, Stage.COMPRESS),
    "Search": (SEARCH,),
    "Learn a region": (LEARN,),
}


def defaults(study: Study) -> list[Block]:
    plain, placed = (study.at_default_budgets(variant) for variant in (PICTURE, POSITION))
    header = ["Codec", "Mean bits", "Codebook", "First download", "Top-1", "mAP at 10"]
    header += ["Top-1 with the position"] if placed else []
    rows = [
        [
            codec,
            words.number(result.mean_bits),
            *map(words.size, (result.codebook_bytes, result.bootstrap_bytes)),
            with_interval(result.top1 if codec in plain else None),
            with_interval(result.map_at_10 if codec in plain else None),
            *([with_interval(placed[codec].top1)] if placed else []),
        ]
        for codec, result in (placed | plain).items()
    ]
    caption = "The codebook is a region's. The first download is the catalog and the model."
    return [Table("Each codec at its default budget", header, rows, caption)] if rows else []


def feature_sizes(study: Study) -> list[Block]:
    pairs = zip(*(study.where("features", codec=c) for c in ("boost", "descriptors")), strict=True)
    rows = [
        [
            words_sent.variant,
            f"{words_sent.words:,}",
            words.size(words_sent.bootstrap_bytes),
            words.size(features_sent.mean_bits / 8),
        ]
        for words_sent, features_sent in pairs
    ]
    header = ["Features", "Words", "First download for boost", "A query that sends the features"]
    return [Table("What each kind weighs", header, rows)] if rows else []


def costs(study: Study) -> list[Block]:
    if not study.costs:
        return []
    extraction = {cost.subject: cost.cpu_s for cost in study.costs if cost.stage == Stage.EXTRACT}
    cells = {
        (cost.subject, column): f"{words.seconds(cost.cpu_s)} · {words.size(cost.memory_bytes)}"
        for cost in study.costs
        for column, stages in STAGE_COLUMNS.items()
        if cost.stage in stages
    }
    rows = [
        [codec, *(cells.get((codec, column), words.NOTHING) for column in STAGE_COLUMNS)]
        for codec in dict.fromkeys(codec for codec, _ in cells)
    ]
    caption = (
        "On one core of the machine that ran the study, not on a phone. The first two stages are "
        "the phone's, and the last two the cloud's, for its largest region. Memory is the peak in "
        "Python and NumPy, with loading the stage's model, codebook or postings. OpenCV's own "
        "memory, which extraction uses, is not seen."
    )
    seconds = axis("CPU seconds a photo")
    bars = charts.bars("Extracting features", extraction, seconds, words.seconds)
    traces = [trace | {"marker": {"color": GREY}} for trace in bars.traces]
    return [
        replace(bars, traces=traces),
        Table("CPU time and memory after that", ["Codec", *STAGE_COLUMNS], rows, caption),
    ]
