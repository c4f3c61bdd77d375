"""One region under one codec, ready to answer."""

from dataclasses import astuple
from functools import cached_property

import numpy as np

from placebits_cloud.index.index import Index
from placebits_cloud.index.references import References
from placebits_cloud.search.postings import visual_scores
from placebits_cloud.search.replies import NO_MATCH, Replies
from placebits_cloud.search.weighing import best_matches, posterior, spots_of
from placebits_core.arrays import Floats, Ints
from placebits_core.codebooks.codebook import parse_codebook
from placebits_proto import services_pb2 as pb

DEFAULT_TOP = 3
UNKNOWN_ABOVE = 0.5


class Shard:
    def __init__(self, index: Index, codec: str, region: int) -> None:
        entry = index.shard_entry(codec, region)
        self.codebook = parse_codebook(index.store.read(entry.codebook))
        self.labels = index.labels(region)
        self._index, self._vocabulary = index, index.vocabulary
        self._postings = index.store.array(entry.postings)
        self._spots = spots_of(self.labels)
        self._rule = astuple(index.manifest.codecs[codec].rule)
        self._replies, self._size = Replies(self.labels), len(self.labels)

    def scores(self, code: bytes) -> Floats | None:
        """The costly half of a search, which does not depend on the position."""
        terms = self.codebook.coder.decode(code, self._vocabulary)
        return terms and visual_scores(self._postings, terms.ids, terms.weights, self._size)

    def search(self, query: pb.SearchRequest) -> bytes:
        """The serialised SearchResponse."""
        where, code = self.codebook.split(query.payload)
        scores = self.scores(code)
        if scores is None:
            return NO_MATCH
        top = query.top or DEFAULT_TOP
        matches, unknown = best_matches(scores, self._spots, where, self._rule, top)
        outcome = pb.OUTCOME_UNKNOWN if unknown > UNKNOWN_ABOVE else pb.OUTCOME_MATCHES
        if query.thumbnails:
            return self._replies.with_thumbnails(outcome, matches.tolist(), self._references)
        return self._replies.plain(outcome, matches.tolist())

    def rank_photos(self, query: pb.SearchRequest, count: int) -> Ints:
        """The likeliest references, not grouped by landmark, as precision and mAP count them."""
        where, code = self.codebook.split(query.payload)
        scores = self.scores(code)
        if scores is None:
            return np.empty(0, np.int64)
        chances = posterior(scores, self._spots, where, self._rule)[:-1]
        return np.lexsort((-scores, -chances))[:count]

    @cached_property
    def _references(self) -> References:
        return self._index.references(self.codebook.region)
