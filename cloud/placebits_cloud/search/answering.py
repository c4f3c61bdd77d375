"""A search from end to end in one compiled call, since each call from Python costs much of one."""

import threading
from functools import cache
from typing import NamedTuple

import numpy as np

from placebits_cloud.search.matching import Tally, best_matches
from placebits_cloud.search.postings import Postings, count_votes
from placebits_cloud.search.replies import Forms, write_reply
from placebits_cloud.search.weighing import RuleValues, Spots, Where
from placebits_core.arrays import Floats, Ints
from placebits_core.codebooks.projection import EntryFormat, read_entries
from placebits_core.compiled import compiled
from placebits_core.limits import MAX_CODE_BYTES
from placebits_core.position_grid import Grades, read_position
from placebits_proto.services_pb2 import OUTCOME_MATCHES, OUTCOME_UNKNOWN

UNKNOWN_ABOVE = 1 / 3  # a wrong name is taken to do twice the harm of a missing one


class Judge(NamedTuple):
    """All that turns a region's visual scores into a reply."""

    spots: Spots
    rule: RuleValues
    forms: Forms


class Scratch(NamedTuple):
    ids: Ints
    weights: Floats
    scores: Floats
    tally: Tally


class Desk(threading.local):
    """Each thread's own scratch."""

    def __init__(self, references: int) -> None:
        terms = np.empty(MAX_CODE_BYTES, np.int64), np.empty(MAX_CODE_BYTES, np.float32)
        self.scratch = Scratch(*terms, np.empty(references, np.float32), Tally.up_to(references))


def desk_for(references: int) -> Desk:
    """Regions of about one size share a desk, which therefore stays in the processor's cache."""
    return _desk(1 << max(references.bit_length(), 12))


_desk = cache(Desk)


@compiled
def answer_scores(
    scores: Floats, where: Where, top: int, judge: Judge, tally: Tally, reply: bytearray
) -> int:
    """Write the reply, and return its length."""
    found, unknown = best_matches(scores, judge.spots, where, judge.rule, top, tally)
    outcome = OUTCOME_UNKNOWN if unknown > UNKNOWN_ABOVE else OUTCOME_MATCHES
    return write_reply(outcome, tally.rows[:found], tally.chances, scores, judge.forms, reply)


@compiled
def answer_projection(
    payload: bytes,
    top: int,
    grades: Grades,
    entry: EntryFormat,
    postings: Postings,
    judge: Judge,
    scratch: Scratch,
    reply: bytearray,
) -> int:
    """0 for a malformed or featureless payload, which is left to the path that all codecs take."""
    where, start = read_position(payload, grades)
    if not 0 <= start < len(payload):
        return 0
    count = read_entries(payload, start, entry, scratch.ids, scratch.weights)
    if count < 0:
        return 0
    scores = scratch.scores[: judge.spots.columns.shape[1]]
    count_votes(postings, scratch.ids[:count], scratch.weights, scores)
    return answer_scores(scores, where, top, judge, scratch.tally, reply)
