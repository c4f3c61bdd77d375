"""One region under one codec, ready to answer."""

from dataclasses import astuple
from functools import cached_property, lru_cache

import numpy as np

from placebits_cloud.index.index import Index
from placebits_cloud.index.references import References
from placebits_cloud.search.geometry import LayoutCheck
from placebits_cloud.search.postings import visual_scores
from placebits_cloud.search.replies import NO_MATCH, Replies, asking_for
from placebits_cloud.search.weighing import best_matches, posterior, spots_of
from placebits_core.arrays import Floats, Ints
from placebits_core.codebooks.codebook import parse_codebook
from placebits_core.codebooks.coder import Terms
from placebits_core.description import Description
from placebits_core.errors import MalformedQueryError
from placebits_core.files import cache_folder
from placebits_core.layout import unpack_layout
from placebits_core.limits import MAX_LAYOUT_BYTES
from placebits_core.position_grid import Whereabouts
from placebits_core.stages import Stage
from placebits_proto import services_pb2 as pb

DEFAULT_TOP = 3
REMEMBERED_CODES = 4096
UNKNOWN_ABOVE = 1 / 3  # a wrong name is taken to do twice the harm of a missing one
SURE = 0.8  # below this probability, the cloud takes up a phone's offer of more bytes
FEWEST_LAYOUT_BYTES = 100  # about 30 words; fewer seldom include three that match
INLIER_LOG_ODDS = 1.5


class Shard:
    def __init__(self, index: Index, codec: str, region: int) -> None:
        entry = index.shard_entry(codec, region)
        self.codebook = parse_codebook(index.store.read(entry.codebook))
        self.labels = index.labels(region)
        self._index, self._open_vocabulary = index, lambda: index.vocabulary
        self._postings = index.store.array(entry.postings)
        self._spots = spots_of(self.labels)
        self._rule = astuple(index.manifest.codecs[codec].rule)
        self._replies, self._size = Replies(self.labels), len(self.labels)

    def scores(self, code: bytes) -> Floats | None:
        """The costly half of a search, which does not depend on the position."""
        terms = self._decode(code)
        return terms and visual_scores(self._postings, terms.ids, terms.weights, self._size)

    def search(self, query: pb.SearchRequest) -> bytes:
        """The serialised SearchResponse."""
        where, scores = self._evidence(query)
        if scores is None:
            return NO_MATCH
        top = query.top or DEFAULT_TOP
        matches, unknown = best_matches(scores, self._spots, where, self._rule, top)
        if query.spare_bytes and matches[0, 2] < SURE and (asking := self._ask_for_more(query)):
            return asking
        outcome = pb.OUTCOME_UNKNOWN if unknown > UNKNOWN_ABOVE else pb.OUTCOME_MATCHES
        if query.thumbnails:
            return self._replies.with_thumbnails(outcome, matches.tolist(), self._references)
        return self._replies.plain(outcome, matches.tolist())

    def rank_photos(self, query: pb.SearchRequest, count: int) -> Ints:
        """The likeliest references, not grouped by landmark, as precision and mAP count them."""
        where, scores = self._evidence(query)
        if scores is None:
            return np.empty(0, np.int64)
        chances = posterior(scores, self._spots, where, self._rule)[:-1]
        return np.lexsort((-scores, -chances))[:count]

    def _decode(self, code: bytes) -> Terms | None:
        return self.codebook.coder.decode(code, self._open_vocabulary)

    def _evidence(self, query: pb.SearchRequest) -> tuple[Whereabouts, Floats | None]:
        where, code = self.codebook.split(query.payload)
        scores = self.scores(code)
        if query.layout and scores is not None:
            scores = scores + self._layout_scores(query.layout)
        return where, scores

    def _ask_for_more(self, query: pb.SearchRequest) -> bytes | None:
        """First more of the code, if the budget cut it short, and then a layout."""
        budget_bytes = self.codebook.budget_bytes
        room = query.spare_bytes - len(query.payload)  # the payload has to be sent again
        if not budget_bytes or query.layout or room <= 0:
            return None
        if self.codebook.coder.progressive and len(query.payload) == budget_bytes:
            return asking_for(pb.OUTCOME_NEED_MORE_BITS, min(room, budget_bytes))
        if room >= FEWEST_LAYOUT_BYTES:
            return asking_for(pb.OUTCOME_NEED_LAYOUT, min(room, MAX_LAYOUT_BYTES))
        return None

    def _layout_scores(self, layout: bytes) -> Floats:
        if len(layout) > MAX_LAYOUT_BYTES:
            raise MalformedQueryError(f"A layout may have at most {MAX_LAYOUT_BYTES} bytes.")
        support = self._layout_check.support(unpack_layout(layout, self._index.vocabulary.size))
        return support.astype(np.float32) * np.float32(INLIER_LOG_ODDS / self._rule[0])

    @cached_property
    def _layout_check(self) -> LayoutCheck:
        return LayoutCheck(self._references)

    @cached_property
    def _references(self) -> References:
        return self._index.references(self.codebook.region)


class MemoisedShard(Shard):
    """For the simulator and evaluation, which send the same photos again and again."""

    def __init__(self, index: Index, codec: str, region: int) -> None:
        super().__init__(index, codec, region)
        self._remembered = lru_cache(REMEMBERED_CODES)(super().scores)

    def scores(self, code: bytes) -> Floats | None:
        return self._remembered(code)

    def _decode(self, code: bytes) -> Terms | None:
        coder, decode = self.codebook.coder, super()._decode
        if Stage.EXTRACT not in coder.cloud_stages:
            return decode(code)
        # Extracting features is worth keeping on disk, for other regions and later runs.
        recipe = f"{coder} {self._index.manifest.vocabulary}"
        arrays = Description(code, cache_folder("features")).kept(
            recipe, lambda: decode(code) or ()
        )
        return Terms(*arrays) if arrays else None
