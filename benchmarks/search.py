"""Search.

Beside Faiss and SciPy in one process, and then on a small and a large index.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import search_scale, search_words
from benchmarks.inputs import LARGE, Inputs
from benchmarks.rows import Row
from benchmarks.search_faiss import FaissCloud, Recipe, Region, recipes
from benchmarks.search_queries import BATCH, Asked, asked, batches, top1
from benchmarks.timing import cpu_s, side_by_side
from placebits_cloud.cloud import Cloud
from placebits_cloud.index.index import Index
from placebits_core.arrays import Floats
from placebits_core.inputs.listing import PhotoRecord
from placebits_proto import services_pb2 as pb

SMALL, QUERIES = 10_000, 1024
SHARPNESSES = (3.0, 10.0, 30.0, 100.0)
AS_ACCURATE = 0.01  # a peer may be this far below our top-1
FINALISTS = 3  # the quickest in one pass, which are then timed with care


class Rival(NamedTuple):
    cloud: FaissCloud
    queries: list[pb.SearchRequest]
    top1: float


def rows(inputs: Inputs) -> Iterator[Row]:
    sources = {
        "the city": (inputs.index, inputs.queries),
        f"{SMALL:,} generated": (inputs.generated_index(SMALL), inputs.generated_queries(SMALL)),
    }
    for compare in (beside_faiss, search_words.beside_scipy):
        for name, (index, records) in sources.items():
            yield from compare(name, index, records)
    yield from search_scale.rows(*((inputs.generated_index(n), n) for n in (SMALL, LARGE)))


def beside_faiss(name: str, index: Path, records: Sequence[PhotoRecord]) -> Iterator[Row]:
    """The fastest index that is as accurate as ours, or failing that the most accurate."""
    cloud = Cloud(Index.open(index))
    questions = asked(cloud, records, "projection", QUERIES)
    queries = [each.query for each in questions]
    ours, rivals = top1(questions, map(cloud.search, queries)), list(_rivals(cloud, questions))
    for centroids in sorted({rival.cloud.recipe.centroids for rival in rivals}):
        kind = [rival for rival in rivals if rival.cloud.recipe.centroids == centroids]
        least = min(ours - AS_ACCURATE, max(rival.top1 for rival in kind))
        equals = [rival for rival in kind if rival.top1 >= least]
        for mode, work in {"singly": _singly, f"in batches of {BATCH}": _in_batches}.items():
            finalists = sorted(equals, key=lambda rival: cpu_s(work(*rival[:2])))[:FINALISTS]
            works = (work(*rival[:2]) for rival in finalists)
            ours_s, *theirs_s = side_by_side(work(cloud, queries), *works)
            peer = finalists[theirs_s.index(min(theirs_s))]
            yield Row(
                f"A query of {name}, {mode}",
                ours_s / len(queries),
                str(peer.cloud.recipe),
                min(theirs_s) / len(queries),
                f"top-1 {ours:.1%} against {peer.top1:.1%}",
            )


def _rivals(cloud: Cloud, questions: Sequence[Asked]) -> Iterator[Rival]:
    index, regions = cloud.index, {}
    for name in {each.query.codebook for each in questions}:
        shard = cloud.shard(name)
        assert shard
        regions[name] = Region(shard, index.references(shard.codebook.region))
    assert index.manifest.embedder
    model = index.model(index.manifest.embedder)
    vectors = [regions[each.query.codebook].reduced(each.photo.under(model)) for each in questions]
    labelled = any(region.shard.judge.spots.landmarks for region in regions.values())
    for recipe in recipes():
        if labelled or not recipe.centroids:
            rival = _tuned(regions, recipe, questions, vectors)
            print(f"{rival.top1:6.1%}  {recipe}", file=sys.stderr)
            yield rival


def _tuned(
    regions: dict[bytes, Region],
    recipe: Recipe,
    questions: Sequence[Asked],
    vectors: Sequence[Floats],
) -> Rival:
    """With the weight of its scores chosen on the queries themselves, which ours is not."""
    peer = FaissCloud(regions, recipe)
    queries = [peer.request(each.query, v) for each, v in zip(questions, vectors, strict=True)]
    parts = batches(queries)

    def accuracy(sharpness: float) -> float:
        for shard in peer.shards.values():
            shard.weigh_by(sharpness)
        return top1(questions, chain.from_iterable(map(peer.search_many, parts)))

    return Rival(peer, queries, accuracy(max(SHARPNESSES, key=accuracy)))


def _singly(cloud: Any, queries: Sequence[pb.SearchRequest]) -> Callable[[], object]:
    return lambda: list(map(cloud.search, queries))


def _in_batches(cloud: Any, queries: Sequence[pb.SearchRequest]) -> Callable[[], object]:
    parts = batches(queries)
    return lambda: [list(cloud.search_many(part)) for part in parts]
