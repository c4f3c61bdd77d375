"""Each experiment, as the runs that it compares. Figure numbers are those of Ji et al. 2011
unless another year is given.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from placebits_cloud.learn.registry import DEFAULT_METHOD, METHODS, installed_methods
from placebits_cloud.learn.vocabulary import BRANCHES
from placebits_cloud.structure.mining import DISTANCES, Mining
from placebits_sim.evaluation.asking import RegionChoice
from placebits_sim.study.alterations import HARDSHIPS
from placebits_sim.study.facts import (
    Facts,
    lacks_labels,
    lacks_nothing,
    lacks_positions,
    lacks_regions,
    lacks_sfm,
)
from placebits_sim.study.runs import (
    MAIN,
    PICTURE_ONLY,
    WITH_POSITION,
    Asking,
    Point,
    Recipe,
    run_of,
)

BUDGETS = (24, 48, 128, 512)
WORD_BUDGETS = (24, 48, 128, 256, 512, 1024, 2048, 4096)
REGION_COUNTS = (1, 2, 4, 8, 16)
QUERY_ERRORS_M = (0.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
REFERENCE_ERRORS_M = (0.0, 10.0, 30.0, 100.0, 300.0)
PATTERN_ORDERS = (1, 2, 3, 4)
VOCABULARY_SHARES = (0.03, 0.1, 0.3)
CLOUD_SHARES = (0.1, 0.3, 0.5, 1)
HEADLINERS = (DEFAULT_METHOD, "boost", "bow")

PICTURE, POSITION = "picture only", "picture and position"
LABELLED, UNLABELLED = "with labels", "without labels"
ALL_QUERIES, IN_3D = "all queries", "landmarks with a cloud"
VISUAL, GEOGRAPHIC = "position and looks", "position alone"
CITY, CITY_RERANKED = "whole city", "whole city, GPS re-ranking"
REGION, REGION_RERANKED = "region", "region, GPS re-ranking"
WRONG_REGION = "the wrong region"
FEATURES = {
    "SIFT": MAIN,
    "CHoG": Recipe(features="chog"),
    "SIFT at random points": Recipe(sampling="random"),
    "SIFT on a grid": Recipe(sampling="dense"),
}


def _bits(facts: Facts) -> Iterator[Point]:
    """Figures 15, 18 and 19."""
    askings = {PICTURE: PICTURE_ONLY} | ({POSITION: WITH_POSITION} if facts.located else {})
    for (variant, asking), (name, method) in product(askings.items(), installed_methods().items()):
        if name != "gps" or asking.send_position:
            for bits in sorted({*BUDGETS, method.bits}) if method.bits else [None]:
                run = run_of(name, MAIN, asking, bits)
                yield Point(run, variant, bits, run_of("bow", MAIN, asking))


def _boosting(facts: Facts) -> Iterator[Point]:
    """The claim of section 5.2, that boosting keeps 90% of the mAP."""
    recipes = {LABELLED: MAIN, UNLABELLED: Recipe(use_labels=False)}
    for variant, recipe in recipes.items() if facts.landmarks else [(UNLABELLED, MAIN)]:
        for bits in WORD_BUDGETS:
            yield Point(run_of("boost", recipe, bits=bits), variant, bits, run_of("bow"))


def _labels(facts: Facts) -> Iterator[Point]:
    recipes = {LABELLED: MAIN, UNLABELLED: Recipe(use_labels=False)}
    return _against_first([DEFAULT_METHOD, "boost", "rspca"], _built(recipes))


def _ranking(facts: Facts) -> Iterator[Point]:
    """Section 5.5.1: the two methods, each against its form with no ranking loss."""
    for (ranked, plain), bits in product([("boost", "boost-unranked"), ("rspca", "ppca")], BUDGETS):
        yield Point(run_of(ranked, bits=bits), f"against {plain}", bits, run_of(plain, bits=bits))


def _hits(facts: Facts) -> Iterator[Point]:
    """Figure 11."""
    hits = Recipe(hits_only=True), Asking(alteration="hits")
    return _against_first(["bow"], {"counts": (MAIN, PICTURE_ONLY), "hits": hits})


def _geo_idf(facts: Facts) -> Iterator[Point]:
    """Figures 13 and 14."""
    for bits in WORD_BUDGETS:
        yield Point(plain := run_of("idf", bits=bits), setting=bits)
        yield Point(run_of("geo-idf", bits=bits), setting=bits, baseline=plain)


def _reranking(facts: Facts) -> Iterator[Point]:
    """Section 5.5.2."""
    recipe, city = _several_regions(facts), Asking(region=RegionChoice.WHOLE_CITY)
    ways = {
        REGION: (recipe, PICTURE_ONLY),
        REGION_RERANKED: (recipe, WITH_POSITION),
        CITY: (recipe, city),
        CITY_RERANKED: (recipe, replace(city, send_position=True)),
    }
    return _against_first([*HEADLINERS, "idf", "geo-idf"], ways)


def _regions(facts: Facts) -> Iterator[Point]:
    """Figure 12."""
    counts = [count for count in REGION_COUNTS if count <= facts.most_regions]
    for method, count in product([DEFAULT_METHOD, "boost", "idf"], counts):
        visual = run_of(method, Recipe(regions=count))
        plain = run_of(method, Recipe(regions=count, visual_regions=count == 1))
        yield Point(visual, VISUAL, count, plain)
        yield Point(plain, GEOGRAPHIC, count)


def _query_gps(facts: Facts) -> Iterator[Point]:
    """Figure 25."""
    for method, error_m in product([*HEADLINERS, "gps"], QUERY_ERRORS_M):
        noisy, exact = (run_of(method, MAIN, Asking(True, noise_m)) for noise_m in (error_m, 0.0))
        yield Point(noisy, setting=error_m, baseline=exact)


def _reference_gps(facts: Facts) -> Iterator[Point]:
    for method, error_m in product([*HEADLINERS, "gps"], REFERENCE_ERRORS_M):
        noisy = run_of(method, Recipe(reference_error_m=error_m), WITH_POSITION)
        yield Point(noisy, setting=error_m, baseline=run_of(method, MAIN, WITH_POSITION))


def _wrong_region(facts: Facts) -> Iterator[Point]:
    recipe = _several_regions(facts)
    ways = {
        "the fix's region": (recipe, PICTURE_ONLY),
        WRONG_REGION: (recipe, Asking(region=RegionChoice.WRONG)),
    }
    return _against_first(list(HEADLINERS), ways)


def _other_city(facts: Facts) -> Iterator[Point]:
    """Section 5.1: the paper's one vocabulary served five cities."""
    recipes = {"own vocabulary": MAIN, "other city's": Recipe(foreign_vocabulary=True)}
    return _against_first(["boost", "rspca", "bow"], _built(recipes))


def _features(facts: Facts) -> Iterator[Point]:
    """Sections 5.4 and 5.5.5."""
    return _against_first([*HEADLINERS, "descriptors"], _built(FEATURES))


def _hard(facts: Facts) -> Iterator[Point]:
    """Figures 21 and 22."""
    ways = {f"synthetic {name}": (MAIN, Asking(alteration=name)) for name in HARDSHIPS}
    methods = [*HEADLINERS, "rspca", "idf", *({"cbop"} & installed_methods().keys())]
    return _against_first(methods, {"as taken": (MAIN, PICTURE_ONLY)} | ways)


def _patterns(facts: Facts) -> Iterator[Point]:
    """Ji et al. 2014, figure 13: every rival at cbop's budget, and compared with it."""
    cbop, bits = run_of("cbop"), METHODS["cbop"].bits
    rivals = [run_of(name, bits=bits) for name in ("cbop-2d", "boost-patterns", "boost", "lda")]
    for run, in_3d_only in product([cbop, *rivals, run_of("bow")], [False, True]):
        variant = IN_3D if in_3d_only else ALL_QUERIES
        yield Point(run, variant, None, None if run == cbop else cbop, in_3d_only)


def _distance(facts: Facts) -> Iterator[Point]:
    """Ji et al. 2014, figure 4."""
    recipes = {name: Recipe(mining=Mining(distance=name)) for name in DISTANCES}
    return _against_first(["cbop"], _built(recipes))


def _pattern_order(facts: Facts) -> Iterator[Point]:
    """Ji et al. 2014, figure 11."""
    return _along(["cbop"], {order: Recipe(mining=Mining(order)) for order in PATTERN_ORDERS})


def _vocabulary_size(facts: Facts) -> Iterator[Point]:
    """Ji et al. 2014, figure 8."""
    sizes = [max(round(share * facts.words), BRANCHES) for share in VOCABULARY_SHARES]
    recipes = {size: Recipe(words=size) for size in sizes} | {facts.words: MAIN}
    return _along(["cbop", "bow"], recipes)


def _thinning(facts: Facts) -> Iterator[Point]:
    """Ji et al. 2014, figure 15."""
    return _along(["cbop"], {100 * share: Recipe(cloud_share=share) for share in CLOUD_SHARES})


def _costs(facts: Facts) -> Iterator[Point]:
    """Table 1. These are the codecs that are timed."""
    return (
        Point(run_of(name)) for name in installed_methods() if name not in ("gps", "region-only")
    )


def _against_first(methods: list[str], ways: dict[str, tuple[Recipe, Asking]]) -> Iterator[Point]:
    for method in methods:
        runs = {variant: run_of(method, *way) for variant, way in ways.items()}
        first = next(iter(runs.values()))
        for variant, run in runs.items():
            yield Point(run, variant, baseline=None if run == first else first)


def _along(methods: list[str], recipes: Mapping[Any, Recipe]) -> Iterator[Point]:
    for method, (setting, recipe) in product(methods, recipes.items()):
        yield Point(run_of(method, recipe), setting=setting, baseline=run_of(method))


def _built(recipes: dict[str, Recipe]) -> dict[str, tuple[Recipe, Asking]]:
    return {variant: (recipe, PICTURE_ONLY) for variant, recipe in recipes.items()}


def _several_regions(facts: Facts) -> Recipe:
    return MAIN if facts.regions > 1 else Recipe(regions=2)


class Experiment(NamedTuple):
    title: str
    points: Callable[[Facts], Iterator[Point]]
    obstacle: Callable[[Facts], str | None] = lacks_nothing


EXPERIMENTS = {
    "bits": Experiment("Accuracy against bits", _bits),
    "boosting": Experiment("The 90% claim", _boosting),
    "labels": Experiment("Labels", _labels, lacks_labels),
    "ranking": Experiment("The ranking loss", _ranking),
    "hits": Experiment("Hits against counts", _hits),
    "geo-idf": Experiment("IDF against Geo-IDF", _geo_idf, lacks_positions),
    "reranking": Experiment("GPS re-ranking", _reranking, lacks_regions),
    "regions": Experiment("The number of regions", _regions, lacks_regions),
    "query-gps": Experiment("GPS error in queries", _query_gps, lacks_positions),
    "reference-gps": Experiment("GPS error in references", _reference_gps, lacks_positions),
    "wrong-region": Experiment("The wrong region", _wrong_region, lacks_regions),
    "other-city": Experiment("Another city's vocabulary", _other_city),
    "features": Experiment("Features and samplers", _features),
    "hard": Experiment("Night, blur and occlusion", _hard),
    "patterns": Experiment("3D against 2D patterns", _patterns, lacks_sfm),
    "distance": Experiment("Gravity against Euclidean distance", _distance, lacks_sfm),
    "pattern-order": Experiment("Pattern order", _pattern_order, lacks_sfm),
    "vocabulary-size": Experiment("Vocabulary size", _vocabulary_size, lacks_sfm),
    "thinning": Experiment("Thinning the clouds", _thinning, lacks_sfm),
    "costs": Experiment("Time and memory", _costs),
}
