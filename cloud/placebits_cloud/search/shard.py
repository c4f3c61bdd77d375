"""One region under one codec, ready to answer."""

from collections.abc import Callable
from dataclasses import astuple
from functools import cached_property, lru_cache

import numpy as np

from placebits_cloud.index.index import Index
from placebits_cloud.index.references import References
from placebits_cloud.search.answering import DESK, Judge, answer_scores
from placebits_cloud.search.express import EXPRESS, MAX_PAYLOAD_BYTES, NO_TICKET, TICKET, Region
from placebits_cloud.search.geometry import LayoutCheck
from placebits_cloud.search.pinning import PIN_BYTES
from placebits_cloud.search.postings import Postings, count_votes
from placebits_cloud.search.replies import NO_MATCH, Forms, Thumbnails, without_matches
from placebits_cloud.search.shelf import Item, Shelf, bytes_in
from placebits_cloud.search.weighing import posterior, spots_of
from placebits_core.arrays import Floats, Ints
from placebits_core.codebooks.codebook import parse_codebook
from placebits_core.codebooks.coder import Terms
from placebits_core.codebooks.projection import Projection
from placebits_core.coding.layout import unpack_layout
from placebits_core.coding.position_grid import NO_GRID, NOWHERE, Whereabouts
from placebits_core.compiling.compiled import specialised
from placebits_core.errors import MalformedQueryError
from placebits_core.files import cache_folder
from placebits_core.limits import MAX_CODE_BYTES, MAX_LAYOUT_BYTES, MAX_TOP
from placebits_core.stages import Stage
from placebits_core.vision.description import Description
from placebits_proto import services_pb2 as pb

DEFAULT_TOP = 3
REMEMBERED_CODES = 4096
MAX_QUICK_PAYLOAD_BYTES = 8192  # a whole histogram has under 2,000
SURE = 0.8  # below this probability, the cloud takes up a phone's offer of more bytes
FEWEST_LAYOUT_BYTES = 100  # about 30 words; fewer seldom include three that match
INLIER_LOG_ODDS = 1.5


class Shard:
    def __init__(
        self, index: Index, codec: str, region: int, shelf: Shelf, pictures: Shelf
    ) -> None:
        entry, labels = index.shard_entry(codec, region), index.labels(region)
        self.codebook = parse_codebook(index.store.read(entry.codebook))
        self._index, self._pictures, self._size = index, pictures, len(labels)
        self._open_vocabulary = lambda: index.vocabulary
        self._costly = bool(self.codebook.coder.cloud_stages)
        rule = tuple(map(float, astuple(index.manifest.codecs[codec].rule)))
        self.postings = shelf.gathered(Postings.of(index.store.array(entry.postings)))
        self.judge = shelf.gathered(Judge(spots_of(labels), rule, Forms.of(labels)))
        self.nbytes = bytes_in((self.postings, self.judge)) + 2 * entry.codebook_bytes
        self._address = 0
        coder, grid = self.codebook.coder, self.codebook.grid
        if isinstance(coder, Projection):
            grades = shelf.gathered(grid.table if grid else NO_GRID)
            place = shelf.gathered(np.empty(PIN_BYTES, np.uint8))
            arrays = Region(grades, shelf.gathered(coder.format), self.postings, self.judge)
            self._address, self._pinned = EXPRESS.admit(arrays, place), (arrays, place)

    @cached_property
    def labels(self) -> References:
        return self._index.labels(self.codebook.region)

    def scores(self, code: bytes) -> Floats | None:
        """The half of a search that does not depend on the position."""
        terms = self._decode(code)
        return terms and self.votes(terms)

    def votes(self, terms: Terms) -> Floats:
        scores = np.empty(self._size, np.float32)
        self._count_votes(self.postings, terms.ids, terms.weights, scores)
        return scores

    def is_costly(self, query: pb.SearchRequest) -> bool:
        """Whether it takes milliseconds, and not microseconds."""
        return self._costly or query.layout != b"" or len(query.payload) > MAX_QUICK_PAYLOAD_BYTES

    def ticket(self, query: pb.SearchRequest) -> bytes:
        """What EXPRESS needs to answer, while this shard lives; NO_TICKET if it cannot."""
        if not self._address or query.layout or query.thumbnails or query.spare_bytes:
            return NO_TICKET
        payload, top = query.payload, query.top or DEFAULT_TOP
        if top > MAX_TOP or len(payload) > MAX_PAYLOAD_BYTES:
            return NO_TICKET
        return TICKET.pack(self._address, top, payload)

    def search(self, query: pb.SearchRequest) -> bytes:
        """The serialised SearchResponse."""
        ticket = self.ticket(query)
        return (ticket is not NO_TICKET and EXPRESS.answer(ticket)) or self.search_in_steps(query)

    def search_in_steps(self, query: pb.SearchRequest) -> bytes:
        top = query.top or DEFAULT_TOP
        if top > MAX_TOP:
            raise MalformedQueryError(f"A query may ask for at most {MAX_TOP} matches.")
        if self.codebook.budget_bytes and len(query.payload) > MAX_CODE_BYTES:
            raise MalformedQueryError(f"This codebook's payloads end by {MAX_CODE_BYTES} bytes.")
        where, scores = self._evidence(query)
        if scores is None:
            return NO_MATCH
        reply = self.reply(scores, where, top)
        if query.spare_bytes and (asking := self._ask_for_more(query, reply)):
            return asking
        return self._from_pictures(Thumbnails).added_to(reply) if query.thumbnails else reply

    def reply(self, scores: Floats, where: Whereabouts, top: int) -> bytes:
        draft, tally = bytearray(top * self.judge.forms.room), DESK.tally_for(self._size)
        return bytes(draft[: self._answer_scores(scores, where, top, self.judge, tally, draft, 0)])

    def rank_photos(self, query: pb.SearchRequest, count: int) -> Ints:
        """The likeliest references, not grouped by landmark, as precision and mAP count them."""
        where, scores = self._evidence(query)
        if scores is None:
            return np.empty(0, np.int64)
        chances = posterior(scores, self.judge.spots, where, self.judge.rule)[:-1]
        return np.lexsort((-scores, -chances))[:count]

    @cached_property
    def _count_votes(self) -> Callable[[Postings, Ints, Floats, Floats], None]:
        ids, weights, scores, _ = DESK.scratch
        return specialised(count_votes, self.postings, ids, weights, scores)

    @cached_property
    def _answer_scores(self) -> Callable[..., int]:
        _, _, scores, tally = DESK.scratch
        return specialised(answer_scores, scores, (*NOWHERE,), 0, self.judge, tally, bytearray(), 0)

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
        return self._pictures.get((kind, region), lambda: kind(self._index.references(region)))


class MemoisedShard(Shard):
    """For the simulator and evaluation, which send the same photos again and again."""

    def __init__(
        self, index: Index, codec: str, region: int, shelf: Shelf, pictures: Shelf
    ) -> None:
        super().__init__(index, codec, region, shelf, pictures)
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
