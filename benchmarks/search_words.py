"""Word search beside a SciPy sparse product, which gets the same decoder, weighing and reply."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.rows import Row
from benchmarks.search_queries import BATCH, asked, batches, top1
from benchmarks.timing import side_by_side
from placebits_cloud.cloud import Cloud
from placebits_cloud.index.index import Index
from placebits_cloud.search.shard import Shard
from placebits_core.arrays import Floats
from placebits_core.codebooks.blank import NO_TERMS
from placebits_core.codebooks.coder import Terms
from placebits_core.coding.position_grid import Whereabouts
from placebits_core.inputs.listing import PhotoRecord
from placebits_proto import services_pb2 as pb

CODECS, QUERIES = ("boost", "thc"), 512


class SparseShard:
    def __init__(self, index: Index, shard: Shard) -> None:
        self.shard, self._codebook = shard, shard.codebook
        starts, rows, votes = shard.postings
        starts = np.pad(starts, (0, index.vocabulary.size + 1 - len(starts)), "edge")
        entries = votes.copy(), rows.astype(np.int32), starts.astype(np.int32)
        self._matrix = sparse.csr_array(entries, (index.vocabulary.size, len(shard.labels)))

    def decode(self, query: pb.SearchRequest) -> tuple[Whereabouts, Terms]:
        where, code = self._codebook.split(query.payload)
        return where, self._codebook.coder.decode(code, None) or NO_TERMS

    def scores(self, queries: Sequence[Terms]) -> Floats:
        """With 32-bit indices, or SciPy would convert the matrix's at every call."""
        ids, weights = zip(*queries, strict=True)
        starts = np.cumsum([0, *map(len, ids)], dtype=np.int32)
        rows = np.concatenate(weights), np.concatenate(ids, dtype=np.int32), starts
        shape = len(queries), self._matrix.shape[0]
        return (sparse.csr_array(rows, shape) @ self._matrix).toarray()

    def search(self, queries: Sequence[pb.SearchRequest]) -> Iterator[bytes]:
        places, terms = zip(*map(self.decode, queries), strict=True)
        for query, where, scores in zip(queries, places, self.scores(terms), strict=True):
            yield self.shard.reply(scores, where, query.top)


def beside_scipy(name: str, index: Path, records: Sequence[PhotoRecord]) -> Iterator[Row]:
    cloud = Cloud(Index.open(index))
    for codec in (codec for codec in CODECS if codec in cloud.index.manifest.codecs):
        questions = asked(cloud, records, codec, QUERIES)
        queries = [each.query for each in questions]
        names = {query.codebook for query in queries}
        peers = {each: SparseShard(cloud.index, cloud.shard(each)) for each in names}
        theirs = (next(peers[query.codebook].search([query])) for query in queries)
        accuracies = top1(questions, map(cloud.search, queries)), top1(questions, theirs)
        modes = {
            "singly": [[query] for query in queries],
            f"in batches of {BATCH}": batches(queries),
        }
        for mode, parts in modes.items():
            ours_s, peer_s, votes_s, product_s = side_by_side(*_works(cloud, peers, parts))
            yield Row(
                f"A `{codec}` query of {name}, {mode}",
                ours_s / len(queries),
                "SciPy sparse product",
                peer_s / len(queries),
                "top-1 {:.1%} against {:.1%}; ".format(*accuracies)
                + f"the product alone: {product_s / votes_s:.1f}",
            )


def _works(
    cloud: Cloud, peers: dict[bytes, SparseShard], parts: Sequence[Sequence[pb.SearchRequest]]
) -> list[Callable[[], object]]:
    """Ours and SciPy's: the whole search, and then only the step from words to scores."""

    def groups() -> Iterator[tuple[SparseShard, list[pb.SearchRequest]]]:
        for part in parts:
            by_region = defaultdict(list)
            for query in part:
                by_region[peers[query.codebook]].append(query)
            yield from by_region.items()

    decoded = [(peer, [peer.decode(query)[1] for query in group]) for peer, group in groups()]
    return [
        lambda: [list(cloud.search_many(part)) for part in parts],
        lambda: [list(peer.search(group)) for peer, group in groups()],
        lambda: [list(map(peer.shard.votes, group)) for peer, group in decoded],
        lambda: [peer.scores(group) for peer, group in decoded],
    ]
