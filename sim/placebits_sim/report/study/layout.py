"""Which sections a study's report has. One whose experiments were not run is left out."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from placebits_cloud.index.index import Index
from placebits_cloud.learn.registry import METHODS
from placebits_sim.report import words
from placebits_sim.report.measures import GENERATED
from placebits_sim.report.page import Block, Page, Section
from placebits_sim.report.study import figures, pictures, tables
from placebits_sim.report.study.findings import findings
from placebits_sim.report.study.patterns import mined
from placebits_sim.report.study.region_map import region_map
from placebits_sim.study.alterations import BLUR_SHARE, HIDDEN_SHARE
from placebits_sim.study.examples import Example
from placebits_sim.study.experiments import EXPERIMENTS
from placebits_sim.study.results import Study

FEW_QUERIES = 100

# What each experiment's settings are, if it has any, and how to read it.
NOTES = {
    "labels": (
        "",
        "Without labels, a photo's true neighbours are those taken nearby or, failing positions, "
        "those that the full histogram ranks highest. Answers are grouped by landmark either way.",
    ),
    "hits": ("", "The full histogram, with each word counted as often as it occurs or only once."),
    "geo-idf": ("Budget (bits)", "Each keeps the heaviest of a region's frequent words."),
    "query-gps": (
        "Error on each axis (m)",
        "The fix is sent, with its true accuracy. It also chooses the region.",
    ),
    "reference-gps": (
        "Error on each axis (m)",
        "Regions, codebooks and calibration are learnt again from the moved references. Queries "
        "send a fix with 30 m of error, and answers are judged by the true positions.",
    ),
    "reranking": (
        "",
        "The whole city has one codebook, and all its references are searched. Re-ranking sends "
        "the fix within the same budget, and weighs each score with the distance.",
    ),
    "regions": ("Regions", "Looks are visual similarity. One region is the whole city."),
    "wrong-region": (
        "",
        "Every query uses the nearest region but its own. Only that region and its margin are "
        "searched, so this is what the mistake costs. GPS error decides how often it is made.",
    ),
    "other-city": ("", "Only the vocabulary is borrowed. Codebooks are learnt here."),
    "features": ("", "Each kind has its own vocabulary. The codec descriptors sends the features."),
    "patterns": ("", "All but bow have cbop's budget."),
    "distance": ("", "Under gravity, two large features may be further apart than two small ones."),
    "pattern-order": ("The most words in a pattern", "At 1 there are only single words."),
    "vocabulary-size": ("Words", "The smaller vocabularies are the full one, pruned."),
    "thinning": ("Points kept (%)", "Points are dropped at random before mining."),
    "hard": (
        "",
        "Synthetic, not photographed. Night darkens and adds noise, blur shakes by "
        f"{BLUR_SHARE:.0%} of the longer side, and occlusion hides {HIDDEN_SHARE:.0%} of the "
        "picture. The references are unchanged.",
    ),
}


def write_report(study: Study, index: Index, examples: Sequence[Example], path: Path) -> None:
    facts = study.facts
    contents = [
        words.counted(facts.references, "reference"),
        words.counted(facts.queries, "query", "queries"),
        words.counted(facts.landmarks, "landmark") if facts.landmarks else "no landmark labels",
        words.counted(facts.regions, "region") if facts.located else "no positions",
        words.counted(facts.words, "word"),
    ]
    Page(
        title=f"A study of {'/'.join(study.manifest.resolve().parts[-2:])}",
        subtitle=" · ".join(contents),
        findings=findings(study),
        cautions=cautions(study),
        sections=[section for section in _sections(study, index, examples) if section.blocks],
        series=[name for name in METHODS if name not in figures.YARDSTICK_STYLES],
        footer=(
            f"placebits {version('placebits')}, seed {study.seed}. The experiments follow Ji et "
            "al., “Location Discriminative Vocabulary Coding for Mobile Landmark Search”, IJCV, "
            "2011. Intervals are 95%, over queries; they leave out the chance in learning, and are "
            "not widened for the number of comparisons. Every figure is in results.csv or "
            "costs.csv."
        ),
    ).write(path)


def cautions(study: Study) -> list[str]:
    said = [GENERATED] if study.generated else []
    for why in dict.fromkeys(study.unsupported.values()):
        titles = [EXPERIMENTS[name].title for name, its in study.unsupported.items() if its == why]
        said.append(f"Not run, since {why}: {'; '.join(titles)}.")
    if study.facts.queries < FEW_QUERIES:
        queries = words.counted(study.facts.queries, "query", "queries")
        said.append(f"With {queries}, only large differences can be told from chance.")
    if study.skipped:
        said.append(
            f"Left out as unreadable, or with no landmark or position to check by: "
            f"{words.counted(len(study.skipped), 'photo')}, such as {study.skipped[0]}."
        )
    return said


def _sections(study: Study, index: Index, examples: Sequence[Example]) -> list[Section]:
    def compared(*names: str) -> list[Block]:
        return [block for name in names for block in figures.compared(study, name, *NOTES[name])]

    return [
        Section(
            "Bits",
            [*figures.against_bits(study), *figures.boosting(study), *tables.defaults(study)],
            "Each query is sent as real bytes, and bits are counted on them. Unless a figure says "
            "otherwise, the fix has 30 m of error and only chooses the region, as in the paper, "
            "and each codec has its default budget.",
        ),
        Section("Precision", figures.precision(study)),
        Section("Traffic", figures.traffic(study)),
        Section("Learning", [*figures.ranking_loss(study), *compared("labels", "hits", "geo-idf")]),
        Section("Regions", [*region_map(index), *compared("regions", "wrong-region")]),
        Section("Position", compared("reranking", "query-gps", "reference-gps")),
        Section(
            "Features",
            [*compared("features"), *tables.feature_sizes(study), *compared("other-city")],
        ),
        Section(
            "Hard queries",
            [pictures.hardships(examples), *hard] if (hard := compared("hard")) else [],
        ),
        Section(
            "Examples",
            list(map(pictures.rankings, examples)),
            "Queries drawn at random, with the references that each codec ranks first. Green with "
            "a tick is right, and red with a cross is wrong.",
        ),
        Section(
            "What was sent",
            list(map(pictures.sent_features, examples)),
            "White dots are the query's features. Rings are those whose words boost sent, and the "
            "same colours mark those words in the reference that it ranked first.",
        ),
        Section(
            "Patterns",
            compared("patterns", "distance", "pattern-order", "vocabulary-size", "thinning"),
            "These follow Ji et al., “Mining Compact Bag-of-Patterns for Low Bit Rate Mobile "
            "Visual Search”, IEEE Transactions on Image Processing, 2014.",
        ),
        Section(
            "What was mined",
            mined(index, examples) if study.where("patterns") else [],
            "On each query and a reference, a line joins two features that hit one of the whole "
            "city's patterns. A pattern has the same colour in both.",
        ),
        Section("Time and memory", tables.costs(study)),
    ]
