"""From a query's visual scores to its reply, in one compiled call."""

import threading
from typing import NamedTuple, Self

import numpy as np

from placebits_cloud.search.matching import Tally, best_matches
from placebits_cloud.search.replies import Forms, write_reply
from placebits_cloud.search.weighing import RuleValues, Spots, Where
from placebits_core.arrays import Floats, Ints
from placebits_core.compiling.compiled import compiled
from placebits_core.limits import MAX_CODE_BYTES
from placebits_proto.services_pb2 import OUTCOME_MATCHES, OUTCOME_UNKNOWN

USUAL_REFERENCES, REPLIES_BYTES = 2**16, 2**20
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

    @classmethod
    def up_to(cls, references: int) -> Self:
        terms = np.empty(MAX_CODE_BYTES, np.int64), np.empty(MAX_CODE_BYTES, np.float32)
        return cls(*terms, np.empty(references, np.float32), Tally.up_to(references))


class Desk(threading.local):
    """Each thread's room to work in. All regions share it, so it stays in the processor's cache."""

    def __init__(self) -> None:
        self.scratch = Scratch.up_to(USUAL_REFERENCES)
        self.replies, self.ends = bytearray(REPLIES_BYTES), np.zeros(2, np.int64)

    def tally_for(self, references: int) -> Tally:
        if references > len(self.scratch.scores):
            self.scratch = Scratch.up_to(references)
        return self.scratch.tally


DESK = Desk()


@compiled
def answer_scores(
    scores: Floats, where: Where, top: int, judge: Judge, tally: Tally, replies: bytearray, end: int
) -> int:
    """Write the reply from `end` on, and return its own end."""
    found, unknown = best_matches(scores, judge.spots, where, judge.rule, top, tally)
    outcome = OUTCOME_UNKNOWN if unknown > UNKNOWN_ABOVE else OUTCOME_MATCHES
    rows = tally.rows[:found]
    return write_reply(outcome, rows, tally.chances, scores, judge.forms, replies, end)
