"""One region under one codec, ready to answer."""

from collections.abc import Callable
from dataclasses import astuple
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from placebits_cloud.index.index import Index
from placebits_cloud.index.references import References
from placebits_cloud.search.answering import Judge, answer_projection, answer_scores, desk_for
from placebits_cloud.search.geometry import LayoutCheck
from placebits_cloud.search.postings import Postings, count_votes
from placebits_cloud.search.replies import NO_MATCH, Forms, Thumbnails, without_matches
from placebits_cloud.search.shelf import Item, Shelf, held
from placebits_cloud.search.weighing import posterior, spots_of
from placebits_core.arrays import Floats, Ints
from placebits_core.codebooks.codebook import parse_codebook
from placebits_core.codebooks.coder import Terms
from placebits_core.codebooks.projection import Projection
from placebits_core.compiled import specialised
from placebits_core.description import Description
from placebits_core.errors import MalformedQueryError
from placebits_core.files import cache_folder
from placebits_core.layout import unpack_layout
from placebits_core.limits import MAX_CODE_BYTES, MAX_LAYOUT_BYTES, MAX_TOP
from placebits_core.position_grid import NO_GRID, NOWHERE, Whereabouts
from placebits_core.stages import Stage
from placebits_proto import services_pb2 as pb

DEFAULT_TOP = 3
REMEMBERED_CODES = 4096
MAX_QUICK_PAYLOAD_BYTES = 8192  # a whole histogram has under 2,000
SURE = 0.8  # below this probability, the cloud takes up a phone's offer of more bytes
FEWEST_LAYOUT_BYTES = 100  # about 30 words; fewer seldom include three that match
INLIER_LOG_ODDS = 1.5


class Shard:
    def __init__(self, index: Index, codec: str, region: int, shelf: Shelf) -> None:
        entry, labels = index.shard_entry(codec, region), index.labels(region)
        self.codebook = parse_codebook(index.store.read(entry.codebook))
        self._index, self._shelf, self._size = index, shelf, len(labels)
        self._open_vocabulary = lambda: index.vocabulary
        packed, postings_bytes = held(index.store.array(entry.postings))
        self._postings, forms = Postings.of(packed), Forms.of(labels)
        rule = tuple(map(float, astuple(index.manifest.codecs[codec].rule)))
        self.judge = Judge(spots_of(labels), rule, forms)
        self._room, self._desk = forms.room(), desk_for(self._size)
        self._costly = bool(self.codebook.coder.cloud_stages)
        self._in_one_call = self._bind_projection()
        arrays = self._postings.starts, self.judge.spots.columns, *forms
        self.nbytes = postings_bytes + 2 * entry.codebook_bytes + sum(a.nbytes for a in arrays)

    @cached_property
    def labels(self) -> References:
        return self._index.labels(self.codebook.region)

    def scores(self, code: bytes) -> Floats | None:
        """The half of a search that does not depend on the position."""
        terms = self._decode(code)
        if terms is None:
            return None
        scores = np.empty(self._size, np.float32)
        self._count_votes(self._postings, terms.ids, terms.weights, scores)
        return scores

    def is_costly(self, query: pb.SearchRequest) -> bool:
        """Whether it takes milliseconds, and not microseconds."""
        return self._costly or query.layout != b"" or len(query.payload) > MAX_QUICK_PAYLOAD_BYTES

    def search(self, query: pb.SearchRequest) -> bytes:
        """The serialised SearchResponse."""
        payload, top = query.payload, query.top or DEFAULT_TOP
        if top > MAX_TOP:
            raise MalformedQueryError(f"A query may ask for at most {MAX_TOP} matches.")
        if len(payload) > MAX_CODE_BYTES and self.codebook.budget_bytes:
            raise MalformedQueryError(f"This codebook's payloads end by {MAX_CODE_BYTES} bytes.")
        scratch, draft, size = self._desk.scratch, bytearray(top * self._room), 0
        if self._in_one_call and not query.layout:
            answer, grades, entry = self._in_one_call
            size = answer(payload, top, grades, entry, self._postings, self.judge, scratch, draft)
        if not size:
            where, scores = self._evidence(query)
            if scores is None:
                return NO_MATCH
            size = self._answer_scores(scores, where, top, self.judge, scratch.tally, draft)
        reply = bytes(draft[:size])
        if query.spare_bytes and (asking := self._ask_for_more(query, reply)):
            return asking
        return self._from_pictures(Thumbnails).added_to(reply) if query.thumbnails else reply

    def rank_photos(self, query: pb.SearchRequest, count: int) -> Ints:
        """The likeliest references, not grouped by landmark, as precision and mAP count them."""
        where, scores = self._evidence(query)
        if scores is None:
            return np.empty(0, np.int64)
        chances = posterior(scores, self.judge.spots, where, self.judge.rule)[:-1]
        return np.lexsort((-scores, -chances))[:count]

    def _bind_projection(self) -> tuple[Callable[..., int], Any, Any] | None:
        coder, grid = self.codebook.coder, self.codebook.grid
        if not isinstance(coder, Projection):
            return None
        formats = grid.table if grid else NO_GRID, coder.format
        rest = self._postings, self.judge, self._desk.scratch, bytearray()
        return specialised(answer_projection, b"", 0, *formats, *rest), *formats

    @cached_property
    def _count_votes(self) -> Callable[[Postings, Ints, Floats, Floats], None]:
        ids, weights, scores, _ = self._desk.scratch
        return specialised(count_votes, self._postings, ids, weights, scores)

    @cached_property
    def _answer_scores(self) -> Callable[..., int]:
        _, _, scores, tally = self._desk.scratch
        return specialised(answer_scores, scores, (*NOWHERE,), 0, self.judge, tally, bytearray())

    def _decode(self, code: bytes) -> Terms | None:
        return self.codebook.coder.decode(code, self._open_vocabulary)

    def _evidence(self, query: pb.SearchRequest) -> tuple[Whereabouts, Floats | None]:
        where, code = self.codebook.split(query.payload)
        scores = self.scores(code)
        if query.layout and scores is not None:
            scores = scores + self._layout_scores(query.layout)
        return where, scores

    def _ask_for_more(self, query: pb.SearchRequest, reply: bytes) -> bytes | None:
        """If unsure: first more of the code, if the budget cut it short, and then a layout."""
        budget_bytes = self.codebook.budget_bytes
        room = query.spare_bytes - len(query.payload)  # the payload has to be sent again
        if not budget_bytes or query.layout or room <= 0:
            return None
        if pb.SearchResponse.FromString(reply).matches[0].probability >= SURE:
            return None
        if self.codebook.coder.progressive and len(query.payload) == budget_bytes:
            return without_matches(pb.OUTCOME_NEED_MORE_BITS, min(room, budget_bytes))
        if room >= FEWEST_LAYOUT_BYTES:
            return without_matches(pb.OUTCOME_NEED_LAYOUT, min(room, MAX_LAYOUT_BYTES))
        return None

    def _layout_scores(self, layout: bytes) -> Floats:
        if len(layout) > MAX_LAYOUT_BYTES:
            raise MalformedQueryError(f"A layout may have at most {MAX_LAYOUT_BYTES} bytes.")
        words = unpack_layout(layout, self._index.vocabulary.size)
        support = self._from_pictures(LayoutCheck).support(words)
        return support.astype(np.float32) * np.float32(INLIER_LOG_ODDS / self.judge.rule[0])

    def _from_pictures(self, kind: Callable[[References], Item]) -> Item:
        region = self.codebook.region
        return self._shelf.get((kind, region), lambda: kind(self._index.references(region)))


class MemoisedShard(Shard):
    """For the simulator and evaluation, which send the same photos again and again."""

    def __init__(self, index: Index, codec: str, region: int, shelf: Shelf) -> None:
        super().__init__(index, codec, region, shelf)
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
