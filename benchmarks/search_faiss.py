"""A cloud that searches with Faiss: one index a region, and all else as ours.

It reads positions, weighs and writes replies in one compiled call a region, made of our own steps.
Its phone is not held to a budget: it sends a whole float32 vector, reduced by the region's PCA.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import faiss
import numpy as np
from scipy import sparse

from benchmarks.search_queries import TOP
from placebits_cloud.index.references import References
from placebits_cloud.search.answering import DESK, Judge, Scratch, answer_scores
from placebits_cloud.search.postings import Postings, count_votes, pack_postings
from placebits_cloud.search.shard import Shard
from placebits_core.arrays import Floats, Ints, unit
from placebits_core.coding.position_grid import NO_GRID, Grades, read_position
from placebits_core.compiling.compiled import compiled, int64, specialised
from placebits_proto import services_pb2 as pb

DIMENSIONS = (16, 32, 64, 128, 384)
NEIGHBOURS = (10, 64)
PROBES = 4
POSITION_BYTES = 8  # padded to this
FEWEST_TO_TRAIN = 16  # a region with fewer photos is searched flat


@dataclass(frozen=True)
class Recipe:
    factory: str
    dimensions: int
    neighbours: int
    centroids: bool = False  # one vector for each landmark, and not for each photo

    def __str__(self) -> str:
        over = "landmark centroids" if self.centroids else "photos"
        return f"Faiss PCA{self.dimensions},{self.factory} over {over}, k={self.neighbours}"


def recipes() -> Iterator[Recipe]:
    for dimensions, k in product(DIMENSIONS, NEIGHBOURS):
        coded = [f"PQ{dimensions // 2}x4fs", f"PQ{dimensions // 8}x4fs"]
        for factory in ["Flat", "SQ8", "HNSW16", "IVF16,Flat", *coded]:
            yield Recipe(factory, dimensions, k)
        yield Recipe("Flat", dimensions, k, centroids=True)


@dataclass(frozen=True, eq=False)
class Region:
    shard: Shard
    references: References

    @cached_property
    def _pca(self) -> tuple[Floats, Floats]:
        """The mean, and the axes. Few photos span few axes, and the rest are zero."""
        vectors = self.references.vectors
        mean = vectors.mean(axis=0) * (len(vectors) > 2)
        lengths, mixes = np.linalg.eigh((vectors - mean) @ (vectors - mean).T)
        axes = unit(mixes[:, lengths > 1e-5].T[::-1][: max(DIMENSIONS)] @ (vectors - mean))
        return mean, np.pad(axes, [(0, max(DIMENSIONS) - len(axes)), (0, 0)])

    def reduced(self, vectors: Floats) -> Floats:
        mean, axes = self._pca
        return (vectors - mean) @ axes.T

    @cached_property
    def points(self) -> Floats:
        return self.reduced(self.references.vectors)

    def members(self, centroids: bool) -> sparse.csr_array:
        """For each vector that Faiss holds, the photos that it stands for."""
        rows, firsts = np.arange(len(self.references)), self.references.landmarks
        owners = np.unique_inverse(np.where(centroids & (firsts >= 0), firsts, rows))[1]
        return sparse.csr_array((np.ones(len(rows), np.float32), (owners, rows)))


class FaissShard:
    def __init__(self, region: Region, recipe: Recipe) -> None:
        members = region.members(recipe.centroids)
        points = unit(members @ region.points[:, : recipe.dimensions])
        factory = recipe.factory if len(points) >= FEWEST_TO_TRAIN else "Flat"
        self.index = faiss.index_factory(recipe.dimensions, factory, faiss.METRIC_INNER_PRODUCT)
        if factory.startswith("IVF"):
            self.index.nprobe, self.index.cp.min_points_per_centroid = PROBES, 1
        if factory.startswith("PQ"):
            self.index.pq.cp.min_points_per_centroid = 1  # or it warns of few photos
        self.index.train(points)
        self.index.add(points)
        self.k, self.judge = min(recipe.neighbours, len(points)), region.shard.judge
        grid = region.shard.codebook.grid
        self._tables = grid.table if grid else NO_GRID, Postings.of(pack_postings(members))
        found = self.index.search(points[:1], self.k)
        rest = *self._tables, self.judge, DESK.scratch, DESK.replies, DESK.ends
        self._answer = specialised(_answer, b"", *found, *rest)

    def weigh_by(self, sharpness: float) -> None:
        self.judge = self.judge._replace(rule=(sharpness, *self.judge.rule[1:]))

    def replies(self, positions: bytes, vectors: bytes, ends: Ints) -> bytes:
        """End to end. `ends` gets where each one ends, from its second place on."""
        points = np.frombuffer(vectors, np.float32).reshape(len(ends) - 1, -1)
        (similar, ids), (grades, members) = self.index.search(points, self.k), self._tables
        scratch, replies = DESK.scratch, DESK.replies
        size = self._answer(
            positions, similar, ids, grades, members, self.judge, scratch, replies, ends
        )
        return bytes(replies[:size])


@compiled
def _answer(
    positions: bytes,
    similar: Floats,
    ids: Ints,
    grades: Grades,
    members: Postings,
    judge: Judge,
    scratch: Scratch,
    replies: bytearray,
    ends: Ints,
) -> int:
    """What Faiss did not return is taken to be as alike as the last that it did."""
    scores, top = scratch.scores[: judge.spots.columns.shape[1]], int64(TOP)
    for row in range(len(ids)):
        last = ids.shape[1] - 1
        while last and ids[row, last] < 0:
            last -= 1
        for rank in range(last):
            scratch.weights[rank] = similar[row, rank] - similar[row, last]
        count_votes(members, ids[row, :last], scratch.weights, scores)
        where, _ = read_position(positions[POSITION_BYTES * row :], grades)
        ends[row + 1] = answer_scores(scores, where, top, judge, scratch.tally, replies, ends[row])
    return ends[len(ids)]


class FaissCloud:
    """A query's vector travels in its `layout` field."""

    def __init__(self, regions: dict[bytes, Region], recipe: Recipe) -> None:
        self.recipe = recipe
        self.shards = {name: FaissShard(region, recipe) for name, region in regions.items()}

    def request(self, ours: pb.SearchRequest, reduced: Floats) -> pb.SearchRequest:
        layout = unit(reduced[: self.recipe.dimensions]).astype(np.float32).tobytes()
        position = ours.payload[:POSITION_BYTES].ljust(POSITION_BYTES)
        return pb.SearchRequest(codebook=ours.codebook, payload=position, layout=layout)

    def search(self, query: pb.SearchRequest) -> bytes:
        return self.shards[query.codebook].replies(query.payload, query.layout, DESK.ends)

    def search_many(self, queries: Sequence[pb.SearchRequest]) -> list[bytes]:
        """One call of Faiss for each region in the batch."""
        queries, replies, by_region = list(queries), [b""] * len(queries), defaultdict(list)
        for number, query in enumerate(queries):
            by_region[query.codebook].append(number)
        for name, numbers in by_region.items():
            positions = b"".join([queries[number].payload for number in numbers])
            vectors = b"".join([queries[number].layout for number in numbers])
            ends = np.zeros(len(numbers) + 1, np.int64)
            written = self.shards[name].replies(positions, vectors, ends)
            for number, (start, end) in zip(numbers, pairwise(ends.tolist()), strict=True):
                replies[number] = written[start:end]
        return replies
