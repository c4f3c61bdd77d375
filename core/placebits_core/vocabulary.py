"""The vocabulary tree that turns descriptors into words (Nistér and Stewénius 2006)."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numba import njit

from placebits_core.arrays import Bytes, Floats, Ints, frozen
from placebits_core.features import DESCRIPTOR_BYTES, FeatureSettings
from placebits_core.names import name_of
from placebits_core.stages import Stage
from placebits_proto import codebook_pb2 as pb

if TYPE_CHECKING:
    from placebits_core.description import Description


class Words(NamedTuple):
    """A photo's features as words, strongest first."""

    ids: Ints
    places: Floats  # x and y, as shares of the photo's longer side


@dataclass(frozen=True, eq=False)
class Vocabulary:
    features: FeatureSettings
    branches: Bytes  # each node's number of children, in breadth-first order
    centres: Bytes

    stages = (Stage.EXTRACT, Stage.QUANTISE)

    @classmethod
    def from_message(cls, message: pb.VocabularyTree) -> Self:
        return cls(
            FeatureSettings.from_message(message.features),
            np.frombuffer(message.branches, np.uint8),
            np.frombuffer(message.centres, np.uint8).reshape(-1, DESCRIPTOR_BYTES),
        )

    def to_bytes(self) -> bytes:
        tree = pb.VocabularyTree(
            features=self.features.to_message(),
            branches=self.branches.tobytes(),
            centres=self.centres.tobytes(),
        )
        return pb.Model(vocabulary=tree).SerializeToString()

    @cached_property
    def name(self) -> bytes:
        return name_of(self.to_bytes())

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.branches == 0))

    def describe(self, photo: "Description") -> Words:
        keypoints, descriptors = photo.features(self.features)
        return Words(self.quantise(descriptors), keypoints[:, :2])

    def quantise(self, descriptors: Bytes) -> Ints:
        leaves = _descend(frozen(descriptors), frozen(self.centres), self._first_child)
        words: Ints = self._word_of_node[leaves]
        return words

    @cached_property
    def _first_child(self) -> Ints:
        return np.cumulative_sum(self.branches, dtype=np.int64, include_initial=True) + 1

    @cached_property
    def _word_of_node(self) -> Ints:
        return np.cumsum(self.branches == 0, dtype=np.int32) - 1


@njit(cache=True)
def nearest(descriptor: Bytes, centres: Bytes, first: int, last: int) -> int:
    """The row of `centres`, from `first` up to `last`, that is nearest the descriptor."""
    best, least = first, np.int32(2**31 - 1)
    for row in range(first, last):
        # Narrow integers and a fixed length let the compiler take 32 or 64 bytes a step.
        distance = np.int32(0)
        for column in range(DESCRIPTOR_BYTES):
            gap = np.int16(np.int16(descriptor[column]) - np.int16(centres[row, column]))
            distance = np.int32(distance + np.int32(gap) * np.int32(gap))
        if distance < least:
            best, least = row, distance
    return best


@njit(cache=True)
def _descend(descriptors: Bytes, centres: Bytes, first_child: Ints) -> Ints:
    leaves = np.empty(len(descriptors), np.int64)
    for row in range(len(descriptors)):
        node = 0
        while first_child[node] < first_child[node + 1]:
            node = nearest(descriptors[row], centres, first_child[node], first_child[node + 1])
        leaves[row] = node
    return leaves
