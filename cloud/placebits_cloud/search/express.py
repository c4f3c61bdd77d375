"""Plain queries of the default codec, from payload to reply in one compiled call.

Each travels as a ticket of fixed size, so one query and a batch over many regions are the same.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from struct import Struct
from typing import Any, NamedTuple

import numpy as np

from placebits_cloud.search.answering import DESK, Judge, Scratch, answer_scores
from placebits_cloud.search.pinning import PIN_BYTES, pin, pinned
from placebits_cloud.search.postings import Postings, count_votes
from placebits_cloud.search.weighing import PRIOR_WITHOUT_FIX
from placebits_core.arrays import Bytes, Ints
from placebits_core.codebooks.projection import EntryFormat, read_entries
from placebits_core.coding.position_grid import Grades, read_position
from placebits_core.compiling.compiled import compiled, inlined, int64, specialised, type_of
from placebits_core.compiling.prefetch import LINE_BYTES, prefetch_address

MAX_PAYLOAD_BYTES = 54
# A region's address, how many matches are wanted, and the payload after a byte of its length.
TICKET = Struct(f"<QB{1 + MAX_PAYLOAD_BYTES}p")
TICKET_BYTES, TOP_AT, LENGTH_AT, PAYLOAD_AT = TICKET.size, 8, 9, 10
NO_TICKET = bytes(TICKET_BYTES)
MAX_FETCHED_BYTES = 2**15  # of one array; the processor follows a longer one by itself


class Region(NamedTuple):
    grades: Grades
    entry: EntryFormat
    postings: Postings
    judge: Judge


class Express:
    """An empty reply means that the query must go step by step: it may be malformed."""

    def __init__(self) -> None:
        self._answer: Callable[[bytes, Scratch, bytearray, Ints], int] | None = None

    def admit(self, region: Region, place: Bytes) -> int:
        """The address for its tickets, which holds for as long as the caller keeps both."""
        if self._answer is None:
            kind = type_of(region)
            rest = NO_TICKET, DESK.scratch, DESK.replies, DESK.ends
            self._answer = partial(specialised(_answer_tickets, kind, *rest), kind)
        return pin(region, place)

    def answer(self, ticket: bytes) -> bytes:
        assert self._answer
        replies = DESK.replies
        return bytes(replies[: self._answer(ticket, DESK.scratch, replies, DESK.ends)])

    def answer_many(self, tickets: list[bytes]) -> list[bytes]:
        if self._answer is None:
            return [b""] * len(tickets)
        ends = np.zeros(len(tickets) + 1, np.int64)
        size = self._answer(b"".join(tickets), DESK.scratch, DESK.replies, ends)
        replies = bytes(memoryview(DESK.replies)[:size])
        return [replies[start:end] for start, end in pairwise(ends.tolist())]


EXPRESS = Express()


@compiled
def _answer_tickets(
    kind: Any, tickets: bytes, scratch: Scratch, replies: bytearray, ends: Ints
) -> int:
    """Write the replies end to end, and their bounds in `ends`. Returns the last.

    The next regions are fetched from memory while this one is weighed."""
    end = int64(0)
    for start in range(-TICKET_BYTES, len(tickets), TICKET_BYTES):  # the first step only fetches
        address, following = _address(tickets, start), _address(tickets, start + TICKET_BYTES)
        _fetch(_address(tickets, start + 2 * TICKET_BYTES), int64(PIN_BYTES))
        if following:
            _fetch_region(pinned(kind, following))
        if address:
            payload = tickets[start + PAYLOAD_AT : start + PAYLOAD_AT + tickets[start + LENGTH_AT]]
            top = int64(tickets[start + TOP_AT])
            end = _answer(payload, top, pinned(kind, address), scratch, replies, end)
        ends[start // TICKET_BYTES + 1] = end
    return end


@inlined
def _answer(
    payload: bytes, top: int, region: Region, scratch: Scratch, replies: bytearray, end: int
) -> int:
    grades, entry, postings, judge = region
    references = judge.spots.columns.shape[1]
    if references > len(scratch.scores) or end + top * judge.forms.room > len(replies):
        return end
    where, start = read_position(payload, grades)
    if not 0 <= start < len(payload):
        return end
    count = read_entries(payload, start, entry, scratch.ids, scratch.weights)
    if count < 0:
        return end
    scores = scratch.scores[:references]
    count_votes(postings, scratch.ids[:count], scratch.weights, scores)
    return answer_scores(scores, where, top, judge, scratch.tally, replies, end)


@compiled
def _address(tickets: bytes, start: int) -> int:
    """0 before the first ticket and past the last, as in NO_TICKET."""
    address = int64(0)
    for place in range(TOP_AT if 0 <= start < len(tickets) else 0):
        address |= tickets[start + place] << 8 * place
    return address


@inlined
def _fetch_region(region: Region) -> None:
    spots = region.judge.spots
    _fetch(int64(region.grades.ctypes.data), region.grades.nbytes)
    _fetch(int64(region.entry.first_levels.ctypes.data), region.entry.first_levels.nbytes)
    _fetch(int64(region.postings.starts.ctypes.data), region.postings.starts.nbytes)
    _fetch(int64(spots.runs.ctypes.data), spots.runs.nbytes)
    _fetch(int64(spots.columns.ctypes.data), spots.columns[:PRIOR_WITHOUT_FIX].nbytes)


@compiled
def _fetch(address: int, size: int) -> None:
    for offset in range(0, min(size, MAX_FETCHED_BYTES), LINE_BYTES):
        prefetch_address(address + offset)
